// The Custody part of Settings: the tenant's tier, its three settings, and the Halt button.

import { api } from "./api.js";
import { openDialog } from "./dialog.js";
import { byId, el, toast } from "./dom.js";
import { haltDialog } from "./halt.js";
import { me } from "./me.js";
import { redraw } from "./parts.js";
import { refreshTenant, watchTenant } from "./tenant.js";

// Each has a strict value and a lax one, with a label and what follows from it.
const SETTINGS = {
  separation: {
    title: "Separation",
    strict: ["root", "root", "Only a dispatch under another root may vouch for work."],
    lax: ["chain", "chain", "Siblings may vouch for each other, so one orchestrator can staff both sides."],
  },
  distinct_parties: {
    title: "Distinct parties",
    strict: [true, "on", "The reporter, the reviewer and the verifier must all differ."],
    lax: [false, "off", "One independent party may report, review and verify."],
  },
  require_anchor: {
    title: "Require a human anchor",
    strict: [true, "on", "Dispatches and work are refused unless someone has a passkey."],
    lax: [false, "off", "A passkey is required only if the server listens beyond loopback."],
  },
};

const row = (title, badge, about, button) =>
  el("li", el("div", el("p", el("strong", title), " ", badge), el("p.hint", about)), button);

function settingRow(name, tenant) {
  const { title, strict, lax } = SETTINGS[name];
  const isStrict = tenant[name] === strict[0];
  const [[, label, meaning], [value, nextLabel, consequence]] = isStrict ? [strict, lax] : [lax, strict];
  const verb = typeof value === "boolean" ? `Turn ${nextLabel}` : `Use ${nextLabel}`;
  async function submit() {
    await api("PUT", "/v1/tenant", { [name]: value });
    toast(`${title}: ${nextLabel}`);
    refreshTenant();
  }
  const tone = isStrict ? "destructive" : "primary";
  const onclick = () =>
    openDialog({
      title: `${title}: ${verb.toLowerCase()}?`,
      body: el("p.muted", consequence),
      confirm: verb,
      tone,
      submit,
    });
  const attributes = { type: "button", "aria-label": `${verb}: ${title}`, "data-focus": name, onclick };
  return row(
    title,
    el("span.tag", label),
    meaning,
    me.role === "superadmin" && el("button.button.small", attributes, verb),
  );
}

function tierRow({ tier, anchor_enforced }) {
  const isAnchored = tier === "human_anchored";
  const about = [
    isAnchored ? "Someone has a passkey." : "Nobody has a passkey yet.",
    anchor_enforced ? " Custody requires one here." : " Custody does not require one here.",
  ];
  return row("Tier", el(`span.tag.${isAnchored ? "allow" : "ask"}`, tier.replace("_", "-")), about);
}

function haltRow({ halted }) {
  if (halted) return row("Halt", el("span.tag.deny", "halted"), "Lift it from the banner at the top of any page.");
  const button = el(
    "button.button.small.danger",
    { type: "button", "data-focus": "halt", onclick: haltDialog },
    "Halt",
  );
  return row("Halt", null, "Stops every permit and all work at once. Reading goes on.", button);
}

watchTenant((tenant) =>
  redraw(
    byId("custody"),
    el(
      "ul.items",
      tierRow(tenant),
      Object.keys(SETTINGS).map((name) => settingRow(name, tenant)),
      haltRow(tenant),
    ),
    me.role !== "superadmin" && el("p.hint", "Anyone here can halt. A superadmin changes the settings."),
  ),
);
