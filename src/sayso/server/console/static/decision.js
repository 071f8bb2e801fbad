// An action and the decision on it. A decision is { verdict, score, reasons, effects, rulings }, as the API gives it.

import { el, lines, plural } from "./dom.js";
import { stringify } from "./json.js";

const STRICTNESS = { allow: 0, ask: 1, deny: 2 };
const VERDICTS = Object.keys(STRICTNESS);
const FORCED = { DENY_RULE: "denies", ASK_RULE: "asks", NO_AUTHORITY: "asks", JUDGE_APPROVE: "clears" };
const UNDOING = {
  irreversible: ["deny", "cannot be undone"],
  unknown: ["ask", "may not be undoable"],
  recoverable: ["plain", "recoverable"],
  reversible: ["plain", "reversible"],
};
const MOST_EFFECTS = 12;

export const verdictBadge = (verdict) => el(`span.badge.${verdict}`, verdict);

export const commandOf = ({ args }) => (typeof args?.command === "string" ? args.command : null);

/** An action in one line. */
export function headline(action) {
  const command = commandOf(action);
  if (action.form === "shell") return command;
  if (action.form === "envelope") {
    const { amount, currency, destination } = action.args;
    return [action.name, amount, currency, destination].filter(Boolean).join(" ");
  }
  return `${action.name} ${command ?? stringify(action.args ?? {})}`;
}

/** What an effect does, in words. */
export function describe({ detail, operation, target }) {
  const verb = { "file.read": "reads", "file.list": "looks at" }[operation] ?? operation;
  return detail || (target ? `${verb} ${target}` : verb);
}

/** [effect, ruling] pairs. Effects with the same words and verdict are told once. */
export function gravestFirst({ effects, rulings }) {
  const pairs = effects.map((effect, index) => [effect, rulings[index]]);
  pairs.sort(([, one], [, other]) => STRICTNESS[other.verdict] - STRICTNESS[one.verdict] || other.score - one.score);
  const distinct = new Map();
  for (const [effect, ruling] of pairs) {
    const key = `${ruling.verdict} ${effect.operation} ${effect.target} ${describe(effect)}`;
    if (!distinct.has(key)) distinct.set(key, [effect, ruling]);
  }
  return [...distinct.values()];
}

/** A command, with the cause of each objection marked. Spans count code points, and may overlap. */
export function markedCommand(command, decision) {
  const chars = Array.from(command);
  const levels = new Uint8Array(chars.length);
  for (const verdict of ["ask", "deny"]) {
    decision?.effects.forEach(({ span }, index) => {
      if (span && decision.rulings[index].verdict === verdict) levels.fill(STRICTNESS[verdict], ...span);
    });
  }
  const parts = [];
  for (let start = 0, end = 1; start < chars.length; end++) {
    if (levels[end] === levels[start]) continue;
    const part = lines(chars.slice(start, end).join(""));
    parts.push(levels[start] ? el(`mark.${VERDICTS[levels[start]]}`, part) : part);
    start = end;
  }
  return parts;
}

function payload(string, decision) {
  const block = el("pre.code.payload", markedCommand(string, decision));
  // After a backslash, a space at the end of a line changes what the next line means.
  const trailing = /\\[ \t]+$/m.test(string) && "A backslash is followed by blank space, so it joins no lines.";
  const count = string.split("\n").length;
  const size =
    (count > 12 || string.length > 1000) && `${plural(count, "line")}, ${plural([...string].length, "character")}`;
  return [size && el("p.hint", size), block, trailing && el("p.hint", trailing)];
}

/** An envelope has labels and no content. Its findings are the rules that insist on a person, or deny it. */
function renderEnvelope({ name, args }, decision) {
  const labels = {
    Amount: args.amount && `${args.amount} ${args.currency}`,
    Destination: args.destination ?? "(not given)",
    "Also reaches": args.participants,
    "Data classes": args.data_classes ?? "(not given)",
    Subject: args.subject,
    "Scopes requested": args.requested_scopes,
    "Scopes claimed": args.granted_scopes,
    Artifact: args.artifact,
    "Provider revision": args.provider_revision,
    Provenance: args.provenance ?? "client_asserted",
    "Effect id": args.effect_id,
    "Content digest": args.request_digest,
  };
  const row = (title, items) => el("div", el("dt.muted", title), el("dd", items));
  const findings = (decision?.reasons ?? [])
    .filter(({ code }) => code === "ASK_RULE" || code === "DENY_RULE")
    .map(({ code, rule, message }) =>
      el("p.finding", el(`span.tag.${code === "DENY_RULE" ? "deny" : "ask"}`, rule), " ", message),
    );
  const rows = Object.entries(labels)
    .filter(([, value]) => value)
    .map(([title, value]) => row(title, [value].flat().map((item) => el("pre.code.payload", lines(item)))));
  const title = el("p.tool-name", el("span.hint", "Envelope"), " ", el("code", name), " ", el("span.tag", args.kind ?? "send"));
  return el("div.action.call", title, el("dl.arguments", findings.length > 0 && row("Findings", findings), rows));
}

/** The whole action. Without a `decision`, nothing is marked. */
export function renderAction(action, decision) {
  if (action.form === "shell") return el("div.action", payload(commandOf(action), decision));
  if (action.form === "envelope") return renderEnvelope(action, decision);
  // Text is shown as it is, and any other value as JSON. The label keeps "1" from passing for 1.
  const rows = Object.entries(action.args ?? {}).map(([name, value]) => {
    const isText = typeof value === "string";
    const shown = payload(isText ? value : stringify(value, 2), isText && name === "command" ? decision : null);
    return el("div", el("dt", el("code", name), " ", el("span.hint", isText ? "text" : "JSON")), el("dd", shown));
  });
  const args = rows.length ? el("dl.arguments", rows) : el("p.hint", "No arguments");
  return el("div.action.call", el("p.tool-name", el("span.hint", "Tool"), " ", el("code", action.name)), args);
}

function effectRow([effect, ruling]) {
  const [tone, undoing] = UNDOING[effect.reversibility];
  const words = describe(effect);
  const facts = [
    effect.kind !== "read" && el(`span.tag.${tone}`, undoing),
    effect.sensitivity === "high" && el("span.tag.deny", "secret"),
    effect.trust === "untrusted" && el("span.tag.ask", "untrusted destination"),
    effect.tags?.includes("bound") && el("span.tag", "bound destination"),
    effect.tags?.includes("self-declared") &&
      el("span.tag.ask", { title: "Its caller says what it does, and Sayso cannot check that" }, "self-declared"),
    effect.amount != null && el("span.tag", `${effect.amount} ${effect.currency ?? ""}`),
    el("span.tag", effect.scope === "unknown" ? "place unknown" : effect.scope),
    el("code.hint", effect.operation),
    effect.target && !words.includes(effect.target) && el("code.hint", effect.target),
  ];
  return el("li", verdictBadge(ruling.verdict), el("div", el("p", words), el("p.facts", facts)));
}

function judgesObjection({ reasons }) {
  const said = reasons.find(({ code }) => code === "JUDGE_DENY");
  return said && el("p", el("span.tag.deny", "judge"), ` ${said.message}. A person can still approve it.`);
}

/** The effects, gravest first. Those that are allowed fold away behind any that are not. */
export function renderEffects(decision) {
  const pairs = gravestFirst(decision);
  if (!pairs.length) return el("p.muted", "It has no effect.");
  const objections = pairs.filter(([, ruling]) => ruling.verdict !== "allow").length;
  const open = objections || MOST_EFFECTS;
  const list = (some) => el("ul.effects", some.map(effectRow));
  const rest = pairs.slice(open);
  const folded =
    rest.length > 0 && el("details", el("summary", `${plural(rest.length, "more effect")}, allowed`), list(rest));
  return el("div", list(pairs.slice(0, open)), folded, judgesObjection(decision));
}

const signed = (weight) => (weight > 0 ? `+${weight}` : weight < 0 ? `−${-weight}` : "0");

/** The score as the sum of its named rules. */
export function renderScore({ score, verdict, reasons }) {
  const sum = reasons.reduce((total, { weight }) => total + weight, 0);
  const rows = reasons.map(({ rule, code, weight, message }) =>
    el(
      "li",
      el("span.weight", signed(weight)),
      el(
        "div",
        el("p", el("code", rule), " ", FORCED[code] && el("span.tag", FORCED[code])),
        message !== rule && el("p.muted", message),
      ),
    ),
  );
  const meter = el(`span.meter.${verdict}`, el("span"));
  meter.firstChild.style.width = `${score}%`;
  const clamped = sum !== score && el("p.hint", `The rules add up to ${sum}, which is clamped to ${score}.`);
  const total = el("li.total", el("span.weight", `= ${score}`), el("div", el("p.gauge", meter, "of 100"), clamped));
  return el("ul.score", rows.length ? rows : el("li", el("span.weight", "0"), el("p.muted", "No rule fired.")), total);
}
