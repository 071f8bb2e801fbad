// What changed between two texts, word by word.

import { el, lines, plural } from "./dom.js";

// Beyond this many comparisons, the whole of the middle is shown as replaced.
const MOST_CELLS = 2_000_000;
const CONTEXT_LINES = 3;

const words = (text) => text.match(/[\p{L}\p{N}_]+|[^]/gu) ?? [];

/** [kind, word] pairs by longest common subsequence. A kind is "same", "del" or "ins". */
function align(old, fresh) {
  const width = fresh.length + 1;
  if (old.length * width > MOST_CELLS)
    return [
      ["del", old.join("")],
      ["ins", fresh.join("")],
    ];
  const common = new Uint32Array((old.length + 1) * width);
  for (let row = old.length - 1; row >= 0; row--) {
    for (let column = fresh.length - 1; column >= 0; column--) {
      const at = row * width + column;
      common[at] =
        old[row] === fresh[column] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const steps = [];
  for (let row = 0, column = 0; row < old.length || column < fresh.length;) {
    const at = row * width + column;
    if (old[row] === fresh[column]) {
      steps.push(["same", old[row++]]);
      column++;
    } else if (row < old.length && (column === fresh.length || common[at + width] >= common[at + 1])) {
      steps.push(["del", old[row++]]);
    } else {
      steps.push(["ins", fresh[column++]]);
    }
  }
  return steps;
}

function runs(before, after) {
  const [old, fresh] = [words(before), words(after)];
  const shorter = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === fresh[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const middle = align(old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail));
  const steps = [["same", old.slice(0, head).join("")], ...middle, ["same", old.slice(old.length - tail).join("")]];
  const joined = [];
  for (const [kind, text] of steps) {
    if (joined.at(-1)?.[0] === kind) joined.at(-1)[1] += text;
    else if (text) joined.push([kind, text]);
  }
  return joined;
}

function unchanged(text) {
  const all = text.split("\n");
  const skipped = all.length - 2 * CONTEXT_LINES;
  if (skipped < 3) return lines(text);
  const [start, end] = [all.slice(0, CONTEXT_LINES), all.slice(-CONTEXT_LINES)].map((some) => lines(some.join("\n")));
  return [start, el("span.skipped", plural(skipped, "unchanged line")), end];
}

export function renderDiff(before, after) {
  const parts = runs(before, after).map(([kind, text]) => (kind === "same" ? unchanged(text) : el(kind, lines(text))));
  return el("pre.code.diff", parts);
}
