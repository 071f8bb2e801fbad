// The playground's view of past decisions that the draft would flip.

import { post } from "./api.js";
import { verdictBadge } from "./decision.js";
import { byId, el, emptyState, fill, notice, plural, when } from "./dom.js";

const ANSWERS = { rejected: "deny", edited: "ask", approved: "info" };
let wanted = null;
let busy = false;

const flip = ({ index, time, summary, answer, doubt }) =>
  el(
    "li",
    el("code", summary),
    answer && el(`span.badge.${ANSWERS[answer]}`, `a person ${answer} it`),
    doubt && el("span.tag", doubt === "redacted" ? "redacted target" : "other policy"),
    el("span.hint", `#${index} · `, when(time)),
  );

const group = ({ before, after, operation, rules, count, rejected, flips }) =>
  el(
    "div.flips",
    el("h3", verdictBadge(before), "→", verdictBadge(after), operation, el("span.hint", plural(count, "decision"), rejected > 0 && `, ${rejected} rejected`)),
    el("p.fired", rules.map((rule) => el("span.tag", rule))),
    el("ul", flips.map(flip)),
    count > flips.length && el("p.hint", `and ${(count - flips.length).toLocaleString("en")} more`),
  );

function section(title, hint, total, groups) {
  const unlisted = total - groups.reduce((sum, { count }) => sum + count, 0);
  const more = unlisted > 0 && el("p.flips.hint", `${plural(unlisted, "decision")} not listed. sayso policy what-if lists them all.`);
  return total > 0 && el("section.card.group", { "aria-label": title }, el("h2", title, " ", el("span.hint", hint)), groups.map(group), more);
}

function draw({ comparison, complete }) {
  const { decisions, loosened, tightened, rejected, groups, notes } = comparison;
  fill(byId("history-tally"), `${plural(decisions, "decision")} · ${loosened} loosened · ${tightened} tightened`);
  const nothing = decisions
    ? emptyState("Nothing would change", el("p", "The draft gives each of these decisions the verdict that it had."))
    : emptyState("No history yet", el("p", "Once an agent has asked this server for something, you can see here what the draft would have made of it."));
  fill(
    byId("history"),
    rejected > 0 && notice("danger", `The draft would allow ${plural(rejected, "call")} that a person rejected or edited.`),
    notes.map((note) => notice("warning", note)),
    section("Loosened", "the draft is more lenient", loosened, groups.filter((one) => one.loosened)),
    section("Tightened", "the draft is stricter", tightened, groups.filter((one) => !one.loosened)),
    loosened + tightened === 0 && el("div.card", nothing),
    !complete && el("p.hint", "This is only part of the history. sayso policy what-if reads all of it."),
  );
}

/** One call at a time, however fast the slider moves, and the last policy asked for is the last drawn. */
export async function showHistory(policy) {
  wanted = policy;
  if (busy) return;
  busy = true;
  try {
    while (wanted !== null) {
      const draft = wanted;
      wanted = null;
      const history = await post("/v1/playground/history", { policy: draft });
      if (history.comparison) draw(history);
    }
  } finally {
    busy = false;
  }
}
