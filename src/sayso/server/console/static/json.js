// JSON that keeps numbers as they were written. JavaScript would round 9007199254740993 and turn 1.0 into 1.

import { visible } from "./dom.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
// Random, so that no payload can hold it.
const MARK = `number-${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

class Written {
  constructor(source) {
    this.source = source;
  }
  valueOf() {
    return Number(this.source);
  }
  toString() {
    return this.source;
  }
  toJSON() {
    return MARK + this.source;
  }
}

/** Throws the browser's own SyntaxError. */
export function parse(source) {
  const plain = JSON.parse(source);
  const survives = (token) => token.startsWith('"') || String(Number(token)) === token;
  const marked = source.replace(TOKEN, (token) => (survives(token) ? token : `"${MARK}${token}"`));
  if (marked.length === source.length) return plain;
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? new Written(value.slice(MARK.length)) : value,
  );
}

export const stringify = (value, indent) => JSON.stringify(value, null, indent).replace(MARKED, "$1");

/** Indented, with hidden characters as JSON's own escapes, so that a text field neither hides nor alters them. */
export function editable(value) {
  const unit = (half) => `\\u${half.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return visible(stringify(value, 2), "\n", (char) => char.split("").map(unit).join(""));
}
