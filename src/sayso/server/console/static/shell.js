// What every page has: the count of waiting requests, the state of the connection, and word of a halt.

import { live } from "./api.js";
import { byId, fill } from "./dom.js";
import { haltBanner } from "./halt.js";
import { watchTenant } from "./tenant.js";
import { watch } from "./waiting.js";

const title = document.title;

watch(({ requests, more }) => {
  if (!requests) return;
  const count = `${requests.length}${more ? "+" : ""}`;
  Object.assign(byId("waiting-count"), { textContent: count, hidden: !requests.length });
  document.title = requests.length ? `(${count}) ${title}` : title;
});

watchTenant(({ halted }) => fill(byId("halted"), halted && haltBanner(halted)));

live({
  status(connected) {
    const connection = byId("connection");
    const state = connected ? "Live" : "Offline";
    if (connection.textContent !== state) connection.textContent = connection.dataset.state = state;
    byId("offline").hidden = connected;
  },
});
