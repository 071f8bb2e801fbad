// Verdicts over time, as stacked bars, with the same figures as a table for those who cannot see them.

import { el, plural } from "./dom.js";

const VERDICTS = { allow: "Allowed", ask: "Asked", deny: "Denied" };
const LABELS = 4;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const totalOf = (bucket) => bucket.allow + bucket.ask + bucket.deny;
const inWords = (counts) => Object.entries(VERDICTS).map(([verdict, word]) => `${counts[verdict]} ${word.toLowerCase()}`).join(", ");

/** A round, even number that is no less than `most`. */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [2, 4, 6, 8, 10].map((times) => times * unit).find((round) => round >= most);
}

function timeFormat(hours) {
  const parts = hours === 24 ? { month: "short", day: "numeric" } : { hour: "numeric", weekday: hours > 1 ? "short" : undefined };
  const format = new Intl.DateTimeFormat(undefined, parts);
  // A day is named by its noon, which a change to summer time cannot move to another date.
  return ({ start }) => format.format(Date.parse(start) + (hours === 24 ? 43_200_000 : 0));
}

function bar(bucket, left, width, top, name) {
  let y = 100;
  const parts = Object.keys(VERDICTS).map((verdict) => {
    // One denial among thousands of passes still shows.
    const height = bucket[verdict] && Math.max((100 * bucket[verdict]) / top, 1.5);
    y -= height;
    return svg("rect", { class: verdict, x: `${left + width * 0.14}%`, width: `${width * 0.72}%`, y: `${y}%`, height: `${height}%` });
  });
  const column = svg("rect", { class: "column", x: `${left}%`, width: `${width}%`, height: "100%" });
  return svg("g", {}, svg("title", {}, `${name}: ${inWords(bucket)}`), column, ...parts);
}

export function renderChart({ hours, buckets, shadow }) {
  const nameOf = timeFormat(hours);
  const verdicts = Object.keys(VERDICTS);
  const totals = Object.fromEntries(verdicts.map((verdict) => [verdict, buckets.reduce((sum, one) => sum + one[verdict], 0)]));
  const top = ceiling(Math.max(...buckets.map(totalOf)));
  const width = 100 / buckets.length;
  const count = (number) => number.toLocaleString("en", { notation: "compact" });
  const grid = [0, 50, 100].flatMap((y) => [
    svg("line", { x1: 0, x2: "100%", y1: `${y}%`, y2: `${y}%` }),
    svg("text", { x: -8, y: `${y}%`, dy: 4, "text-anchor": "end" }, count(top - (top * y) / 100)),
  ]);
  const every = Math.ceil(buckets.length / LABELS);
  const axis = buckets.flatMap((bucket, n) =>
    (buckets.length - 1 - n) % every === 2
      ? svg("text", { x: `${(n + 0.5) * width}%`, y: "100%", dy: 18, "text-anchor": "middle" }, nameOf(bucket))
      : [],
  );
  const bars = buckets.map((bucket, n) => bar(bucket, n * width, width, top, nameOf(bucket)));
  const label = `${plural(totalOf(totals), "decision")}: ${inWords(totals)}`;
  const head = el("tr", ["From", ...Object.values(VERDICTS)].map((word) => el("th", { scope: "col" }, word)));
  const rows = buckets.filter(totalOf).map((bucket) => el("tr", el("th", { scope: "row" }, nameOf(bucket)), verdicts.map((verdict) => el("td", bucket[verdict]))));
  return [
    el("dl.totals", verdicts.map((verdict) => el(`div.${verdict}`, el("dt", VERDICTS[verdict]), el("dd", totals[verdict].toLocaleString("en"))))),
    el("div.plot", svg("svg", { role: "img", "aria-label": label }, ...grid, ...axis, ...bars)),
    shadow > 0 && el("p.hint", "Not counted: ", el("a", { href: "/shadow" }, `${plural(shadow, "decision")} in shadow mode`), ", not enforced."),
    rows.length > 0 && el("div.sr-only", el("table", el("caption", "Decisions over time"), el("thead", head), el("tbody", rows))),
  ];
}
