// The page of one request, which notifications link to.

import { get } from "./api.js";
import { byId, el, emptyState, fill, sentence } from "./dom.js";
import { Review } from "./review.js";
import { bindShortcuts } from "./shortcuts.js";

const root = byId("review");
const review = new Review(root);
bindShortcuts(review.shortcuts);

async function load() {
  try {
    review.show(await get(`/v1/requests/${encodeURIComponent(root.dataset.request)}`));
  } catch (error) {
    const retry = el("button.button", { type: "button", onclick: load }, "Try again");
    const state =
      error.status === 404
        ? emptyState("There is no such request", el("p", "The link may be cut short, or meant for another team."))
        : emptyState("The request could not be read", el("p", sentence(error.message)), retry);
    fill(root, el("div.card", state));
  }
}

load();
