// The Judge page: its health, which is cheap to read, and its calibration, which is not.

import { coalesced, get, live } from "./api.js";
import { byId, fill, sentence } from "./dom.js";
import { renderCalibration } from "./judge-calibration.js";
import { renderHealth, TITLES } from "./judge-health.js";

// Calibrating reads the whole ledger, so the page rests for several times as long as that last took.
const REST_FACTOR = 10;
const LEAST_REST_MS = 2000;
// A check that is not recorded sends no event.
const POLL_MS = 15_000;

const days = byId("days");
const errors = new Map();
const shown = new Map();
let health, calibration;
let latest = 0;

/** Leaves a part alone while it says the same, so that a selection in it stays. */
function draw(id, render, ...data) {
  const now = JSON.stringify(data);
  if (shown.get(id) !== now) fill(byId(id), render(...data));
  shown.set(id, now);
}

function redraw() {
  fill(byId("trouble"), [...new Set(errors.values())].map(sentence).join(" "));
  if (!health) return void (errors.size && fill(byId("health")));
  draw("health", renderHealth, health);
  if (byId("announcement").textContent !== TITLES[health.status]) fill(byId("announcement"), TITLES[health.status]);
  if (!calibration) return;
  days.hidden = !calibration.curves.length && !days.value;
  draw("calibration", renderCalibration, calibration, { isOff: health.status === "off", isFiltered: Boolean(days.value) });
}

async function read(part, path) {
  try {
    const answer = await get(path);
    errors.delete(part);
    return answer;
  } catch (error) {
    errors.set(part, error.message);
  }
}

const refreshHealth = coalesced(async () => {
  health = (await read("health", "/v1/judge")) ?? health;
  redraw();
}, 1000);

async function loadCalibration() {
  const mine = ++latest;
  const query = days.value && `?since=${new Date(Date.now() - days.value * 86_400_000).toISOString()}`;
  const answer = await read("calibration", `/v1/judge/calibration${query}`);
  if (mine !== latest) return;
  calibration = answer ?? calibration;
  redraw();
}

const refreshCalibration = coalesced(async () => {
  const began = performance.now();
  await loadCalibration();
  await new Promise((resolve) => setTimeout(resolve, REST_FACTOR * (performance.now() - began)));
}, LEAST_REST_MS);

function refresh() {
  refreshHealth();
  refreshCalibration();
}

days.addEventListener("change", loadCalibration);
refresh();
live({ ready: refresh, entry: refresh });
setInterval(() => document.hidden || health?.status === "off" || refreshHealth(), POLL_MS);
