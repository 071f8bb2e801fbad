// What the Work page and an item's page share: states, the tree of dispatches, and starting a root.

import { post } from "./api.js";
import { openDialog } from "./dialog.js";
import { el, notice } from "./dom.js";
import { select, showKey } from "./parts.js";

/** In the chain's order: a label, and a tone. */
export const STATES = {
  pending: ["Pending", "plain"],
  contracted: ["Contracted", "plain"],
  assigned: ["Assigned", "plain"],
  implementing: ["Implementing", "plain"],
  in_review: ["In review", "info"],
  reported: ["Reported", "info"],
  reviewed: ["Reviewed", "info"],
  verified: ["Verified", "allow"],
};
export const HANDED_IN = ["in_review", "reported", "reviewed"];
// A dispatch's life is recorded as changes.
export const ENTRY_TYPES = ["custody", "change"];

const ROLES = { orchestrator: "orchestrator: dispatches, reviews and verifies", agent: "agent: does the work" };
const LIFETIMES = { 3600: "In an hour", 28800: "In 8 hours", 86400: "In a day", 604800: "In 7 days" };
const STATUS_TONES = { active: "allow", suspended: "deny" };

export const stateBadge = (state) => el(`span.badge.${STATES[state][1]}`, STATES[state][0]);

export const statusBadge = (status) => el(`span.badge.${STATUS_TONES[status] ?? "plain"}`, status);

/** Its maker chooses the name, so the id goes with it. */
export const dispatchName = ({ id, agent }) => [agent && [el("strong", agent), " "], el("code.id", id.slice(0, 8))];

/** Nested lists, in the order given. `draw(dispatch)` gives a node's content. */
export function tree(dispatches, draw) {
  // One whose parent is lost from the store is still shown, under its nearest ancestor.
  const ids = new Set(dispatches.map(({ id }) => id));
  const parentOf = ({ lineage }) => lineage.slice(0, -1).findLast((id) => ids.has(id));
  const children = Map.groupBy(dispatches, parentOf);
  const below = (parent) => children.get(parent) ?? [];
  const branch = (dispatch) => {
    const branches = below(dispatch.id).map(branch);
    const node = el("div.node", { "data-dispatch": dispatch.id }, draw(dispatch));
    return el("li", node, branches.length > 0 && el("ul", branches));
  };
  return el("ul.tree", below(undefined).map(branch));
}

export function startRootDialog() {
  const agent = el("input", { maxlength: 64, autocomplete: "off", autocapitalize: "off", placeholder: "checker" });
  const [role, lifetime] = [select(ROLES), select(LIFETIMES)];
  openDialog({
    title: "Start a root",
    body: [
      el(
        "p.muted",
        "A root is a key for one agent, and for all that it dispatches. Give each root to a different agent: whoever holds two can vouch for its own work.",
      ),
      el("label.field", "Name of the agent (optional)", agent),
      el("label.field", "Role", role),
      el("label.field", "Expires", lifetime),
    ],
    confirm: "Start",
    async submit() {
      const wanted = { role: role.value, agent: agent.value.trim() || null, expires_in: Number(lifetime.value) };
      const made = await post("/v1/dispatches", wanted);
      showKey({ name: made.agent ?? `the dispatch ${made.id}`, key: made.key });
    },
  });
}

/** `more` goes between the headline and the cure. */
export function verifierNotice(headline, more) {
  const cure =
    "No live orchestrator is both independent of the work and in scope for it. Start one as a new root, and it is drawn at once.";
  const button = el(
    "button.button",
    { type: "button", "data-focus": "verifier", onclick: startRootDialog },
    "Start a verifier",
  );
  return notice("warning", el("div.part-head.wanted", el("div", el("h2", headline), more, el("p", cure)), button));
}
