// The queue: a live list, beside the request that is chosen. Only the person's own act changes which that is.

import { describe, gravestFirst, headline } from "./decision.js";
import { byId, el, fill, lines, sentence, when } from "./dom.js";
import { nameOf } from "./me.js";
import { stateBadge } from "./request-view.js";
import { Review } from "./review.js";
import { bindShortcuts } from "./shortcuts.js";
import { needsPerson, showMore, waiting, watch } from "./waiting.js";

const LONGEST_LINE = 200;
const GRAVE_SCORE = 80;
// The width at which queue.css hides the detail. A row then leads to the request's own page.
const narrow = matchMedia("(max-width: 900px)");
const review = new Review(byId("review"), advance);
const rows = new Map();
let loaded = false;

function renderRow(request) {
  const { id, action, decision, needs } = request;
  const people = Math.max(1, ...needs.map((need) => need.approvals ?? 1));
  const [gravest] = gravestFirst(decision)[0] ?? [];
  function onclick(event) {
    if (narrow.matches || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(waiting.requests.find((one) => one.id === id));
  }
  const link = el(
    "a.entry",
    { href: `/requests/${id}`, onclick },
    el("span.line.mono", headline(action).slice(0, LONGEST_LINE).replace(/\n\s*/g, " ⏎ ")),
    el(`span.badge.${decision.score >= GRAVE_SCORE ? "ask" : "plain"}`, el("span.sr-only", "Score "), decision.score),
    el("span.line.muted.gist", gravest && describe(gravest).slice(0, LONGEST_LINE)),
    el(
      "span.by.hint",
      el("span.line", nameOf(request.requester), " · ", when(request.created)),
      request.state === "unknown" && stateBadge(request.state),
      request.original && el("span.tag", "edited"),
      needs.some((need) => need.passkey) && el("span.tag.info", "passkey"),
      people > 1 && el("span.tag.info", `${people} people`),
    ),
  );
  return el("li", link);
}

/** Rows that have not changed stay in place, so that the focus and the scroll position do too. */
function renderRows(requests) {
  const list = byId("rows");
  const hadFocus = list.contains(document.activeElement);
  const version = ({ state, digest, needs }) => `${state} ${digest} ${needs.length}`;
  const versions = new Map(requests.map((request) => [request.id, version(request)]));
  for (const [id, row] of rows) {
    if (versions.get(id) === row.version) continue;
    row.element.remove();
    rows.delete(id);
  }
  requests.forEach((request, index) => {
    if (!rows.has(request.id)) rows.set(request.id, { element: renderRow(request), version: version(request) });
    const { element } = rows.get(request.id);
    if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null);
  });
  if (hadFocus && !list.contains(document.activeElement)) linkOf(review.request)?.focus({ preventScroll: true });
}

const linkOf = (request) => rows.get(request?.id)?.element.firstChild;

function renderChoice() {
  const { requests } = waiting;
  const chosen = review.request;
  // One row is a tab stop, so that Tab reaches the detail without passing all the others.
  const stop = linkOf(chosen) ?? linkOf(requests[0]);
  for (const request of requests) {
    linkOf(request).setAttribute("aria-current", request.id === chosen?.id);
    linkOf(request).tabIndex = narrow.matches || linkOf(request) === stop ? 0 : -1;
  }
  const isEmpty = !requests.length && (!chosen || narrow.matches);
  byId("empty").hidden = !isEmpty;
  byId("queue").hidden = isEmpty;
  byId("none-left").hidden = requests.length > 0;
  byId("unchosen").hidden = chosen !== null;
}

function choose(request) {
  review.show(request ?? null);
  renderChoice();
  if (!narrow.matches) scrollTo(0, 0);
  linkOf(request)?.focus({ preventScroll: true });
  linkOf(request)?.scrollIntoView({ block: "nearest" });
}

/** The neighbour of a request, even of one that has left the list. */
function beside(request, step) {
  const { requests } = waiting;
  const index = requests.findIndex(({ id }) => id === request.id);
  if (index >= 0) return requests[index + step];
  const later = requests.findIndex(({ created }) => new Date(created) >= new Date(request.created));
  return requests[(later < 0 ? requests.length : later) - (step < 0 ? 1 : 0)];
}

function move(step) {
  const { requests } = waiting;
  const chosen = review.request;
  if (!requests?.length) return;
  const next = chosen ? (beside(chosen, step) ?? (!rows.has(chosen.id) && beside(chosen, -step))) : requests[0];
  if (next) choose(next);
  else if (step > 0 && waiting.more) showMore();
}

function advance(answered, verb) {
  if (!needsPerson(answered) && verb !== "edit") choose(beside(answered, 1) ?? beside(answered, -1));
}

watch(({ requests, more, error }) => {
  fill(byId("problem"), error && `The queue could not be read. ${sentence(error.message)}`);
  if (!requests) return;
  const summary = requests.length ? `${requests.length}${more ? "+" : ""} waiting, oldest first` : "";
  if (byId("summary").textContent !== summary) fill(byId("summary"), summary);
  byId("more").hidden = !more;
  renderRows(requests);
  if (!loaded && requests.length) {
    byId("queue").hidden = false;
    review.show(requests[0]);
  }
  loaded = true;
  renderChoice();
});

bindShortcuts([
  { key: "j", does: "Next request", run: () => move(1), repeats: true },
  { key: "k", does: "Previous request", run: () => move(-1), repeats: true },
  ...review.shortcuts,
]);
byId("more").addEventListener("click", showMore);
narrow.addEventListener("change", () => {
  if (!loaded) return;
  renderChoice();
  review.show(review.request);
});

const example = `KEY=$(sayso keys create --role agent --name trial --json | jq -r .key)
curl ${location.origin}/v1/requests \\
  -H "Authorization: Bearer $KEY" \\
  --json '{"command": "git push --force origin main"}'`;
fill(byId("example"), lines(example));
