// The Activity page. Its filters live in the address, so that a search can be linked to.

import { renderChart } from "./activity-chart.js";
import { rowView } from "./activity-row.js";
import { coalesced, get, live } from "./api.js";
import { byId, el, emptyState, fill, plural, sentence } from "./dom.js";

const PAGE = 50;
const TYPING_MS = 150;
const SEARCHES_UNASKED = 5;
const MOST_KEPT_LIVE = 500;

const form = byId("filters");
const list = byId("rows");
const changedRequests = new Set();
let period = "24h";
let typing;
// What one setting of the filters has found. An answer for an earlier one is dropped.
let search;

const chosen = () => [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);

function apiQuery() {
  const sinceHours = (hours) => ["since", new Date(Date.now() - hours * 3_600_000).toISOString()];
  return Object.fromEntries(chosen().map(([name, value]) => (name === "hours" ? sinceHours(value) : [name, value])));
}

const fetchPage = (current, more) => get(`/v1/activity?${new URLSearchParams({ ...current.query, limit: PAGE, ...more })}`);

async function reporting(work) {
  try {
    await work();
    fill(byId("trouble"));
  } catch (error) {
    fill(byId("trouble"), sentence(error.message));
  }
}

function take(current, rows) {
  for (const row of rows) {
    if (!current.views.has(row.index)) current.views.set(row.index, rowView());
    current.views.get(row.index).show(row);
  }
}

const newestFirst = (current) => [...current.views.keys()].sort((one, other) => other - one);

function draw(current) {
  if (current !== search) return;
  const elements = newestFirst(current).map((index) => current.views.get(index).element);
  const kept = new Set(elements);
  for (const child of [...list.children]) if (!kept.has(child)) child.remove();
  elements.forEach((element, n) => list.children[n] === element || list.insertBefore(element, list.children[n] ?? null));
  const state = `${elements.length > 0} ${current.next !== null}`;
  if (current.drawn !== state) fill(byId("ending"), ending(current));
  current.drawn = state;
}

function ending(current) {
  const button = (label, onclick) => el("button.button", { type: "button", onclick }, label);
  if (current.next !== null) {
    const older = () => reporting(() => loadOlder(current));
    if (current.views.size) return button("Show older", older);
    return emptyState("No match among the newest decisions", button("Search further back", older));
  }
  if (current.views.size) return null;
  if (Object.keys(current.query).length) {
    const clear = () => {
      form.reset();
      begin();
    };
    return emptyState("No decision matches", el("p", "Try fewer words, or a longer time."), button("Clear the filters", clear));
  }
  return emptyState(
    "No decisions yet",
    el("p", "Each call that an agent makes shows here at once, even if it passes without a prompt. To connect one, give it a key:"),
    el("pre.code", "sayso keys create --role agent --name NAME"),
    el("p", "Meanwhile, try the ", el("a", { href: "/playground" }, "playground"), "."),
  );
}

async function loadOlder(current) {
  const wanted = current.views.size + PAGE;
  for (let n = 0; n < SEARCHES_UNASKED && current === search && current.next !== null && current.views.size < wanted; n++) {
    const page = await fetchPage(current, current.next === undefined ? {} : { before: current.next });
    take(current, page.rows);
    current.covered ??= page.rows[0]?.index;
    current.next = page.next;
    draw(current);
  }
  if (current === search) fill(byId("found"), `${plural(current.views.size, "decision")} shown`);
}

function begin() {
  clearTimeout(typing);
  const address = new URLSearchParams(chosen()).toString();
  if (address === search?.address) return;
  history.replaceState(null, "", address ? `?${address}` : location.pathname);
  const current = (search = { address, query: apiQuery(), views: new Map(), next: undefined });
  byId("export").search = new URLSearchParams(current.query);
  current.loaded = reporting(() => loadOlder(current));
}

async function catchUp() {
  const current = search;
  await current.loaded;
  const changed = new Set(changedRequests);
  changedRequests.clear();
  const page = await fetchPage(current, {});
  // More has happened than one page holds. What lies between is one "Show older" away.
  const isGap = page.next !== null && page.rows.length === PAGE && !(page.next <= current.covered + 1);
  if (isGap) current.views.clear();
  if (isGap || current.next === undefined) current.next = page.next;
  take(current, page.rows);
  current.covered = newestFirst(current)[0];
  for (const [index, { row }] of current.views) {
    if (index < page.next && changed.has(row.request)) take(current, (await fetchPage(current, { before: index + 1, limit: 1 })).rows);
  }
  const excess = newestFirst(current).slice(MOST_KEPT_LIVE);
  if (excess.length && scrollY < innerHeight) {
    excess.forEach((index) => current.views.delete(index));
    current.next = excess[0] + 1;
  }
  draw(current);
}

function askingRule({ rule, asks }, most) {
  const onclick = () => {
    Object.entries({ rule, verdict: "ask" }).forEach(([name, value]) => (form.elements[name].value = value));
    begin();
    form.scrollIntoView({ block: "nearest" });
  };
  const button = el("button", { type: "button", onclick }, el("code", rule), el("span.hint", plural(asks, "ask")));
  button.style.setProperty("--share", `${(100 * asks) / most}%`);
  return el("li", button);
}

let shownRules;

async function summarise() {
  const asked = period;
  const summary = await get(`/v1/activity/summary?period=${asked}&utc_offset=${-new Date().getTimezoneOffset()}`);
  if (asked !== period) return;
  fill(byId("chart"), renderChart(summary));
  const { rules } = summary;
  if (JSON.stringify(rules) === shownRules) return;
  shownRules = JSON.stringify(rules);
  const focused = byId("rules").querySelector(":focus code")?.textContent;
  const none = el("p.muted", "Nothing asked in this period. A rule that asks often may deserve a standing allow.");
  fill(byId("rules"), rules.length ? el("ol.asking", rules.map((one) => askingRule(one, rules[0].asks))) : none);
  [...byId("rules").querySelectorAll("code")].find((name) => name.textContent === focused)?.parentNode.focus();
  fill(byId("rule-names"), rules.map(({ rule }) => el("option", { value: rule })));
}

const refreshRows = coalesced(() => reporting(catchUp), 500);
const refreshSummary = coalesced(() => reporting(summarise), 2000);

for (const [name, value] of new URLSearchParams(location.search)) {
  const field = form.elements.namedItem(name);
  if (field) field.value = value;
}
form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(begin, TYPING_MS);
});
form.addEventListener("submit", (event) => event.preventDefault());
for (const button of byId("periods").children) {
  button.addEventListener("click", () => {
    period = button.value;
    for (const other of byId("periods").children) other.setAttribute("aria-pressed", other === button);
    reporting(summarise);
  });
}

begin();
refreshSummary();
live({
  ready() {
    // Anything may have happened to an open request while nobody was listening.
    for (const { row } of search.views.values()) {
      if (["pending", "approved", "running", "unknown"].includes(row.outcome)) changedRequests.add(row.request);
    }
    refreshRows();
    refreshSummary();
  },
  entry({ type, request }) {
    if (request) changedRequests.add(request);
    refreshRows();
    if (type === "receipt") refreshSummary();
  },
});
