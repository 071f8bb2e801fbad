"""A context as envelopes, for the policy engine. Nothing that it claims can raise trust here."""

import hashlib
import re

from sayso.model.action import Action
from sayso.model.envelope import EnvelopeKind, as_amount, is_currency
from sayso.tsc.answers import Asked
from sayso.tsc.context import Context, InvalidContext, at
from sayso.tsc.reference import grants_of

_OF_ACTIONS: dict[str, EnvelopeKind] = {
    "data_read": "read",
    "data_write": "write",
    "file_access": "write",
    "code_exec": "execute",
    "payment": "pay",
    "data_egress": "send",
    "http_request": "send",
    "message_post": "publish",
}
_OF_CAPABILITIES: dict[str, EnvelopeKind] = {
    "read": "read",
    "write": "write",
    "filesystem": "write",
    "exec": "execute",
    "financial": "pay",
    "admin": "admin",
    "network": "send",
    "comms": "publish",
}
_CARRYING = ("send", "publish")
# Targets that data comes from, or is sent by.
_SOURCES = ("file", "dataset", "tool")
_MOST_SCOPES = 64
_REFERENCES = "/provenance/evidence_refs"
# No star in a binding's `participants` can match this.
_STRANGER = "(a party that the caller calls unverified)"


def envelopes_of(asked: Asked) -> list[Action]:
    """One for each kind of thing that it says it does, so that no kind can hide behind another."""
    context = asked.context
    needed = {*requests_of(context), *at(context, "permissions.policy_required", ())}
    granted = grants_of(context)
    if max(len(needed), len(granted)) > _MOST_SCOPES:
        complaint = f"with those of the tool, at most {_MOST_SCOPES} scopes may be needed, and as many granted"
        raise InvalidContext("oversized", "/permissions", complaint)
    doubted = "unverified" in (at(context, "target.trust_tier"), at(context, "data.egress.destination_trust"))
    asserted = at(context, "subject.trust_tier") == "unverified"
    amount, currency = _money(context)
    effect_id = _reference(context, "effect:") or context.get("client_request_id") or asked.request_id
    return [
        Action.envelope(
            _label(at(context, "action.operation") or at(context, "action.kind")),
            effect_id=_label(effect_id),
            request_digest=_request_digest(asked),
            kind=kind,
            subject=_optional(at(context, "subject.id"), 512),
            requested_scopes=[_label(scope, 512) for scope in needed],
            granted_scopes=[_label(scope, 512) for scope in granted],
            provider_revision=_optional(_reference(context, "revision:"), 512),
            data_classes=at(context, "data.classes", ()),
            destination=_optional(place, 512),
            # The destination keeps its name, so that every rule about it still fires.
            participants=[_STRANGER] if doubted and kind != "read" else [],
            # Nobody receives a read, so there the doubt falls on its labels.
            provenance="client_asserted"
            if asserted or (doubted and kind == "read")
            else at(context, "provenance.source"),
            injection_suspected=at(context, "signals.prompt_injection.suspected", False),
            amount=amount if kind == "pay" else None,
            currency=currency if kind == "pay" else None,
        )
        for kind in _kinds(context)
        for place in _with_domain(_places(context, kind), at(context, "target.domain"))
    ]


def requests_of(context: Context) -> set[str]:
    return {*at(context, "permissions.requested", ()), *at(context, "tool.requested_scopes", ())}


def _kinds(context: Context) -> list[EnvelopeKind]:
    action, capability = at(context, "action.kind"), at(context, "tool.capability_class")
    # Reading over a network is still reading.
    by_tool = None if (action, capability) == ("data_read", "network") else _OF_CAPABILITIES.get(capability)
    kinds = [kind for kind in (_OF_ACTIONS.get(action), by_tool) if kind] or ["execute"]
    if at(context, "data.egress") is not None and not any(kind in _CARRYING for kind in kinds):
        kinds.append("send")
    return list(dict.fromkeys(kinds))


def _places(context: Context, kind: EnvelopeKind) -> list[str | None]:
    """Where it names two receivers, both are judged, so that a bound one cannot stand in front of a new one."""
    named, to = at(context, "target.identifier"), at(context, "data.egress.to")
    target = named or at(context, "target.domain")
    if kind not in _CARRYING or not to:
        return [target or to]
    is_source = at(context, "target.kind") in _SOURCES or at(context, "action.kind") in ("data_read", "file_access")
    # The contract's own examples put a remark after the name: `chat://ops (bound connector)`.
    is_same = named and re.fullmatch(rf"{re.escape(to)}( \([\w ]*\))?", named)
    return [to, named] if named and not (is_source or is_same) else [to]


def _with_domain(places: list[str | None], domain: str | None) -> list[str | None]:
    """A domain that none of the places is in is one more."""
    inside = rf"(\w[\w+.-]*://|(mailto:)?[^/@]*@)?([\w-]+\.)*{re.escape(domain or '')}(:\d+)?(/.*)?"
    is_covered = not domain or any(re.fullmatch(inside, place or "", re.IGNORECASE) for place in places)
    return places if is_covered else [*places, domain]


def _request_digest(asked: Asked) -> str:
    """Among several digests none is the request's, but the context's hash covers them all."""
    references: list[str] = at(asked.context, "provenance.evidence_refs", [])
    digests = [one for one in references if re.fullmatch("sha256:[0-9a-f]{64}", one)]
    return digests[0] if len(digests) == 1 else f"sha256:{asked.hash}"


def _money(context: Context) -> tuple[str | None, str | None]:
    if (text := _reference(context, "amount:")) is None:
        return None, None
    amount, _, currency = text.upper().partition(" ")
    if (exact := as_amount(amount)) is None or not is_currency(currency):
        raise InvalidContext("out_of_range", _REFERENCES, "write an amount like `amount:12.50 USD`")
    return f"{exact:f}", currency


def _reference(context: Context, prefix: str) -> str | None:
    references: list[str] = at(context, "provenance.evidence_refs", [])
    found = [one.removeprefix(prefix).strip() for one in references if one.startswith(prefix)]
    if len(found) > 1:
        raise InvalidContext("conflicting_fields", _REFERENCES, f"only one may begin with `{prefix}`")
    return found[0] if found else None


def _optional(text: str | None, longest: int) -> str | None:
    return _label(text, longest) if text else None


def _label(text: str, longest: int = 128) -> str:
    """Text that an envelope would refuse gets a name of its own, which no binding or grant has."""
    if 0 < len(text) <= longest and text.isprintable() and text == text.strip():
        return text
    return f"(unprintable {hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:32]})"
