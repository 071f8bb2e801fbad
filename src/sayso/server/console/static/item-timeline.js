// An item's entries in the ledger, by attempt.

import { dispatchName } from "./custody.js";
import { el, lines, when } from "./dom.js";
import { nameOf } from "./me.js";

// What was done, what was tried, and a tone.
const STEPS = {
  create: ["made the item"],
  contract: ["accepted the criteria", "accept the criteria"],
  claim: ["claimed it", "claim it"],
  unclaim: ["gave it up", "give it up"],
  start: ["started work", "start work"],
  "request-review": ["handed it in", "hand it in", "info"],
  report: ["reported it", "report it", "info"],
  "review-complete": ["reviewed it", "review it", "info"],
  verify: ["verified it", "verify it", "allow"],
  reject: ["rejected it", "reject it", "ask"],
  "force-unclaim": ["took it from its holder", "take it from its holder", "ask"],
  verifier_drawn: ["was drawn as the verifier"],
  verifier_needed: ["A verifier was needed", null, "ask"],
};
const SELF_DEALING = "Its lineage or its agent had a hand in the work.";
const REFUSALS = {
  self_report_blocked: SELF_DEALING,
  self_review_blocked: SELF_DEALING,
  self_verify_blocked: SELF_DEALING,
  distinct_party_required: "It already has another part in this attempt.",
  not_the_verifier: "Another dispatch was drawn.",
  not_assigned_agent: "It did not hold the item.",
  missing_assigned_agent: "Nobody held the item.",
  unresolvable_dispatch_lineage: "A lineage could not be loaded.",
  invalid_transition: "That step could not come next.",
  contract_mismatch: "It misquoted the title or the number of criteria.",
  artifact_mismatch: "It named another artifact.",
  missing_capability: "It had no capability.",
  cap_rejected: "Its capability was spent, expired or for something else.",
  missing_signature: "It has enrolled a key, and did not sign the step.",
  signature_rejected: "Its signature did not verify.",
  out_of_scope: "The item is outside its scope.",
  verifier_needed: "No verifier had been drawn.",
  verifier_conflict: "That would have disqualified a verifier.",
};
const VOUCHING = ["report", "review-complete", "verify", "reject"];

function actor({ step, by, lineage, note }, known) {
  const id = step === "verifier_drawn" ? note : lineage?.at(-1);
  if (id) return [dispatchName(known.get(id) ?? { id }), " "];
  return by && [el("strong", nameOf(by)), " "];
}

function moment({ index, entry }, known) {
  const { step, refused, artifact, note, separation, anchor_enforced, time } = entry;
  const [done, tried, tone = "plain"] = STEPS[step] ?? [step, step];
  const isVouching = VOUCHING.includes(step);
  const facts = [
    when(time),
    ` · entry ${index}`,
    isVouching && ` · ${separation} separation`,
    isVouching && !anchor_enforced && " · anchor not enforced",
  ];
  return el(
    `li.${refused ? "deny" : tone}`,
    el("p", actor(entry, known), refused ? [`tried to ${tried} `, el("span.badge.deny", "Refused")] : done),
    refused && el("p", REFUSALS[refused], " ", el("code.id", refused)),
    !refused && artifact && ["request-review", "verify"].includes(step) && el("p", el("code", artifact)),
    note && isVouching && el("p.note", lines(note)),
    el("p.hint", facts),
  );
}

/** `known` maps ids to dispatches. Capabilities are left out, since each only prepares a step. */
export function timeline(moments, known) {
  const shown = moments.filter(({ entry }) => entry.step !== "capability");
  const attempts = [...new Set(shown.map(({ entry }) => entry.attempt))];
  const of = (attempt) => shown.filter(({ entry }) => entry.attempt === attempt).map((one) => moment(one, known));
  return [
    shown[0]?.entry.step !== "create" && el("p.hint", "Earlier entries are not shown."),
    attempts.map((attempt) => [el("h3", `Attempt ${attempt}`), el("ol.timeline", of(attempt))]),
  ];
}
