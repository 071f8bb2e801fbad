// The Work page: the items, those that lack a verifier, and how strict custody is here.

import { get, post } from "./api.js";
import { ENTRY_TYPES, HANDED_IN, stateBadge, verifierNotice } from "./custody.js";
import { openDialog } from "./dialog.js";
import { byId, el, emptyState, fill, notice, plural, when } from "./dom.js";
import { Pager } from "./pager.js";
import { part } from "./parts.js";
import { watchTenant } from "./tenant.js";

const PAGE = 25;
const MOST_NAMED = 5;
const GROUPS = {
  all: [],
  open: ["pending", "contracted"],
  held: ["assigned", "implementing"],
  handed: HANDED_IN,
  verified: ["verified"],
};

const pager = new Pager("items", () => refresh());
const statesQuery = (states) => states.map((state) => `&state=${state}`).join("");
const link = ({ id, title }) => el("a", { href: `/work/${id}`, "data-focus": id }, title);

async function readItems() {
  const group = byId("state").value;
  const { before } = pager;
  return { group, before, ...(await get(`/v1/work?limit=${PAGE}${statesQuery(GROUPS[group])}${before}`)) };
}

function itemRow(item) {
  const { id, state, attempt, artifact, verifier_needed, created } = item;
  const facts = [
    el("code.id", id),
    attempt > 1 && ` · attempt ${attempt}`,
    artifact && [" · artifact ", el("code.id", artifact.length > 20 ? `${artifact.slice(0, 12)}…` : artifact)],
    " · ",
    when(created),
  ];
  const badges = el("div.row", verifier_needed && el("span.badge.ask", "Needs a verifier"), stateBadge(state));
  return el("li", el("div", el("p.title", link(item)), el("p.hint", facts)), badges);
}

function renderItems({ group, items, next }) {
  if (items.length) return [el("ul.work-items", items.map(itemRow)), pager.buttons(next)];
  if (group !== "all" || !pager.isFirst) return [el("p.vacant", "No items are in this state."), pager.buttons(next)];
  return emptyState(
    "No work yet",
    el(
      "p",
      "An item says what has to be true for a piece of work to be done. One agent does it, and an agent under another root verifies it.",
    ),
    el("p", "Make an item, then start two roots: one to build, and one to check."),
  );
}

/** From every page, whichever is on the screen. */
async function readUnstaffed() {
  const found = [];
  for (let before = ""; before !== null;) {
    const page = await get(`/v1/work?limit=200${statesQuery(HANDED_IN)}${before && `&before=${before}`}`);
    found.push(...page.items.filter((item) => item.verifier_needed).map(({ id, title }) => ({ id, title })));
    before = page.next;
  }
  return found;
}

function renderUnstaffed(items) {
  if (!items.length) return null;
  const named = items.slice(0, MOST_NAMED).map((item) => el("li", el("p.title", link(item))));
  const rest = items.length > MOST_NAMED && el("li", `and ${items.length - MOST_NAMED} more`);
  return verifierNotice(
    `${plural(items.length, "item")} ${items.length === 1 ? "needs" : "need"} a verifier`,
    el("ul", named, rest),
  );
}

function renderStanding({ tier, anchor_enforced, separation }) {
  const say = (tone, headline, words, cure) =>
    notice(tone, el("strong", headline), ` ${words} `, el("a", { href: "/settings" }, cure));
  const isMissing = anchor_enforced && tier !== "human_anchored";
  return [
    isMissing &&
      say(
        "danger",
        "A human anchor is required, and missing.",
        "Dispatches and work are refused until someone has a passkey.",
        "Add a passkey",
      ),
    !anchor_enforced &&
      say(
        "info",
        "The human anchor is not enforced.",
        "Custody works here without a passkey, and each step's record says so.",
        "See the settings",
      ),
    separation === "chain" &&
      say(
        "warning",
        "Separation is chain.",
        "Siblings under one root may verify each other's work.",
        "See the settings",
      ),
  ];
}

function newItemDialog() {
  const title = el("input", { required: true, maxlength: 2000, autocomplete: "off", placeholder: "Fix the VAT rate" });
  const criteria = el("textarea", { required: true, rows: 5, placeholder: "Totals use 21%\nThe tests pass" });
  openDialog({
    title: "New item",
    body: [el("label.field", "Title", title), el("label.field", "Criteria, one on each line", criteria)],
    confirm: "Create",
    async submit() {
      const listed = criteria.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
      if (!title.value.trim() || !listed.length) throw new Error("an item needs a title, and at least one criterion");
      const { id } = await post("/v1/work", { title: title.value.trim(), criteria: listed });
      location.assign(`/work/${id}`);
    },
  });
}

const refresh = part("items", readItems, renderItems, ["custody"]);
part("unstaffed", readUnstaffed, renderUnstaffed, ENTRY_TYPES);
watchTenant((tenant) => fill(byId("standing"), renderStanding(tenant)));
byId("state").addEventListener("change", () => pager.rewind());
byId("new-item").addEventListener("click", newItemDialog);
