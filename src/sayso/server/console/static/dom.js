// Building elements. Every string becomes a text node, with whatever could hide or reorder text spelt out.

// The categories of model/text.py, and what a browser also draws as nothing or as a plain space.
const HIDDEN = /((?![ ])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/gu;
const NAMED = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function spelt(char) {
  const code = char.codePointAt(0);
  const [prefix, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return NAMED[char] ?? `\\${prefix}${code.toString(16).padStart(digits, "0")}`;
}

/** A string with its hidden characters, except those in `keep`, replaced by `spell(char)`. */
export function visible(string, keep = "", spell = spelt) {
  return string.replace(HIDDEN, (char) => (keep.includes(char) ? char : spell(char)));
}

/** The same as nodes, each escape in a box so that it cannot pass for a typed backslash. */
export function text(string, keep = "") {
  const nodes = document.createDocumentFragment();
  let plain = "";
  string.split(HIDDEN).forEach((part, index) => {
    if (index % 2 === 0 || keep.includes(part)) {
      plain += part;
      return;
    }
    const box = Object.assign(document.createElement("span"), { className: "escape", textContent: spelt(part) });
    nodes.append(plain, box);
    plain = "";
  });
  nodes.append(plain);
  return nodes;
}

/** Text that keeps its lines and tabs, for a `pre`. */
export const lines = (string) => text(string, "\n\t");

/**
 * `el("button.button.primary", { type: "button", onclick }, "Approve")`. The attributes may be left out.
 * Children are nodes, strings, numbers or arrays of them; null, undefined and false are skipped, as attributes too.
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  return fill(element, children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) nodes.append(child instanceof Node ? child : text(String(child)));
  }
  element.replaceChildren(nodes);
  return element;
}

export const byId = (id) => document.getElementById(id);

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A message of the server's, as a sentence. */
export const sentence = (words) => words.charAt(0).toUpperCase() + words.slice(1) + (/[.?!]$/.test(words) ? "" : ".");

export const emptyState = (title, ...body) => el("div.empty", el("p.empty-title", title), body);

/** `tone` is "info", "success", "warning" or "danger". */
export const notice = (tone, ...body) => el(`div.notice.${tone}`, body);

/** A passing message, which screen readers announce. */
export function toast(...body) {
  const message = el("p.toast", body);
  fill(byId("toasts"), message);
  setTimeout(() => message.remove(), 5000);
}

function relative(moment) {
  const seconds = (new Date(moment) - Date.now()) / 1000;
  const size = Math.abs(seconds);
  if (size < 60) return seconds > 5 ? "in under a minute" : "just now";
  const [unit, length] = size < 3570 ? ["min", 60] : size < 172_800 ? ["h", 3600] : ["days", 86_400];
  const amount = `${Math.round(size / length).toLocaleString("en")} ${unit}`;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}

/** "5 min ago" or "in 2 h", kept up to date. Takes an ISO time or Unix seconds. */
export function when(moment) {
  const date = new Date(typeof moment === "string" ? moment : moment * 1000);
  return el("time.relative", { datetime: date.toISOString(), title: date.toLocaleString() }, relative(date));
}

setInterval(() => {
  for (const time of document.querySelectorAll("time.relative")) time.textContent = relative(time.dateTime);
}, 15_000);
