// A shadow report: the conclusion first, then its figures, then each disagreement.

import { el, emptyState, lines, notice, plural, when } from "./dom.js";

export const TITLES = {
  ready: "Ready to enforce",
  false_passes: "Not ready: it would allow what people refused",
  too_few_refusals: "Not ready: too few refusals to tell",
  no_evidence: "No evidence yet",
};
const TONES = { ready: "allow", false_passes: "deny", too_few_refusals: "ask" };
const MOST_OPEN = 5;

const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(share * 100)}%`;
const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${count(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

const setAside = ({ enforced }) =>
  enforced > 0 &&
  `${plural(enforced, "enforced decision")} left out: people see only the asks of a policy in force, so its own record cannot vouch for it.`;

function beginning(report, { candidate, days }) {
  const way = (words, command) => el("li", el("p", words), el("pre.code", command));
  const ways = (...items) => el("ul.ways", items);
  const aside = report.enforced > 0 && el("p.hint", setAside(report));
  if (candidate && !report.candidate) {
    const about = el("p", "A candidate decides beside the live policy, and changes nothing.");
    return emptyState("No policy is on trial", about, ways(way("Put one on trial:", "sayso shadow start FILE")));
  }
  if (days) return emptyState("No evidence in this period", el("p", "Choose a longer time."), aside);
  if (candidate) return emptyState(TITLES.no_evidence, el("p", "Decisions count here once the candidate has disagreed with the policy in force."), aside);
  return emptyState(
    TITLES.no_evidence,
    el("p", "In shadow mode Sayso records its verdict and changes nothing. This page compares that verdict with what people then decide."),
    ways(
      way("Watch an agent:", "sayso install claude-code --shadow"),
      way("Watch one command:", "sayso run --shadow -- COMMAND"),
      way("Or, in a terminal, judge the transcripts that you already have:", "sayso shadow import"),
    ),
    el("p", "A service can send its actions to ", el("code.route", "POST /v1/shadow"), "."),
    aside,
  );
}

function conclusion(report) {
  const { status, bound, verdicts } = report;
  const bar = el("div.evidence-bar", { "aria-hidden": "true" });
  bar.style.setProperty("--share", `${Math.min(100, (100 * bound.refusals) / bound.refusals_required)}%`);
  const split = Object.entries(verdicts).map(([verdict, number]) => `${count(number)} ${verdict}`).join(", ");
  const period = [...new Set([day(report.first), day(report.last)])].join(" to ");
  return el(
    `section.card.conclusion.${TONES[status]}`,
    el(
      "div.stack",
      el("h2", TITLES[status]),
      el("p", report.explanation),
      el(
        "p.hint",
        `${plural(report.decisions, "decision")} (${split}), ${period}. `,
        report.candidate && ["Candidate ", el("code", { title: report.candidate }, report.candidate.slice(0, 19)), ". "],
        setAside(report),
      ),
      report.policies > 1 && notice("warning", `These verdicts came from ${report.policies} policies. If yours has changed, a shorter time leaves out the old.`),
    ),
    el("div.evidence", el("p.muted", "Refusals observed"), el("p", el("strong", count(bound.refusals)), el("span.muted", ` of ${bound.refusals_required} needed`)), bar),
  );
}

function figures({ savings, false_passes: falsePasses, bound, needless_asks: asks, unexercised }) {
  const figure = (name, value, detail, tone = "") => el(`div.card${tone}`, el("dt", name), el("dd.value", value), el("dd.hint", detail));
  const unknown = (name, why) => figure(name, "Unknown", why, ".unknown");
  // A bound is rounded up, or it would claim more than is known.
  const atMost = `≤ ${Math.ceil(bound.upper * 1000) / 10}%`;
  return el(
    "dl.figures",
    savings.reviews
      ? figure("Reviews saved", percent(savings.share), `${count(savings.saved)} of ${plural(savings.reviews, "review")}`)
      : unknown("Reviews saved", "No review was seen"),
    savings.seconds_waited
      ? figure("Waiting saved", duration(savings.seconds_saved), `of ${duration(savings.seconds_waited)} spent waiting`)
      : unknown("Waiting saved", "No wait was timed"),
    figure("False passes", count(falsePasses.count), `of ${plural(bound.refusals, "refusal")}`, falsePasses.count ? ".alarming" : ""),
    bound.refusals
      ? figure("False-pass rate", atMost, `of refusals, at ${percent(bound.confidence)} confidence`)
      : unknown("False-pass rate", "No refusal was seen"),
    figure("Needless asks", count(asks.approved + asks.unasked), `${count(asks.approved)} approved, ${count(asks.unasked)} unasked`),
    figure("Never exercised", count(unexercised.decisions), "decisions that no person judged"),
  );
}

const section = (title, about, ...body) => el("section.card.stack", el("div", el("h2", title), el("p.hint", about)), body);

function folded(id, items) {
  const rest = items.slice(MOST_OPEN);
  return [
    el("ul.findings", items.slice(0, MOST_OPEN)),
    rest.length > 0 && el("details", { id }, el("summary", `${count(rest.length)} more`), el("ul.findings", rest)),
  ];
}

function instances(id, { count: all, latest }) {
  const item = ({ summary, time, source, receipt, rules }) =>
    el("li", el("code.summary", lines(summary)), el("p.hint", when(time), ` · ${source} · entry ${receipt} `, rules.map((rule) => [el("span.tag", rule), " "])));
  return [folded(id, latest.map(item)), all > latest.length && el("p.hint", `These are the latest ${count(latest.length)} of ${count(all)}.`)];
}

function needlessAsks({ by_rule: rules }) {
  const item = ({ rule, approved, unasked, example }) =>
    el(
      "li",
      el("p.rule", el("span.tag.ask", rule), el("span.hint", `${count(approved)} approved, ${count(unasked)} unasked`)),
      el("code.example", example),
    );
  const about = "It would ask, where a person approved or was never asked.";
  return section("Needless asks, by rule", about, rules.length ? folded("asks", rules.map(item)) : el("p.muted", "None."));
}

function denials({ denied_approved: approved, denied_unasked: unasked }) {
  const part = (id, title, found) => found.count > 0 && [el("h3", `${title} (${count(found.count)})`), instances(id, found)];
  return section(
    "Work that it would stop",
    "It would deny, and no approval lifts that.",
    part("denied-approved", "A person approved", approved),
    part("denied-unasked", "Nobody was asked", unasked),
    !approved.count && !unasked.count && el("p.muted", "None."),
  );
}

function neverExercised({ decisions, allowed, rules, allows }) {
  const names = (noun, some) =>
    some?.length > 0 &&
    el("details", { id: `unfired-${noun}` }, el("summary", `${plural(some.length, noun)} never fired`), el("p.row", some.map((name) => el("span.tag", name))));
  return section(
    "Never exercised",
    "The evidence says nothing of these.",
    el("p", `${plural(decisions, "decision")} that no person judged, of which the policy would allow ${count(allowed)}.`),
    (rules?.length > 0 || allows?.length > 0) && el("div", names("rule", rules), names("allow", allows)),
  );
}

export function renderReport(report, choices) {
  if (report.status === "no_evidence") return el("div.card", beginning(report, choices));
  const falsePasses = report.false_passes;
  return [
    conclusion(report),
    figures(report),
    falsePasses.count > 0 && section("False passes", "It would allow, and a person refused.", instances("false-passes", falsePasses)),
    el("div.pair", needlessAsks(report.needless_asks), el("div.stack", denials(report), neverExercised(report.unexercised))),
  ];
}
