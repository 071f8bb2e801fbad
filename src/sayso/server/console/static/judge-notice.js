// Tells those at the Queue why more calls than usual may reach them. With no judge, it asks once.

import { get } from "./api.js";
import { byId, el, fill } from "./dom.js";

const POLL_MS = 15_000;
const WORDS = { failing: "The judge is failing", misconfigured: "The judge is misconfigured" };

let shown;

function show(words) {
  if (words === shown) return;
  shown = words;
  fill(byId("judge-notice"), words && [`${words}, so the calls that it might clear come to you. `, el("a", { href: "/judge" }, "See why")]);
}

async function look() {
  // The header already says when the server cannot be reached.
  const health = document.hidden ? null : await get("/v1/judge").catch(() => null);
  if (health) show(WORDS[health.status]);
  if (health?.status !== "off") setTimeout(look, POLL_MS);
}

look();
