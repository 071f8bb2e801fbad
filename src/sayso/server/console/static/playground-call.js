// One call of the playground, as a line of the log or a card in the practice queue.

import { headline, renderAction, renderEffects, renderScore, verdictBadge } from "./decision.js";
import { el, fill } from "./dom.js";

const actionOf = ({ command, tool, args }) =>
  tool == null ? { form: "shell", name: "shell", args: { command } } : { form: "tool", name: tool, args };

const signed = (weight) => (weight > 0 ? ` +${weight}` : weight < 0 ? ` −${-weight}` : "");

/** `onAnswer(view)` and `onRemove(view)` tell of what the person did. An answer goes no further than this page. */
export class CallView {
  decision = null;
  answer = null;
  #drawn;
  #summary = el("summary");
  #body = el("div.detail.stack");
  #footer = el("div.answers");

  constructor(call, { onAnswer, onRemove }) {
    Object.assign(this, { call, onAnswer, onRemove });
    this.element = el("li", el("details", this.#summary, this.#body), this.#footer);
  }

  get name() {
    return this.call.title ?? headline(actionOf(this.call));
  }

  get isHeld() {
    return this.decision.verdict === "ask" && this.answer === null;
  }

  draw() {
    const { decision, call } = this;
    if (decision.verdict !== "ask") this.answer = null;
    const state = JSON.stringify([this.answer, decision.verdict, decision.reasons, decision.effects, decision.rulings]);
    if (state === this.#drawn) return;
    this.#drawn = state;
    const action = actionOf(call);
    const answered = this.answer && el(`span.badge.${this.answer === "approved" ? "info" : "deny"}`, this.answer);
    fill(
      this.#summary,
      el(`span.points.${decision.verdict}`, el("span.sr-only", "Score "), decision.score),
      el("span.subject", this.isHeld && call.title && el("span.call-title", call.title), el("code", headline(action))),
      call.tag && el("span.tag.info", { title: "A model wrote this call" }, call.tag),
      !this.isHeld && (answered || verdictBadge(decision.verdict)),
    );
    fill(
      this.#body,
      renderAction(action, decision),
      call.declaration && el("p.hint", "This tool declares its own effect, as a guarded Python function does."),
      renderEffects(decision),
      renderScore(decision),
      el("div.row", this.answer && this.#button("Ask me again", () => this.#give(null)), this.#button("Remove", () => this.onRemove(this))),
    );
    fill(
      this.#footer,
      this.isHeld && [
        el("p.fired", decision.reasons.map(({ rule, weight }) => el("span.tag", rule + signed(weight)))),
        el("div.row", this.#button("Approve", () => this.#give("approved")), this.#button("Reject", () => this.#give("rejected"))),
      ],
    );
  }

  #button(label, onclick) {
    return el("button.button.small", { type: "button", onclick }, label, el("span.sr-only", `: ${this.name}`));
  }

  #give(answer) {
    this.answer = answer;
    this.onAnswer(this);
  }
}
