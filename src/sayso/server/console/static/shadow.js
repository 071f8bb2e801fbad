// The Shadow page. Its choices live in the address, so that a report can be linked to.

import { coalesced, get, live } from "./api.js";
import { byId, fill, sentence } from "./dom.js";
import { renderReport, TITLES } from "./shadow-report.js";

// A report reads the whole ledger, so the page rests for several times as long as the last one took.
const REST_FACTOR = 10;
const LEAST_REST_MS = 2000;

const form = byId("choices");
let latest = 0;
let shown;

async function load() {
  const mine = ++latest;
  const choices = Object.fromEntries(new FormData(form));
  const query = new URLSearchParams({ candidate: Boolean(choices.candidate) });
  if (choices.days) query.set("since", new Date(Date.now() - choices.days * 86_400_000).toISOString());
  try {
    const report = await get(`/v1/shadow/report?${query}`);
    if (mine !== latest) return;
    fill(byId("trouble"));
    draw(report, choices);
  } catch (error) {
    if (mine !== latest) return;
    fill(byId("trouble"), sentence(error.message));
    if (shown?.choices !== JSON.stringify(choices)) fill(byId("report"));
    shown = undefined;
  }
}

/** Keeps what the reader has opened, and their focus. */
function draw(report, choices) {
  const now = { report: JSON.stringify(report), choices: JSON.stringify(choices) };
  if (now.report === shown?.report && now.choices === shown.choices) return;
  shown = now;
  const opened = [...byId("report").querySelectorAll("details[open]")].map(({ id }) => id);
  const focused = byId("report").querySelector(":focus")?.closest("details")?.id;
  fill(byId("report"), renderReport(report, choices));
  for (const id of opened) byId(id)?.setAttribute("open", "");
  byId(focused)?.querySelector("summary").focus({ preventScroll: true });
  if (byId("conclusion").textContent !== TITLES[report.status]) fill(byId("conclusion"), TITLES[report.status]);
}

const refresh = coalesced(async () => {
  const began = performance.now();
  await load();
  await new Promise((resolve) => setTimeout(resolve, REST_FACTOR * (performance.now() - began)));
}, LEAST_REST_MS);

for (const [name, value] of new URLSearchParams(location.search)) {
  const field = form.elements.namedItem(name);
  if (field && [...field.options].some((option) => option.value === value)) field.value = value;
}
form.addEventListener("change", () => {
  const address = new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();
  history.replaceState(null, "", address ? `?${address}` : location.pathname);
  load();
});

refresh();
live({ ready: refresh, entry: refresh });
