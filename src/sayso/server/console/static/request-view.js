// All that is known of one request, for reading.

import { commandOf, renderAction, renderEffects, renderScore } from "./decision.js";
import { renderDiff } from "./diff.js";
import { el, lines, notice, plural, sentence, when } from "./dom.js";
import { editable, stringify } from "./json.js";
import { nameOf } from "./me.js";

const STATES = {
  pending: ["ask", "Waiting"],
  approved: ["allow", "Approved", "It may run once. Until it starts, the approval can be taken back."],
  denied: ["deny", "Denied", "A deny rule fired, and no approval lifts that."],
  rejected: ["deny", "Rejected", "It did not run."],
  expired: ["plain", "Expired", "It did not run."],
  cancelled: ["plain", "Cancelled", "It was withdrawn, and did not run."],
  running: ["info", "Running", "It has started."],
  released: ["info", "Released", "It was handed to its host to run."],
  succeeded: ["allow", "Succeeded", "It ran once."],
  failed: ["deny", "Failed", "It ran once, and gave no result."],
  unknown: [
    "info",
    "Outcome unknown",
    "It started, and nobody knows how it ended. Find out whether it had its effect.",
  ],
};
const NOTICES = { allow: "success", deny: "danger", ask: "warning", info: "info", plain: "info" };
const MOST_LOST = 8;

export const stateBadge = (state) => el(`span.badge.state.${STATES[state][0]}`, STATES[state][1]);

/** Such as "2 approvals from among ada, grace, each with a passkey". */
function needInWords({ approvals = 1, approvers = [], passkey }) {
  const several = approvals > 1;
  const named = approvers.length && ` from ${approvers.length > 1 ? "among " : ""}${approvers.join(", ")}`;
  const who = named || (several ? " from different people" : "");
  return `${several ? `${approvals} approvals` : "an approval"}${who}${passkey ? `, ${several ? "each " : ""}with a passkey` : ""}`;
}

const section = (name, title, ...body) => el(`section.part.${name}`, el("h3", title), body);

function standing({ state, reason, approver }) {
  if (state === "pending") return reason && notice("warning", sentence(`asked again, because ${reason}`));
  const [tone, , meaning] = STATES[state];
  const wasPermitted = !["denied", "rejected", "expired", "cancelled"].includes(state);
  const by = wasPermitted && (approver ? `Approved by ${nameOf(approver)}. ` : "Allowed by the policy. ");
  return notice(NOTICES[tone], el("p", by, meaning), reason && el("p.reason", "Reason: ", lines(reason)));
}

function losses(paths) {
  const list = (some) =>
    el(
      "ul",
      some.map((path) => el("li", el("code", path))),
    );
  const rest = paths.slice(MOST_LOST);
  const more = rest.length > 0 && el("details", el("summary", `${plural(rest.length, "more file")}`), list(rest));
  return section("losses", "What would be lost", el("div.lost", list(paths.slice(0, MOST_LOST)), more));
}

function approvalsPart({ needs, approvals, approver }) {
  // One plain approval is already told with the state.
  if (!needs.length && approvals.every(({ by, passkey }) => by === approver && !passkey)) return null;
  const given = approvals.map(({ by, passkey }) =>
    el("li", el("span.badge.allow", "Given"), el("span", nameOf(by), passkey && ", with a passkey")),
  );
  const wanted = needs.map((need) =>
    el("li", el("span.badge.ask", "Needed"), el("span", el("code", need.rule), ` needs ${needInWords(need)}`)),
  );
  return section("approvals", "Approvals", el("ul", given, wanted));
}

function editPart({ original, action }) {
  const source = (one) => (one.form === "shell" ? commandOf(one) : editable(one.args));
  const whole = el("details", el("summary", "What the agent first asked for"), renderAction(original));
  return section("edited", "Edited by a person", renderDiff(source(original), source(action)), whole);
}

function outcomePart({ result, result_type: type, error }) {
  if (error) return section("outcome", "Error", el("pre.code", lines(error)));
  if (result != null) return section("outcome", "Result", el("pre.code", lines(stringify(result, 2))));
  return type && section("outcome", "Result", el("p.muted", `A value of type ${type}, which was not kept.`));
}

function facts({ action, requester, host, expires, state, key, digest, receipt, contract }) {
  const isEnvelope = action.form === "envelope";
  const entry = () => el("a", { href: `/v1/ledger/entries/${receipt}` }, `ledger entry ${receipt}`);
  const rows = [
    ["Asked by", `${nameOf(requester)}, through ${host}`],
    isEnvelope ? ["Evidence", entry()] : ["Where", action.cwd ? el("code", action.cwd) : "The agent did not say"],
    action.session != null && ["Session", el("code", action.session)],
    ["pending", "approved"].includes(state) && ["Expires", expires ? when(expires) : "never"],
    key && !isEnvelope && ["Key", el("code", key)],
    contract.idempotent && ["Retries", "Declared idempotent: it may run again if its outcome is lost"],
  ];
  const list = (some) =>
    el(
      "dl.about",
      some.filter(Boolean).map(([name, value]) => el("div", el("dt", name), el("dd", value))),
    );
  const proof = [
    ["Digest", el("code", digest)],
    ["Receipt", entry()],
  ];
  return [list(rows), el("details.proof", el("summary", "Digest and receipt"), list(proof))];
}

export function renderRequest(request) {
  const { id, action, decision } = request;
  const [about, proof] = facts(request);
  const wish = { shell: "run a command", tool: "call a tool", envelope: "carry out an effect" }[action.form];
  const title = `${nameOf(request.requester)} ${request.state === "pending" ? "asks" : "asked"} to ${wish}`;
  const link = el("a.mono", { href: `/requests/${id}`, "aria-label": `Request ${id}` }, id);
  return [
    el("div.review-head", el("h2", title), stateBadge(request.state), el("p.hint", when(request.created), " · ", link)),
    standing(request),
    el("div.asked", renderAction(action, decision)),
    about,
    request.at_risk.length > 0 && losses(request.at_risk),
    approvalsPart(request),
    request.original && editPart(request),
    request.outcome && outcomePart(request.outcome),
    el(
      "div.columns",
      section("does", "What it does", renderEffects(decision)),
      section("why", "Score", renderScore(decision)),
    ),
    proof,
  ];
}
