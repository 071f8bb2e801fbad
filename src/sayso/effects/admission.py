"""The effect of a typed envelope, or of a declared tool, in the light of the policy's destinations and callers."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, get_args

from msgspec.structs import replace

from sayso.model.definitions import LOCAL_CALLER, Caller, Definitions, Destination
from sayso.model.effect import DataClass, Effect
from sayso.model.envelope import Envelope, as_amount
from sayso.model.redact import holds_credential

_KNOWN_CLASSES = frozenset(get_args(DataClass))
_SECRETS = frozenset({"credential", "secret"})
_LEAKS = {
    "credential": "leaks-secrets",
    "secret": "leaks-secrets",
    "pii": "leaks-personal",
    "regulated": "leaks-regulated",
}
_OUTBOUND = ("send", "publish", "pay")
# A tag, and the same in words.
_Findings = dict[str, str]


def effect_of(envelope: Envelope, definitions: Definitions, caller: str | None) -> Effect:
    """`caller` is the name that the way in has established. Nothing in the envelope can stand in for it."""
    binding = _binding_of(envelope.destination, definitions, caller)
    classes = envelope.data_classes
    findings: _Findings = {}
    if envelope.kind != "read" or classes != ("public",):
        findings |= _about_the_caller(envelope, binding, definitions.callers, caller)
        findings |= _about_the_destination(binding, classes, envelope.participants, carries=envelope.kind != "read")
        if binding and binding.revision != "*" and binding.revision != envelope.provider_revision:
            findings["revision-changed"] = "the provider's revision is not the one that was bound"
        if not classes:
            findings["unknown-class"] = "it does not say what class its data is"
    if envelope.injection_suspected:
        findings["suspected-injection"] = "its caller suspects a prompt injection"
    amount = as_amount(envelope.amount)
    what = [envelope.operation]
    what += [] if amount is None else [f"of {amount:f} {envelope.currency}"]
    what += [f"with {', '.join(classes)} data"] if classes else []
    what += [f"at {envelope.destination}"] if envelope.destination else []
    return Effect(
        envelope.kind,
        envelope.operation,
        "production" if binding and binding.production else "remote",
        envelope.reversibility or ("reversible" if envelope.kind == "read" else "unknown"),
        "high" if not _SECRETS.isdisjoint(classes) else "none" if {*classes} <= {"public", "internal"} else "low",
        target=envelope.destination,
        detail="; ".join([" ".join(what), *findings.values()]),
        tags=(*(["bound"] if binding else []), *findings),
        data=classes,
        trust="trusted" if binding else "untrusted",
        amount=amount,
        currency=envelope.currency,
    )


def with_payload(
    effects: tuple[Effect, ...], arguments: Mapping[str, Any], definitions: Definitions, caller: str | None
) -> tuple[Effect, ...]:
    """A tool call's effects, raised to the class of what its arguments hold, and held to their targets' bindings."""
    # An effect with a span comes from a shell command, in which each value has been followed to where it goes.
    leaving = {
        effect for effect in effects if effect.span is None and effect.scope in ("remote", "production", "unknown")
    }
    if not leaving:
        return effects
    has_credential = any(map(holds_credential, _texts(arguments)))
    return tuple(_admitted(one, has_credential, definitions, caller) if one in leaving else one for one in effects)


def _admitted(effect: Effect, has_credential: bool, definitions: Definitions, caller: str | None) -> Effect:
    classified = bool(effect.data)
    if has_credential and "credential" not in effect.data:
        detail = f"{effect.detail or effect.operation}; its arguments hold a credential"
        effect = replace(effect, sensitivity="high", data=(*effect.data, "credential"), detail=detail)
    if effect.kind not in _OUTBOUND or effect.trust is not None:
        return effect
    binding = _binding_of(effect.target, definitions, caller)
    if binding is None and not effect.data:
        return effect
    findings = _about_the_destination(binding, effect.data, (), carries=True)
    return replace(
        effect,
        scope="production" if binding and binding.production else effect.scope,
        detail="; ".join([effect.detail or effect.operation, *findings.values()]),
        # Without a declared class, nobody has said that it is fit for the destination.
        tags=(*effect.tags, *(["bound"] if binding and classified else []), *findings),
        trust="trusted" if binding else "untrusted",
    )


def _about_the_caller(
    envelope: Envelope, binding: Destination | None, callers: Mapping[str, Caller], caller: str | None
) -> _Findings:
    findings: _Findings = {}
    known = callers.get(caller) if caller else None
    # A program could as well do without the gate that it opened, so its word is taken unless the policy limits it.
    unlimited = known is None and caller == LOCAL_CALLER
    if known is None and not unlimited:
        findings["weak-provenance"] = "the policy does not vouch for its caller"
    elif envelope.provenance == "client_asserted":
        findings["weak-provenance"] = "its labels are only asserted"
    granted = {scope for scope in envelope.granted_scopes if unlimited or (known and scope in known.scopes)}
    needed = {*envelope.requested_scopes, *(binding.scopes if binding else ())}
    if needed - granted:
        findings["beyond-grant"] = f"it has no grant of {', '.join(sorted(needed - granted))}"
    elif not needed and envelope.kind != "read":
        findings["beyond-grant"] = "it names no scope"
    return findings


def _about_the_destination(
    binding: Destination | None, classes: Collection[str], participants: Collection[str], *, carries: bool
) -> _Findings:
    findings: _Findings = {}
    if binding is None:
        findings["new-destination"] = "the destination is not bound"
    members = binding.participants if binding else ()
    outsiders = [one for one in participants if not any(_matches(pattern, one) for pattern in members)]
    if outsiders:
        findings["outside-participant"] = f"it also reaches {', '.join(outsiders)}"
    if unknown := sorted({*classes} - _KNOWN_CLASSES):
        findings["unknown-class"] = f"{', '.join(unknown)} is no known class"
    unbound = sorted({*classes} & _KNOWN_CLASSES - {*(binding.classes if binding else ())})
    if binding and unbound:
        findings["unbound-class"] = f"the destination is not bound for {', '.join(unbound)} data"
    if carries:
        escaping = classes if outsiders or binding is None else unbound if binding.outside else ()
        findings |= {_LEAKS[name]: f"{name} data would leave" for name in sorted(escaping) if name in _LEAKS}
    return findings


def _binding_of(destination: str | None, definitions: Definitions, caller: str | None) -> Destination | None:
    """The binding of that very name, or else of the longest pattern that matches."""
    if destination is None:
        return None
    names = [name for name in definitions.destinations if _matches(name, destination)]
    best = max(names, key=lambda name: (name == destination, len(name), name), default=None)
    binding = None if best is None else definitions.destinations[best]
    return binding if binding and (binding.callers is None or caller in binding.callers) else None


def _matches(pattern: str, label: str) -> bool:
    return _compiled(pattern).fullmatch(label) is not None


@lru_cache(1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    """A star is one plain word. It cannot reach into another host, path, query or address, nor be `..`."""
    return re.compile(r"(?!\.)[A-Za-z0-9._+=~-]+".join(map(re.escape, pattern.split("*"))))


def _texts(arguments: Mapping[str, Any]) -> Iterable[str]:
    """Each string by itself, and after the name that may give it away."""
    pending: list[tuple[object, object]] = list(arguments.items())
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            yield from (value, json.dumps({str(name): value}))
        elif isinstance(value, Mapping):
            pending += value.items()
        elif isinstance(value, list | tuple):
            pending += [(name, item) for item in value]
