// Prompts against false approvals, a dot for each pair of thresholds. The table beside it has the same figures.

import { el, plural } from "./dom.js";
import { threshold } from "./judge-health.js";

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Whole, round steps from nought to no less than `most`. */
function ticks(most) {
  const rough = Math.max(most / 5, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((times) => times * unit).find((round) => round >= rough);
  return Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, index) => index * step);
}

const inWords = ({ probability, margin, prompts, false_approvals }) =>
  `probability ${threshold(probability)}, margin ${threshold(margin)}: ${plural(prompts, "prompt")}, ${plural(false_approvals, "false approval")}`;

/** Places are percentages, so that the plot stretches and its text does not. */
export function renderChart(points) {
  const across = ticks(Math.max(...points.map((point) => point.prompts)));
  const up = ticks(Math.max(...points.map((point) => point.false_approvals)));
  const x = (prompts) => `${(100 * prompts) / across.at(-1)}%`;
  const y = (count) => `${100 - (100 * count) / up.at(-1)}%`;
  const dot = (kind, r) => (point) =>
    svg("circle", { class: kind, r, cx: x(point.prompts), cy: y(point.false_approvals) }, svg("title", {}, inWords(point)));
  const [best, used] = [points.filter((point) => point.isBest), points.filter((point) => point.isUsed)];
  const summary = `Prompts against false approvals, from ${inWords(points[0])}, to ${inWords(points.at(-1))}. The table has every pair.`;
  const plot = svg(
    "svg",
    { class: "plot", role: "img", "aria-label": summary },
    ...up.map((count) => svg("line", { x1: 0, x2: "100%", y1: y(count), y2: y(count) })),
    ...up.map((count) => svg("text", { x: -12, y: y(count), dy: 4, "text-anchor": "end" }, count.toLocaleString("en"))),
    ...across.map((count) => svg("text", { x: x(count), y: "100%", dy: 24, "text-anchor": "middle" }, count.toLocaleString("en"))),
    ...points.map(dot("pair", 3.5)),
    ...used.map(dot("used", 9)),
    ...best.map(dot("best", 6)),
  );
  return el(
    "figure.tradeoff",
    el("p.hint", "False approvals"),
    el("div.plot-frame", plot),
    el("p.hint.across", "Prompts"),
    el(
      "figcaption.row.hint",
      el("span.key.pair", "A pair"),
      used.length > 0 && el("span.key.used", "Last used"),
      best.length > 0 && el("span.key.best", "Recommended"),
      el("span", "Lower left is better."),
    ),
  );
}
