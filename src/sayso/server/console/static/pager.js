// Turning the pages of a list that comes newest first.

import { el } from "./dom.js";

export class Pager {
  #cursors = [];

  /** `turned` runs when another page is wanted. */
  constructor(noun, turned) {
    Object.assign(this, { noun, turned });
  }

  get isFirst() {
    return this.#cursors.length === 0;
  }

  /** The end of a query. */
  get before() {
    return this.isFirst ? "" : `&before=${this.#cursors.at(-1)}`;
  }

  rewind() {
    this.#turn([]);
  }

  /** `next` is the API's cursor for the page that is being drawn. */
  buttons(next) {
    if (this.isFirst && !next) return null;
    const button = (label, disabled, cursors) => {
      const onclick = () => this.#turn(cursors);
      const attributes = {
        type: "button",
        "aria-label": `${label} ${this.noun}`,
        "data-focus": label,
        disabled,
        onclick,
      };
      return el("button.button.small", attributes, label);
    };
    return el(
      "div.row.pager",
      button("Newer", this.isFirst, this.#cursors.slice(0, -1)),
      button("Older", !next, [...this.#cursors, next]),
    );
  }

  #turn(cursors) {
    this.#cursors = cursors;
    this.turned();
  }
}
