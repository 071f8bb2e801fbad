// The requests that need a person, oldest first, kept up to date for the whole page.

import { coalesced, get, live } from "./api.js";

const PAGE = 100;
const STATES = ["pending", "unknown"];
// With more changes than this, one list is cheaper than a call for each.
const FEW = 4;

/** `requests` is null until it has been read. `more` says that the server has others after them. */
export const waiting = { requests: null, more: false, error: null };

const watchers = [];
const changed = new Set();
let pages = 1;
let allChanged = true;

export const needsPerson = (request) => STATES.includes(request.state);

export function watch(watcher) {
  watchers.push(watcher);
  if (waiting.requests) watcher(waiting);
}

export function reload() {
  allChanged = true;
  catchUp();
}

export function showMore() {
  pages += 1;
  reload();
}

/** Takes in the answer to something done on this page, ahead of its event. */
export function learn(request) {
  changed.add(request.id);
  if (waiting.requests) merge(request);
  publish();
  catchUp();
}

function merge(request) {
  const others = waiting.requests.filter(({ id }) => id !== request.id);
  if (needsPerson(request)) others.push(request);
  waiting.requests = others.sort((one, other) => new Date(one.created) - new Date(other.created));
}

function publish() {
  for (const watcher of watchers) watcher(waiting);
}

async function readAll() {
  const query = new URLSearchParams([...STATES.map((state) => ["state", state]), ["limit", PAGE]]);
  const requests = [];
  let next = null;
  for (let page = 0; page < pages && (page === 0 || next); page++) {
    if (next) query.set("after", next);
    const answer = await get(`/v1/requests?${query}`);
    requests.push(...answer.requests);
    next = answer.next;
  }
  Object.assign(waiting, { requests, more: next !== null });
}

const catchUp = coalesced(async () => {
  const ids = [...changed];
  const whole = allChanged || waiting.more || ids.length > FEW;
  changed.clear();
  allChanged = false;
  try {
    if (whole) await readAll();
    else (await Promise.all(ids.map((id) => get(`/v1/requests/${id}`)))).forEach(merge);
    waiting.error = null;
  } catch (error) {
    waiting.error = error;
    allChanged = true;
    setTimeout(catchUp, 3000);
  }
  publish();
});

live({
  ready: reload,
  entry({ request }) {
    if (!request) return;
    changed.add(request);
    catchUp();
  },
});
catchUp();
