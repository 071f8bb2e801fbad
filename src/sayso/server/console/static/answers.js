// The dialogs that answer a request. Each is about the version that was shown when it opened.
// `send(verb, body)` posts the answer, and throws if it is refused.

import { get } from "./api.js";
import { commandOf, headline } from "./decision.js";
import { openDialog } from "./dialog.js";
import { renderDiff } from "./diff.js";
import { el, fill, lines, notice, sentence, visible } from "./dom.js";
import { editable, parse } from "./json.js";

const subject = (request) => el("p.subject.mono", headline(request.action).slice(0, 300));
const confirmHint = (what) => el("p.hint.keys-only", el("kbd", "Ctrl+Enter"), ` ${what}`);

function choice(group, value, checked, title, meaning) {
  const input = el("input", { type: "radio", name: group, value, checked, required: true });
  return el("label.choice", input, el("span", el("strong", title), el("span.hint", meaning)));
}

function checkJson(source) {
  try {
    return parse(source);
  } catch (error) {
    throw new Error(`this is not JSON: ${error.message}`, { cause: error });
  }
}

export function editDialog(request, send) {
  const { action, digest, contract } = request;
  const command = commandOf(action);
  // A text field hides some characters and rewrites others, so a command that has any is edited as JSON.
  const asCommand = action.form === "shell" && visible(command, "\n\t") === command;
  const derived = contract.derived ?? [];
  const given = Object.fromEntries(Object.entries(action.args).filter(([name]) => !derived.includes(name)));
  const before = asCommand ? command : editable(given);
  const rows = Math.min(Math.max(before.split("\n").length + 1, 3), 14);
  const field = el("textarea.mono", { rows, spellcheck: "false", autocapitalize: "off", autocorrect: "off", oninput });
  field.value = before;
  const changes = el("div");

  function check() {
    if (asCommand && !field.value.trim()) throw new Error("the command is empty; to refuse the request, reject it");
    if (asCommand) return;
    checkJson(field.value);
    if (!field.value.trimStart().startsWith("{")) throw new Error("the arguments must be a JSON object");
  }

  function oninput() {
    const same = field.value === before;
    fill(changes, same ? el("p.code.muted", "No changes yet") : renderDiff(before, field.value));
    let fault = null;
    try {
      check();
    } catch (error) {
      fault = error.message;
    }
    complain(fault);
    field.setAttribute("aria-invalid", fault !== null);
    button.disabled = same || fault !== null;
  }

  const { dialog, button, complain } = openDialog({
    title: asCommand ? "Edit the command" : `Edit the arguments of ${action.name}`,
    body: [
      el("p.muted", "Saving approves nothing. The new version is decided afresh, and comes back to you."),
      el("label.field", asCommand ? "Command" : "Arguments, as JSON", field),
      derived.length > 0 && el("p.hint", `The tool works out ${derived.join(", ")} by itself.`),
      el("div.field", "Changes", changes),
      confirmHint("saves"),
    ],
    confirm: "Save",
    // The arguments go as they were typed, so that no number is rewritten and a doubled key is refused.
    submit: () =>
      send("edit", asCommand ? { digest, command: field.value } : `{"digest":"${digest}","args":${field.value}}`),
  });
  dialog.classList.add("wide");
  oninput();
}

export function rejectDialog(request, send) {
  const reason = el("input", { maxlength: 10_000, autocomplete: "off", placeholder: "Say what to do instead" });
  openDialog({
    title: "Reject this request",
    body: [
      subject(request),
      el("label.field", "Reason (optional)", reason),
      el("p.hint", "The agent is given the reason. Nothing runs."),
    ],
    confirm: "Reject",
    tone: "destructive",
    submit: () => send("reject", { reason: reason.value.trim() || null }),
  });
}

/** `approve(always)` approves, and keeps the entries. */
export function alwaysDialog(request, approve) {
  const { session } = request.action;
  const entries = el("div.stack", { "aria-live": "polite" });
  const choices = el(
    "fieldset.choices",
    { onchange: propose },
    el("legend.sr-only", "For how long"),
    session != null && choice("always", "session", true, "For this agent session", `Only in ${session.slice(0, 80)}`),
    choice("always", "forever", session == null, "For good", "For every agent, until it is revoked in Settings"),
  );
  const chosen = () => choices.querySelector(":checked").value;

  async function propose() {
    const always = chosen();
    button.disabled = true;
    fill(entries, el("p.muted", "Working out the narrowest entries…"));
    const { grants, message } = await get(`/v1/requests/${request.id}/grants?always=${always}`).catch((error) => error);
    if (always !== chosen()) return;
    if (!grants) return void fill(entries, notice("warning", el("strong", "Nothing can be kept. "), sentence(message)));
    const toml = el("pre.code", lines(grants.map((grant) => grant.toml).join("\n\n")));
    fill(
      entries,
      el("p", "This is added to the policy, and what it matches passes without asking:"),
      toml,
      confirmHint("confirms"),
    );
    button.disabled = false;
  }

  const { button } = openDialog({
    title: "Always allow",
    body: [subject(request), choices, entries],
    confirm: "Approve and always allow",
    submit: () => approve(chosen()),
  });
  propose();
}

export function resolveDialog(request, send) {
  const result = el("textarea.mono", { rows: 2, spellcheck: "false" });
  const resultField = el("label.field", { hidden: true }, "Result, as JSON (optional)", result);
  const ran = () => choices.querySelector(":checked").value === "yes";
  const choices = el(
    "fieldset.choices",
    { onchange: () => (resultField.hidden = !ran()) },
    el("legend.sr-only", "Did it have its effect?"),
    choice("ran", "yes", false, "It ran", "It is never run again, and retries get the result"),
    choice("ran", "no", false, "It did not run", "The agent may run it once more"),
  );
  openDialog({
    title: "Did it have its effect?",
    body: [subject(request), choices, resultField],
    confirm: "Resolve",
    submit: () =>
      send("resolve", { ran: ran(), result: ran() && result.value.trim() ? checkJson(result.value) : null }),
  });
}
