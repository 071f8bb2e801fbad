// The Work page's tree of dispatches, where a person starts, revokes and reinstates them.

import { get, post } from "./api.js";
import { dispatchName, startRootDialog, statusBadge, tree } from "./custody.js";
import { openDialog } from "./dialog.js";
import { byId, el, plural, when } from "./dom.js";
import { nameOf } from "./me.js";
import { Pager } from "./pager.js";
import { part, removal } from "./parts.js";

const PAGE = 100;

const pager = new Pager("dispatches", () => refresh());
const hasEnded = ({ status }) => !["active", "suspended"].includes(status);
let showsEnded = false;

/** A page, and those of its ancestors that are on a later one. */
async function read() {
  const { before } = pager;
  const { dispatches, next } = await get(`/v1/dispatches?limit=${PAGE}${before}`);
  const missing = new Set(dispatches.flatMap(({ lineage }) => lineage));
  for (const { id } of dispatches) missing.delete(id);
  const ancestors = await Promise.all([...missing].map((id) => get(`/v1/dispatches/${id}`)));
  return { before, dispatches: [...dispatches, ...ancestors], next };
}

function reinstatement(id, what) {
  const onclick = () =>
    openDialog({
      title: `Reinstate ${what}?`,
      body: el(
        "p.muted",
        "It was suspended for trying, again and again, to vouch for its own lineage's work. Its key will work again, as will those below it.",
      ),
      confirm: "Reinstate",
      submit: () => post(`/v1/dispatches/${id}/reinstate`).then(refresh),
    });
  return el(
    "button.button.small",
    { type: "button", "aria-label": `Reinstate ${what}`, "data-focus": id, onclick },
    "Reinstate",
  );
}

function node(dispatch, parent) {
  const { id, agent, role, status, scope, author, expires } = dispatch;
  const what = `the dispatch ${agent ? `${agent} ` : ""}${id.slice(0, 8)}`;
  const facts = [
    role,
    !parent && ` · started by ${nameOf(author)}`,
    scope && ` · for ${plural(scope.length, "item")}`,
    !hasEnded(dispatch) && [" · expires ", when(expires)],
  ];
  const revoke = removal({
    verb: "Revoke",
    what,
    consequence: "Its key stops working at once, as does that of every dispatch below it. This cannot be undone.",
    path: `/v1/dispatches/${id}`,
    then: refresh,
  });
  // A subtree is reinstated from its top.
  const isTopSuspended = status === "suspended" && parent?.status !== "suspended";
  return [
    el("div", el("p", dispatchName(dispatch), " ", statusBadge(status)), el("p.hint", facts)),
    !hasEnded(dispatch) && el("div.row", isTopSuspended && reinstatement(id, what), revoke),
  ];
}

function render({ dispatches, next }) {
  if (!dispatches.length) return el("p.vacant", "None yet. Start a root, and give its key to an agent.");
  const known = new Map(dispatches.map((dispatch) => [dispatch.id, dispatch]));
  const draw = (dispatch) => node(dispatch, known.get(dispatch.lineage.at(-2)));
  const under = (ended) => dispatches.filter(({ lineage }) => hasEnded(known.get(lineage[0])) === ended);
  const [current, ended] = [under(false), under(true)];
  const ontoggle = (event) => (showsEnded = event.target.open);
  const summary = el(
    "summary",
    { "data-focus": "ended" },
    plural(ended.filter(({ lineage }) => lineage.length === 1).length, "ended root"),
  );
  return [
    current.length ? tree(current, draw) : el("p.vacant", "None of these is live."),
    ended.length > 0 && el("details", { open: showsEnded, ontoggle }, summary, tree(ended, draw)),
    pager.buttons(next),
  ];
}

const refresh = part("dispatches", read, render, ["change"]);
byId("start-root").addEventListener("click", startRootDialog);
