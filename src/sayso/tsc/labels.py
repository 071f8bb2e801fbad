"""All that an outside assessor is told of an effect. A field is listed here or it is not sent."""

import re
from collections.abc import Iterable
from typing import Any

from sayso.model.action import Action
from sayso.model.effect import Effect, Kind
from sayso.model.redact import holds_credential
from sayso.tsc.context import CLASSES, VERSION, Context, normalised

# The `subject.id`, by which a gate knows a question from another gate, or from itself.
ASKER = "sayso-gate"

_ACTIONS: dict[Kind, str] = {
    "read": "data_read",
    "write": "data_write",
    "delete": "data_write",
    "execute": "code_exec",
    "send": "data_egress",
    "publish": "message_post",
    "pay": "payment",
    "admin": "tool_call",
    "unknown": "other",
}
_UNVOUCHED = frozenset({"weak-provenance", "beyond-grant", "self-declared"})
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]{0,127}")
_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9._-]{0,127})"
# With an `@` after the first slash, what looks like the host may be the start of a login.
_URL = re.compile(rf"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]{{0,31}}://)(?:[^/?#\\]*@)?{_HOST}(?::[0-9]+)?(?:[/?#][^@]*)?")
_ADDRESS = re.compile(rf"[^/@]+@{_HOST}")


def context_of(action: Action, effect: Effect) -> Context:
    """Normalised, so that what is sent is what is hashed."""
    vouched = _UNVOUCHED.isdisjoint(effect.tags)
    context: dict[str, Any] = {
        "tsc_version": VERSION,
        "subject": {"kind": "agent", "id": ASKER},
        "action": {"kind": _ACTIONS[effect.kind]},
        "provenance": {"source": "engine_derived" if vouched else "client_asserted"},
    }
    for operation in _names([effect.operation]):
        context["action"]["operation"] = operation
    if effect.kind == "admin":
        context["tool"] = {"capability_class": "admin"}
    classes = {name if name in CLASSES else "unknown" for name in effect.data}
    if effect.sensitivity == "high" and "secret" not in classes:
        classes.add("credential")
    if classes:
        context["data"] = {"classes": sorted(classes)}
    trust = {"trusted": "trusted", "untrusted": "unverified", None: "unknown"}[effect.trust]
    place = _place(effect.target or "")
    if effect.kind in ("send", "publish", "pay"):
        context.setdefault("data", {})["egress"] = {"destination_trust": trust} | ({"to": place} if place else {})
    elif place:
        context["target"] = {"identifier": place, "trust_tier": trust}
    if action.form == "envelope":
        context["permissions"] = {
            "requested": _names(action.args.get("requested_scopes", ())),
            "granted": _names(action.args.get("granted_scopes", ())),
        }
    if "suspected-injection" in effect.tags:
        context["signals"] = {"prompt_injection": {"suspected": True}}
    return normalised(context)


def _names(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if _NAME.fullmatch(text) and not holds_credential(text)]


def _place(target: str) -> str | None:
    """A URL's scheme and host, or an address's domain. Any other target may be a path, or content."""
    found = _URL.fullmatch(target) or _ADDRESS.fullmatch(target)
    if found is None or holds_credential(found["host"]):
        return None
    return f"{found.groupdict().get('scheme', '')}{found['host']}"
