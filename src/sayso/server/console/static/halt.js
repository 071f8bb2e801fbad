// Halting the tenant, and lifting a halt.

import { post } from "./api.js";
import { openDialog } from "./dialog.js";
import { el, sentence, toast, when } from "./dom.js";
import { answerChallenge, hasPasskey } from "./passkeys.js";
import { refreshTenant } from "./tenant.js";

/** Fills in once it is known that the person has none. */
function passkeyWarning() {
  const warning = el("p.notice.warning");
  const others = "You have no passkey. Someone who has one can lift a halt. If nobody has, the owner runs ";
  hasPasskey().then(
    (has) => has || warning.append(others, el("code", "sayso halt --lift"), " on the server's machine."),
    () => {}, // Confirming will report the same trouble.
  );
  return warning;
}

export function haltDialog() {
  const reason = el("input", { required: true, maxlength: 200, autocomplete: "off" });
  openDialog({
    title: "Halt the tenant?",
    body: [
      el(
        "p.muted",
        "No agent gets a permit and no work moves, until a person lifts the halt with a passkey. What is already running is not stopped.",
      ),
      passkeyWarning(),
      el("label.field", "Reason, which everyone will see", reason),
    ],
    confirm: "Halt",
    tone: "destructive",
    async submit() {
      await post("/v1/tenant/halt", { reason: reason.value.trim() });
      refreshTenant();
      scrollTo(0, 0);
    },
  });
}

function liftDialog(cause) {
  openDialog({
    title: "Lift the halt?",
    body: [
      el(
        "p.muted",
        "Agents get permits again, and the ledger records that you lifted it. Be sure that the cause is dealt with:",
      ),
      el("p.code", cause),
      passkeyWarning(),
    ],
    confirm: "Lift with a passkey",
    async submit() {
      await post("/v1/tenant/lift", { passkey: await answerChallenge("/v1/tenant/challenge") });
      toast("The halt is lifted");
      refreshTenant();
    },
  });
}

export const haltBanner = ({ since, cause }) => [
  el(
    "div",
    el("p", el("strong", "Halted ", when(since), "."), " No permit is given and no work moves."),
    el("p", sentence(cause)),
  ),
  el("button.button.small", { type: "button", onclick: () => liftDialog(cause) }, "Lift the halt"),
];
