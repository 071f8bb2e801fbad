// The HTTP API, and its live events.

import { parse, stringify } from "./json.js";

const CSRF = document.querySelector('meta[name="csrf"]').content;
const RETRY_MS = 2000;
const BACKGROUND_MS = 30_000;

/** `code` is the API's, or "unreachable". `request` is how a request now stands, if the error is about one. */
export class ApiError extends Error {
  constructor(status, { code, message, request }) {
    super(message);
    Object.assign(this, { status, code, request });
  }
}

/** `body` is a value, or JSON text to send as it is. Gives the answer's JSON, or throws an ApiError. */
export async function api(method, path, body, { signal } = {}) {
  const headers = { Accept: "application/json" };
  if (method !== "GET") headers["X-CSRF-Token"] = CSRF;
  if (body !== undefined) headers["Content-Type"] = "application/json";
  const sent = body === undefined || typeof body === "string" ? body : stringify(body);
  let response, answer;
  try {
    response = await fetch(path, { method, headers, body: sent, signal });
    answer = parse((await response.text()) || "null");
  } catch (error) {
    if (signal?.aborted) throw error;
    const message = "the server did not answer; check the connection and try again";
    throw new ApiError(0, { code: "unreachable", message });
  }
  if (response.ok) return answer;
  if (response.status === 401 && location.pathname !== "/sign-in") {
    location.assign(`/sign-in?next=${encodeURIComponent(location.pathname + location.search)}`);
  }
  const message = `the server answered with status ${response.status}`;
  throw new ApiError(response.status, answer?.error ?? { code: "unreachable", message });
}

export const get = (path, options) => api("GET", path, undefined, options);
export const post = (path, body = {}, options) => api("POST", path, body, options);
export const remove = (path) => api("DELETE", path);

/** A function that runs `work` soon, never twice at once, and once more if it was called meanwhile. */
export function coalesced(work, pauseMs = 250) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    } finally {
      running = false;
    }
  };
}

const listeners = new Set();
let source = null;
let retry;

/**
 * Follows the ledger, over one connection for the whole page. Read what you show now, and again on each `ready()`.
 * `entry({ index, type, request })` tells of a new entry, and `status(connected)` of the connection.
 */
export function live(listener) {
  listeners.add(listener);
  if (listeners.size === 1) connect();
}

function tell(event, value) {
  for (const listener of listeners) listener[event]?.(value);
}

function connect() {
  clearTimeout(retry);
  source?.close();
  // A browser allows six connections to a host, so tabs in the background look now and then, and hold none.
  if (document.hidden) {
    retry = setTimeout(() => {
      tell("ready");
      connect();
    }, BACKGROUND_MS);
    return;
  }
  let wasReady = false;
  source = new EventSource("/v1/events");
  source.addEventListener("ready", () => {
    wasReady = true;
    tell("status", true);
    tell("ready");
  });
  source.addEventListener("entry", (event) => tell("entry", JSON.parse(event.data)));
  source.addEventListener("error", () => {
    source.close();
    // The server ends every stream within a minute. Only failing to open the next one is trouble.
    retry = setTimeout(connect, wasReady ? 200 : RETRY_MS);
    if (wasReady) return;
    tell("status", false);
    // A stream does not say why it failed. If the session is over, this goes to the sign-in page.
    get("/v1/me").catch(() => {});
  });
}

document.addEventListener("visibilitychange", () => listeners.size && connect());
