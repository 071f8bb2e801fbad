// What the pages that list and manage things have in common.

import { coalesced, live, remove } from "./api.js";
import { openDialog } from "./dialog.js";
import { byId, el, fill, notice, sentence } from "./dom.js";
import { stringify } from "./json.js";

/** Like `fill`, but the focus passes to the new element that has the same `data-focus`. */
export function redraw(root, ...children) {
  const key = root.contains(document.activeElement) && document.activeElement.dataset.focus;
  fill(root, children);
  if (key) root.querySelector(`[data-focus="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Keeps one part of the page filled as entries of these `types` arrive. It is redrawn only when its data changes. */
export function part(id, read, render, types = ["change", "grant"]) {
  let shown;
  const refresh = coalesced(async () => {
    try {
      const data = await read();
      if (stringify(data) !== shown) redraw(byId(id), render(data));
      shown = stringify(data);
    } catch (error) {
      shown = null;
      fill(byId(id), notice("danger", sentence(error.message)));
    }
  });
  live({ ready: refresh, entry: ({ type }) => types.includes(type) && refresh() });
  refresh();
  return refresh;
}

/** From values to their labels. */
export const select = (options) =>
  el(
    "select",
    Object.entries(options).map(([value, label]) => el("option", { value }, label)),
  );

/** A button that asks before it deletes `path`. */
export function removal({ verb, what, consequence, path, then }) {
  async function submit() {
    await remove(path);
    then();
  }
  const onclick = () =>
    openDialog({
      title: `${verb} ${what}?`,
      body: el("p.muted", consequence),
      confirm: verb,
      tone: "destructive",
      submit,
    });
  const attributes = { type: "button", "aria-label": `${verb} ${what}`, "data-focus": path, onclick };
  return el("button.button.small.danger", attributes, verb);
}

export function showKey({ name, key }) {
  const secret = el("pre.code.secret", key);
  async function onclick() {
    getSelection().selectAllChildren(secret);
    try {
      await navigator.clipboard.writeText(key);
      fill(copy, "Copied");
    } catch {
      fill(copy, "Selected: copy it by hand"); // There is no clipboard without HTTPS.
    }
  }
  const copy = el("button.button.primary", { type: "button", onclick }, "Copy");
  const warning = notice("warning", "This is the only time that it is shown. Sayso keeps only its hash.");
  const { dialog } = openDialog({ title: `The key of ${name}`, body: [warning, secret] });
  dialog.querySelector(".dialog-buttons").append(copy);
  copy.focus();
}
