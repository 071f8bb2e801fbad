// Settings: passkeys, grants, the policy and, for a superadmin, keys.

import { get, post, remove } from "./api.js";
import { openDialog } from "./dialog.js";
import { byId, el, lines, plural, toast, when } from "./dom.js";
import { nameOf } from "./me.js";
import { part, removal, select, showKey } from "./parts.js";
import { enrolDialog, isMine } from "./passkeys.js";

const ROLES = {
  agent: "agent: asks, and runs",
  orchestrator: "orchestrator: directs agents",
  user: "user: a person who answers",
  superadmin: "superadmin: keys and policy too",
};
const EXPIRIES = { "90d": "In 90 days", "1d": "In a day", "30d": "In 30 days", "1y": "In a year", never: "Never" };

const items = (rows, none) => (rows.length ? el("ul.items", rows) : el("p.vacant", none));
const item = (title, about, ...rest) => el("li", el("div", el("p", title), el("p.hint", about)), rest);

function passkeyItem(passkey) {
  const { id, label, person, created } = passkey;
  const button = removal({
    verb: "Remove",
    what: `the passkey ${label}`,
    consequence: "It can sign no more approvals. Those that it has signed still verify.",
    path: `/v1/passkeys/${encodeURIComponent(id)}`,
    then: refreshPasskeys,
  });
  return item(
    el("strong", label),
    [isMine(passkey) ? "Yours" : `Belongs to ${nameOf(person)}`, ", added ", when(created)],
    button,
  );
}

function grantItem({ name, session, toml }) {
  const button = removal({
    verb: "Revoke",
    what: name,
    consequence: "What it matches will need a person again.",
    path: `/v1/grants/${encodeURIComponent(name)}`,
    then: refreshGrants,
  });
  return item(
    el("strong", name),
    session === null ? "For good" : `For the agent session ${session}`,
    button,
    el("pre.code", lines(toml)),
  );
}

function renderPolicy({ version, text, digest, author, created }) {
  const origin = version
    ? ["Published by ", nameOf(author), ", ", when(created)]
    : "None has been published, so the coding preset applies.";
  return [
    el("p.row", el("span.badge.info", `Version ${version}`), el("span", origin)),
    text && el("pre.code", lines(text.trimEnd())),
    el("p.hint", "Digest ", el("code", digest)),
  ];
}

async function readKeys() {
  const keys = [];
  for (let after = ""; after !== null;) {
    const page = await get(`/v1/keys?limit=200${after && `&after=${after}`}`);
    keys.push(...page.keys);
    after = page.next;
  }
  return keys.reverse();
}

function keyItem({ id, name, role, status, expires }, refresh) {
  const title = [el("strong", name), " ", el("span.tag", role)];
  if (status !== "active") return item(title, el("code", id), el("span.badge", status));
  const button = removal({
    verb: "Revoke",
    what: `the key ${id} of ${name}`,
    consequence: "It stops working at once, as do the console sessions that it began.",
    path: `/v1/keys/${id}`,
    then: refresh,
  });
  return item(title, [el("code", id), expires ? [" · expires ", when(expires)] : " · never expires"], button);
}

function renderKeys(keys, refresh) {
  const rows = (active) =>
    keys.filter(({ status }) => (status === "active") === active).map((key) => keyItem(key, refresh));
  const ended = rows(false);
  return [
    items(rows(true), "No keys yet. Create one for each agent, so that each can be revoked alone."),
    ended.length > 0 && el("details", el("summary", plural(ended.length, "ended key")), el("ul.items", ended)),
  ];
}

function createKeyDialog(refresh) {
  const name = el("input", {
    required: true,
    maxlength: 64,
    autocomplete: "off",
    autocapitalize: "off",
    placeholder: "release-bot",
  });
  const [role, expires] = [select(ROLES), select(EXPIRIES)];
  openDialog({
    title: "Create a key",
    body: [
      el("label.field", "Name of the agent or person", name),
      el("label.field", "Role", role),
      el("label.field", "Expires", expires),
    ],
    confirm: "Create",
    async submit() {
      showKey(await post("/v1/keys", { name: name.value.trim(), role: role.value, expires: expires.value }));
      refresh();
    },
  });
}

const refreshPasskeys = part(
  "passkeys",
  () => get("/v1/passkeys"),
  ({ passkeys }) => items(passkeys.map(passkeyItem), "No passkeys yet."),
);
const refreshGrants = part(
  "grants",
  () => get("/v1/grants"),
  ({ grants }) =>
    items(grants.map(grantItem), "None yet. Choose Always allow on a request that you never want to see again."),
);
part("policy", () => get("/v1/policy"), renderPolicy);
if (byId("keys")) {
  const refresh = part("keys", readKeys, (keys) => renderKeys(keys, refresh));
  byId("keys-button").addEventListener("click", () => createKeyDialog(refresh));
}

byId("passkeys-button").addEventListener("click", () =>
  enrolDialog("Your device will ask for your fingerprint, face or PIN.", refreshPasskeys),
);
byId("sign-out").addEventListener("click", () =>
  remove("/v1/session").then(
    () => location.assign("/sign-in"),
    (error) => toast(`You are still signed in: ${error.message}`),
  ),
);
