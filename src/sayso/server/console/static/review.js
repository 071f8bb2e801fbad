// One request on the screen, kept up to date, with the ways to answer it. Nothing is approved that was not seen:
// a request that has just appeared is inert for a moment, and one that has changed waits to be read again.

import { alwaysDialog, editDialog, rejectDialog, resolveDialog } from "./answers.js";
import { coalesced, get, live, post } from "./api.js";
import { headline } from "./decision.js";
import { el, fill, notice, sentence, toast } from "./dom.js";
import { stringify } from "./json.js";
import { me } from "./me.js";
import { enrolDialog, hasPasskey, sign } from "./passkeys.js";
import { renderRequest } from "./request-view.js";
import { learn } from "./waiting.js";

// Longer than a double click, or a key that was already on its way down.
const INERT_MS = 600;
const CHANGED = "this request changed while it was open, so nothing was done; read it again";

const isNamed = ({ approvers }) => !approvers?.length || approvers.includes(me.name);
const wantsPasskey = (request) => request.needs.some((need) => need.passkey && isNamed(need));

/** Why this person's approval would count for nothing, if so. */
function obstacle(request) {
  if (request.requester === me.identity)
    return "You made this request, and nobody approves their own. Someone else has to.";
  const mine = request.approvals.find(({ by }) => by === me.identity);
  if (mine && (mine.passkey || !wantsPasskey(request))) return "You have approved this. It waits for someone else.";
  if (request.needs.length && !request.needs.some(isNamed)) return "A rule names other people to approve this.";
  return null;
}

function outcomeInWords(verb, { state }) {
  if (verb === "edit") return state === "denied" ? "Saved, but the policy denies the new version" : "Saved";
  if (verb === "approve") return state === "pending" ? "Your approval is counted; more are needed" : "Approved";
  return verb === "resolve" ? "Resolved" : `${state[0].toUpperCase()}${state.slice(1)}`;
}

export class Review {
  request = null;
  #root;
  #onAnswered;
  #seenDigest;
  #inertTimer = null;
  #busy = false;
  #problem = el("p.notice.danger", { role: "alert" });
  #approveButton = null;

  /** `onAnswered(request, verb)` hears of this person's own answers. */
  constructor(root, onAnswered = () => {}) {
    this.#root = root;
    this.#onAnswered = onAnswered;
    live({ ready: this.#refresh, entry: ({ request }) => request === this.request?.id && this.#refresh() });
    document.addEventListener("visibilitychange", () => this.#holdBack());
  }

  shortcuts = [
    { key: "a", does: "Approve", run: () => this.#offers().approve?.() },
    { key: "w", does: "Always allow", run: () => this.#offers().always?.() },
    { key: "e", does: "Edit", run: () => this.#offers().edit?.() },
    { key: "r", does: "Reject, or resolve an unknown outcome", run: () => this.#offers().refuse?.() },
    { key: "v", does: "Say that you have viewed a change", run: () => this.#offers().viewed?.() },
  ];

  /** Puts a request before the person, or none. */
  show(request) {
    this.request = request;
    this.#seenDigest = request?.digest;
    fill(this.#problem);
    this.#render();
    this.#holdBack();
    this.#refresh(); // A list's copy may be behind.
  }

  /** Takes in a newer state of the request that is shown. */
  update(request) {
    if (request.id !== this.request?.id || stringify(request) === stringify(this.request)) return;
    this.request = request;
    this.#render();
  }

  #refresh = coalesced(async () => {
    // If this fails, the page says that it is offline, and reads again once it is not.
    if (this.request)
      await get(`/v1/requests/${this.request.id}`).then(
        (fresh) => this.update(fresh),
        () => {},
      );
  });

  #holdBack() {
    clearTimeout(this.#inertTimer);
    this.#inertTimer = setTimeout(() => {
      this.#inertTimer = null;
      this.#markReadiness();
    }, INERT_MS);
    this.#markReadiness();
  }

  get #isReady() {
    return this.#inertTimer === null && !this.#busy;
  }

  #markReadiness() {
    this.#approveButton?.setAttribute("aria-disabled", !this.#isReady);
  }

  /** What can be done now. Buttons and keys both come from this. */
  #offers() {
    const { request } = this;
    if (!request || !this.#root.offsetParent) return {};
    const send = (verb, body) => this.#send(request, verb, body);
    const isOwn = request.requester === me.identity;
    const reject = () => rejectDialog(request, send);
    if (request.state === "unknown") return isOwn ? {} : { refuse: () => resolveDialog(request, send) };
    if (request.state === "approved") return { refuse: reject };
    if (request.state !== "pending") return {};
    if (request.digest !== this.#seenDigest) return { viewed: () => this.show(request), refuse: reject };
    const edit = isOwn || request.action.form === "envelope" ? null : () => editDialog(request, send);
    if (obstacle(request)) return { edit, refuse: reject };
    const always = () => this.#reachedEnd() && alwaysDialog(request, (scope) => this.#approve(request, scope));
    return { approve: () => this.#approveShown(), always, edit, refuse: reject };
  }

  #render() {
    const { request } = this;
    if (!request) return void fill(this.#root);
    const focused = this.#root.contains(document.activeElement);
    const article = el("article.card.review", { "data-id": request.id, tabindex: -1 });
    fill(this.#root, article);
    fill(article, el("div.review-body", renderRequest(request)), this.#bar());
    this.#markReadiness();
    if (focused) article.focus({ preventScroll: true });
  }

  #bar() {
    const { request } = this;
    const { approve, always, edit, refuse, viewed } = this.#offers();
    const button = (look, label, key, onclick) =>
      onclick &&
      el(
        `button.button${look}`,
        { type: "button", "aria-keyshortcuts": key, onclick },
        label,
        el("kbd", { "aria-hidden": "true" }, key),
      );
    const refusal = { unknown: [".primary", "Resolve"], approved: [".danger", "Take back"] }[request.state] ?? [
      ".danger",
      "Reject",
    ];
    this.#approveButton = button(
      ".primary.approve",
      wantsPasskey(request) ? "Approve with passkey" : "Approve",
      "a",
      approve,
    );
    const buttons = [
      button(".primary", "I have read the new version", "v", viewed),
      this.#approveButton,
      button("", "Edit", "e", edit),
      button(...refusal, "r", refuse),
      button(".quiet.always", "Always allow", "w", always),
    ].filter(Boolean);
    const ownDoubt =
      request.state === "unknown" && !refuse && "You made this request, so someone else has to resolve it.";
    const why = request.state === "pending" ? obstacle(request) : ownDoubt;
    const changed =
      viewed &&
      el(
        "p.notice.warning",
        { role: "alert" },
        "This request changed while it was open. Read it again before you approve.",
      );
    const row = buttons.length > 0 && el("div.row.answers", buttons);
    return el("div.review-bar", changed || (why && notice("info", why)), this.#problem, row);
  }

  /** An action that runs on below the screen is first scrolled to its end. */
  #reachedEnd() {
    const end = this.#root.querySelector(".asked").getBoundingClientRect().bottom;
    const unseen = end - this.#root.querySelector(".review-bar").getBoundingClientRect().top;
    if (unseen <= 0) return true;
    scrollBy(0, unseen + 24);
    toast("This is the end of a long action. Approve again once you have read it.");
    this.#holdBack();
    return false;
  }

  async #approveShown() {
    const { request } = this;
    if (!this.#isReady || !this.#reachedEnd()) return;
    this.#busy = true;
    this.#markReadiness();
    fill(this.#problem);
    try {
      if (!wantsPasskey(request) || (await hasPasskey())) await this.#approve(request);
      else
        enrolDialog("A rule wants this approval signed with a passkey, and you have none yet. Add one, then approve.");
    } catch (error) {
      if (this.request?.id !== request.id) toast(`Request ${request.id} was not approved: ${error.message}`);
      else if (this.request.digest === this.#seenDigest) fill(this.#problem, sentence(error.message));
    } finally {
      this.#busy = false;
      this.#markReadiness();
    }
  }

  async #approve(request, always) {
    const passkey = wantsPasskey(request)
      ? await sign(request).catch((error) => this.#refused(request, error))
      : undefined;
    await this.#send(request, "approve", { digest: request.digest, always, passkey });
  }

  async #send(request, verb, body) {
    const answered = await post(`/v1/requests/${request.id}/${verb}`, body).catch((error) =>
      this.#refused(request, error),
    );
    const what = headline(answered.action).replace(/^(.{40}).+/su, "$1…");
    toast(`${outcomeInWords(verb, answered)}: `, el("code", what));
    if (this.request?.id === request.id) {
      // Only one's own edit counts as having seen a new version.
      if (verb === "edit") this.show(answered);
      else this.update(answered);
      this.#onAnswered(answered, verb);
    }
    learn(answered);
  }

  #refused(request, error) {
    if (error.request) this.update(error.request);
    const hasChanged = error.code === "stale" && error.request?.digest !== request.digest;
    throw hasChanged ? new Error(CHANGED, { cause: error }) : error;
  }
}
