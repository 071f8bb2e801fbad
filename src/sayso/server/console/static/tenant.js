// The tenant: its tier, its custody settings, and whether it is halted. One reading serves the whole page.

import { coalesced, get, live } from "./api.js";
import { stringify } from "./json.js";

const watchers = new Set();
let tenant = null;

export const refreshTenant = coalesced(async () => {
  // The header already says when the server cannot be reached.
  const found = await get("/v1/tenant").catch(() => tenant);
  if (stringify(found) === stringify(tenant)) return;
  tenant = found;
  for (const watcher of watchers) watcher(tenant);
});

/** Calls `watcher(tenant)` once it is known, and after each change. */
export function watchTenant(watcher) {
  watchers.add(watcher);
  if (tenant) watcher(tenant);
}

live({ ready: refreshTenant, entry: ({ type }) => type === "change" && refreshTenant() });
refreshTenant();
