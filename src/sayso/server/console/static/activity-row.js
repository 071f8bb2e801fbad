// One decision: a line that opens to its effects, its reasons and what followed.

import { describe, renderScore, verdictBadge } from "./decision.js";
import { el, fill, lines, notice, plural, sentence, when } from "./dom.js";

const OUTCOMES = {
  pending: "waiting",
  approved: "not run yet",
  expired: "expired",
  cancelled: "cancelled",
  running: "running",
  released: "handed to the host",
  succeeded: "ran",
  failed: "ran and failed",
  unknown: "outcome unknown",
  superseded: "then decided again",
};
const OBSERVED = { asked: "a person was asked", approved: "a person approved", refused: "a person refused" };
const CLAIMS = { world: "the state of its machine", effect: "its tool's effect" };

const nameOf = (identity) => identity.replace(/^(person|agent):/, "");

function whoDecided({ decider: { kind, names }, outcome, shadow, verdict }) {
  if (shadow) return `Sayso would ${verdict}`;
  const named = names.map(nameOf).join(", ");
  if (kind === "allow") return named ? `allowed by ${named}` : "it has no effect";
  if (kind === "rule") return `denied by ${named}`;
  if (kind === "host") return `left to ${named} to ask`;
  return kind === "people" && `${outcome === "rejected" ? "rejected" : "approved"} by ${named}`;
}

function seal({ status, passkeys }) {
  if (status === "failed") return el("span.seal.badge.deny", "Verification failed");
  return el("span.seal.verified", passkeys ? "Verified, passkey" : "Verified");
}

function line(row) {
  if (!row.verdict) {
    return [el("span.verdict", el("span.badge", "?")), el("span.what", `Entry ${row.index} cannot be read`), seal(row.verification)];
  }
  const story = [nameOf(row.asker ?? row.host), whoDecided(row), OBSERVED[row.observed], OUTCOMES[row.outcome]].filter(Boolean).join(" · ");
  return [
    el("span.verdict", row.shadow ? el("span.badge.unenforced", row.verdict) : verdictBadge(row.verdict)),
    el("code.what", row.summary),
    el("span.story", row.shadow && [el("span.tag.info", "not enforced"), " "], story, row.claimed.length > 0 && [" ", el("span.tag", "claimed facts")]),
    el("span.moment", when(row.time)),
    seal(row.verification),
  ];
}

function effect(one) {
  const facts = [one.kind, one.scope, one.reversibility, one.sensitivity === "high" && "secret"].filter(Boolean);
  return el("li", el("p", describe(one)), el("p.row", facts.map((fact) => el("span.tag", fact)), el("code.hint", one.operation)));
}

function happening({ time, event, by, note, passkey, observed }) {
  const words = [event, by && `by ${nameOf(by)}`, passkey && "with a passkey", observed && "outside Sayso"].filter(Boolean).join(" ");
  return el("li", el("time.hint", { datetime: time }, new Date(time).toLocaleTimeString()), " ", words, note && el("span.muted", `: ${note}`));
}

function detail(row) {
  const { problem, passkeys } = row.verification;
  const warning = problem && notice("danger", sentence(problem), " Do not rely on this record. Run ", el("code", "sayso log verify"), ".");
  if (!row.verdict) return warning;
  const facts = {
    "Asked by": row.asker && `${row.asker}, through ${row.host}`,
    When: new Date(row.time).toLocaleString(),
    Folder: row.cwd,
    Session: row.session,
    "On its word": row.claimed.map((claim) => CLAIMS[claim] ?? claim).join(", "),
    Proof: !problem && `Entry ${row.index} is under the signed checkpoint${passkeys ? `, with ${plural(passkeys, "valid passkey signature")}` : ""}`,
  };
  const part = (title, ...body) => el("div.stack", el("h3", title), body);
  return [
    warning,
    row.shadow && notice("info", "This verdict was recorded in ", el("a", { href: "/shadow" }, "shadow mode"), ". It neither stopped nor allowed anything."),
    el("pre.code", lines(row.summary)),
    el(
      "div.parts",
      part("Effects", row.effects.length ? el("ul.plain", row.effects.map(effect)) : el("p.muted", "It has no effect.")),
      part("Reasons", renderScore(row)),
      part("Record", el("dl.record", Object.entries(facts).map(([name, value]) => value && [el("dt", name), el("dd", value)]))),
      row.history.length > 0 &&
        part(
          "History",
          el("ol.plain", row.history.map(happening)),
          row.request && el("p", el("a", { href: `/requests/${encodeURIComponent(row.request)}` }, "Open the request")),
        ),
    ),
  ];
}

/** `show(row)` brings it up to date without closing it or taking its focus. */
export function rowView() {
  const summary = el("summary");
  const body = el("div.detail.stack");
  const details = el("details", { ontoggle: () => details.open && fill(body, detail(view.row)) }, summary, body);
  const view = {
    element: el("li", details),
    show(row) {
      if (JSON.stringify(row) === JSON.stringify(view.row)) return;
      view.row = row;
      fill(summary, line(row));
      if (details.open) fill(body, detail(row));
    },
  };
  return view;
}
