// For each model and criteria: the recommendation, and prompts against false approvals as a chart and a table.

import { el, emptyState, lines, plural } from "./dom.js";
import { renderChart } from "./judge-chart.js";
import { threshold } from "./judge-health.js";

const TITLES = {
  recommended: "Recommended thresholds",
  too_little_data: "Too little data to recommend thresholds",
  no_safe_pair: "No pair is both safe and useful",
  failed_check: "The best pair failed its check",
  no_distribution: "Nothing to tune",
};
const COLUMNS = ["Probability", "Margin", "Prompts", "False approvals", "Pass unseen"];

const isPair = (point, pair) => ["probability", "margin"].every((name) => Number(point[name]) === Number(pair?.[name]));

function table(points) {
  const row = ({ probability, margin, prompts, false_approvals, unseen, isBest, isUsed }) =>
    el(
      "tr",
      { class: isBest && "best" },
      el("th", { scope: "row" }, threshold(probability), isBest && [" ", el("span.tag.allow", "recommended")], isUsed && [" ", el("span.tag.info", "last used")]),
      el("td", threshold(margin)),
      [prompts, false_approvals, unseen].map((count) => el("td", count.toLocaleString("en"))),
    );
  return el(
    "table.table.pairs",
    el("caption.hint", "Prompts are calls. False approvals are distinct commands that a person refused. A call passes unseen if no person answered it."),
    el("thead", el("tr", COLUMNS.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", points.map(row)),
  );
}

function renderCurve({ scorer, calls, approved, refused, caveat, last_used, points, choice }) {
  const best = choice.recommendation;
  const marked = points.map((point) => ({ ...point, isBest: isPair(point, best), isUsed: isPair(point, last_used) }));
  const origin = [scorer.backend, scorer.answered_by, scorer.basis, scorer.criteria && `criteria ${scorer.criteria.slice(0, 19)}`];
  return el(
    `section.card.stack.curve.${best ? "allow" : "idle"}`,
    el(
      "div",
      el("h2", `Calibration of ${scorer.model || scorer.backend}`),
      el("p.hint", origin.filter(Boolean).join(" · ")),
      el("p.hint", `${plural(calls, "call")}. People approved ${plural(approved, "distinct command")} and refused ${refused.toLocaleString("en")}.`),
    ),
    el(
      "div.split",
      el("div.stack", el("h3.lamp", TITLES[choice.status]), el("p.muted", choice.explanation)),
      best && el("pre.code", lines(`[judge]\nprobability = ${best.probability}\nmargin = ${best.margin}`)),
    ),
    caveat && el("p.notice.warning", caveat),
    marked.length > 0 && el("div.split", renderChart(marked), table(marked)),
  );
}

export function renderCalibration({ curves }, { isOff, isFiltered }) {
  if (curves.length) return curves.map(renderCurve);
  if (isFiltered) return el("div.card", emptyState("No answers in this period", el("p", "Choose a longer one.")));
  if (isOff) return null;
  return el(
    "div.card",
    emptyState(
      "Nothing to calibrate yet",
      el("p", "Each answer of the judge is compared here with what a person decided. The best data comes from shadow mode, where people also answer the calls that it would clear:"),
      el("pre.code", "sayso install claude-code --shadow"),
    ),
  );
}
