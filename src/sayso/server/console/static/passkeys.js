// Making and using passkeys. The server speaks base64url, and the browser bytes.

import { get, post } from "./api.js";
import { openDialog } from "./dialog.js";
import { el, toast } from "./dom.js";
import { me, nameOf } from "./me.js";

const bytes = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (char) => char.charCodeAt(0));
const base64url = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
const withBytes = (descriptors = []) => descriptors.map((descriptor) => ({ ...descriptor, id: bytes(descriptor.id) }));

const FAILURES = {
  NotAllowedError: "no passkey was used: the prompt was dismissed, or timed out",
  InvalidStateError: "this device already holds one of your passkeys",
  SecurityError:
    "passkeys work only at the server's own host name, over HTTPS or on localhost, and not at an IP address",
};

async function ceremony(method, publicKey, fields) {
  if (!window.PublicKeyCredential)
    throw new Error("this browser offers no passkeys here; they need HTTPS or localhost");
  let credential;
  try {
    credential = await navigator.credentials[method]({
      publicKey: { ...publicKey, challenge: bytes(publicKey.challenge) },
    });
  } catch (error) {
    throw new Error(FAILURES[error.name] ?? error.message, { cause: error });
  }
  const { id, rawId, type, response } = credential;
  const given = fields
    .filter((field) => response[field]?.byteLength)
    .map((field) => [field, base64url(response[field])]);
  const transports = response.getTransports?.();
  return { id, rawId: base64url(rawId), type, response: { ...Object.fromEntries(given), transports } };
}

export const isMine = (passkey) => nameOf(passkey.person) === me.name;

export const hasPasskey = async () => (await get("/v1/passkeys")).passkeys.some(isMine);

/** A signature on the request as it was shown. */
export const sign = ({ id, digest }) => answerChallenge(`/v1/requests/${id}/challenge`, { digest });

/** Gets a challenge from `path`, and has a passkey sign it. */
export async function answerChallenge(path, body) {
  const { options } = await post(path, body);
  const publicKey = { ...options, allowCredentials: withBytes(options.allowCredentials) };
  return ceremony("get", publicKey, ["clientDataJSON", "authenticatorData", "signature", "userHandle"]);
}

/** Asks for a name, and makes a passkey. `why` opens the dialog, and `done` runs once it is kept. */
export function enrolDialog(why, done) {
  const label = el("input", { required: true, maxlength: 64, placeholder: "Work laptop", autocomplete: "off" });
  openDialog({
    title: "Add a passkey",
    body: [el("p.muted", why), el("label.field", "Name", label)],
    confirm: "Create passkey",
    async submit() {
      const { options } = await post("/v1/passkeys/options");
      const user = { ...options.user, id: bytes(options.user.id) };
      const publicKey = { ...options, user, excludeCredentials: withBytes(options.excludeCredentials) };
      const credential = await ceremony("create", publicKey, ["clientDataJSON", "attestationObject"]);
      await post("/v1/passkeys", { credential, label: label.value.trim() });
      toast("Passkey added");
      done?.();
    },
  });
}
