// Trades a one-time link or a key for a session.

import { post } from "./api.js";
import { byId, fill, sentence } from "./dom.js";

/** Only a page of this server, however `next` is spelt. */
function destination() {
  try {
    const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
    return next.origin === location.origin && next.protocol === location.protocol ? next.href : "/";
  } catch {
    return "/";
  }
}

async function signIn(credential) {
  fill(byId("problem"));
  fill(byId("progress"), "Signing in…");
  try {
    await post("/v1/session", credential);
    location.replace(destination());
  } catch (error) {
    fill(byId("progress"));
    fill(byId("problem"), sentence(error.message));
  }
}

function useLink() {
  const token = location.hash.slice(1);
  if (!token || byId(token)) return; // The skip link is a fragment too.
  history.replaceState(null, "", location.pathname + location.search);
  signIn({ token });
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn({ key: byId("key").value.trim() });
});
addEventListener("hashchange", useLink);
useLink();
