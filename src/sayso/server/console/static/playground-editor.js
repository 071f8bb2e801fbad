// The policy editor: a plain textarea over a copy of its text, which has the colours, line numbers and mistakes.

import { byId, el, fill, sentence } from "./dom.js";

const TOKEN = /("(?:\\.|[^"\\])*"|'[^']*'|#.*|^\s*\[\[?[\w."*-]+\]\]?)/;
const TONES = { '"': "string", "'": "string", "#": "comment" };
const THRESHOLD = /^([ \t]*["']?threshold["']?[ \t]*=[ \t]*)[^\s#]*/m;

const area = byId("policy");
const mirror = byId("mirror");
let mistake = null;

function coloured(line) {
  const row = el("div.line");
  // As typed, with no escapes, since each character has to lie under the textarea's own.
  line.split(TOKEN).forEach((part, n) => {
    row.append(n % 2 ? Object.assign(el(`span.${TONES[part[0]] ?? "header"}`), { textContent: part }) : part);
  });
  return row;
}

function paint() {
  fill(mirror, area.value.split("\n").map(coloured));
  const line = mistake?.line && mirror.children[mistake.line - 1];
  if (!line) return;
  line.classList.add("faulty");
  line.append(el("span.remark", sentence(mistake.message)));
}

export const policyText = () => area.value;

export function setPolicyText(text) {
  area.value = text;
  paint();
}

export function onEdit(listener) {
  area.addEventListener("input", () => {
    paint();
    listener();
  });
}

/** `found` is { line, message }, or null. */
export function showMistake(found) {
  mistake = found;
  area.setAttribute("aria-invalid", found !== null);
  const place = found?.line ? `Line ${found.line}: ` : "";
  fill(byId("mistake"), found && `${place}${sentence(found.message)} The scores are those of the last policy that worked.`);
  paint();
}

/** A policy's text with another threshold, and nothing else changed. */
export function withThreshold(text, threshold) {
  if (text.trimStart().startsWith("{")) {
    try {
      return JSON.stringify({ ...JSON.parse(text), threshold }, null, 2);
    } catch {
      return text;
    }
  }
  const firstTable = text.search(/^[ \t]*\[/m);
  if (THRESHOLD.test(firstTable < 0 ? text : text.slice(0, firstTable))) return text.replace(THRESHOLD, (_, key) => key + threshold);
  return `threshold = ${threshold}\n${text}`;
}
