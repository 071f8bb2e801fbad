// Whether the judge answers, and how it is set up.

import { el, emptyState, lines, sentence, when } from "./dom.js";

export const TITLES = {
  off: "No judge is set up",
  unasked: "The judge has not been asked yet",
  ok: "The judge is answering",
  failover: "The second judge is standing in",
  failing: "The judge is failing",
  misconfigured: "The judge is misconfigured",
};
const TONES = { unasked: "idle", ok: "allow", failover: "ask", failing: "deny", misconfigured: "deny" };
const EXAMPLE = '[[judge.backend]]\nkind = "openai"\nurl = "http://localhost:8080/v1"\nmodel = "your-model"';

// json.js keeps a number such as 1.0 as it was spelt, in an object.
export const threshold = (value) => Number(value).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });

const fact = (name, ...value) => el("div", el("dt", name), el("dd", value));

function howToBegin() {
  return el(
    "div.card",
    emptyState(
      TITLES.off,
      el("p", "Sayso needs none. A judge is a model that may clear the few calls that Sayso cannot understand, such as an unknown program. To try one, add it to the policy:"),
      el("pre.code", lines(EXAMPLE)),
      el("p", "Then test it with ", el("code", "sayso judge battery"), "."),
    ),
  );
}

function outcomes({ codes, milliseconds, latest }) {
  const tags = Object.entries(codes).map(([code, count]) => el(`span.tag.${code === "answered" ? "allow" : "ask"}`, `${code} ${count}`));
  return [
    tags.length > 0 && fact("Recent opinions", el("span.row.tags", tags)),
    milliseconds !== null && fact("Median time", `${milliseconds.toLocaleString("en")} ms`),
    latest && fact("Last recorded", when(latest)),
  ];
}

export function renderHealth({ status, explanation, problems, setup, recent }) {
  if (status === "off") return howToBegin();
  return el(
    `section.card.split.${TONES[status]}`,
    { "aria-labelledby": "health-title" },
    el(
      "div.stack",
      el("h2.lamp", { id: "health-title" }, TITLES[status]),
      el("p.muted", explanation),
      status === "failing" && recent.error && el("p.notice.danger", sentence(recent.error)),
      status === "failing" && el("p.hint", "Check its URL, model and key, and try it with ", el("code", "sayso judge battery"), ". This clears when it answers again."),
      problems.map((problem) => el("p.notice.warning", sentence(problem))),
    ),
    el(
      "dl.setup",
      setup.backends.map((name, index) => fact(index ? "Stand-in" : "Judge", el("code", name))),
      fact("Clears at", el("span.row.tags", el("span", `probability ${threshold(setup.probability)},`), el("span", `margin ${threshold(setup.margin)}`))),
      fact("May clear", el("span.row.tags", setup.may_clear.length ? setup.may_clear.map((name) => el("span.tag", name)) : "nothing")),
      outcomes(recent),
    ),
  );
}
