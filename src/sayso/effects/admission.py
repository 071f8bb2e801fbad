"""The effect of a typed envelope, or of a declared tool, in the light of the policy's destinations and callers."""

from collections.abc import Collection, Mapping
from typing import Any, get_args

from msgspec.structs import replace

from sayso.effects.bindings import matches, place_of
from sayso.effects.credentials import credential_in
from sayso.model.artifact import as_artifact, in_short
from sayso.model.definitions import LOCAL_CALLER, Caller, Definitions, Destination
from sayso.model.effect import DataClass, Effect
from sayso.model.envelope import Envelope, as_amount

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
    place = place_of(envelope.destination, definitions.destinations, caller)
    binding, classes = place.binding, envelope.data_classes
    findings = _about_the_caller(envelope, binding, definitions.callers, caller)
    carries = envelope.kind != "read" or bool(envelope.participants)
    findings |= _about_the_destination(binding, classes, envelope.participants, carries=carries)
    findings |= _about_the_revision(binding, envelope.provider_revision)
    if not classes:
        findings["unknown-class"] = "it does not say what class its data is"
    marks = ["bound"] if binding else []
    if findings and _only_reads_public_data(envelope):
        # Nothing objects to it, but neither has it earned an allow that asks for `bound`.
        marks, findings = ["self-declared"] if "weak-provenance" in findings else [], {}
    if envelope.injection_suspected:
        findings["suspected-injection"] = "its caller suspects a prompt injection"
    amount = as_amount(envelope.amount)
    artifact = as_artifact(envelope.artifact)
    what = [envelope.operation]
    what += [f"of {in_short(artifact)}"] if artifact else []
    what += [] if amount is None else [f"of {amount:f} {envelope.currency}"]
    what += [f"with {', '.join(classes)} data"] if classes else []
    what += [f"at {envelope.destination}"] if envelope.destination else []
    return Effect(
        envelope.kind,
        envelope.operation,
        "production" if place.production else "remote",
        envelope.reversibility or ("reversible" if envelope.kind == "read" else "unknown"),
        "high" if not _SECRETS.isdisjoint(classes) else "none" if {*classes} <= {"public", "internal"} else "low",
        target=envelope.destination,
        detail="; ".join([" ".join(what), *findings.values()]),
        tags=(*marks, *findings),
        data=classes,
        trust="trusted" if binding else "untrusted",
        amount=amount,
        currency=envelope.currency,
        artifact=artifact,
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
    credential = credential_in(arguments)
    return tuple(_admitted(one, credential, definitions, caller) if one in leaving else one for one in effects)


def _admitted(effect: Effect, credential: str | None, definitions: Definitions, caller: str | None) -> Effect:
    classified = not _KNOWN_CLASSES.isdisjoint(effect.data)
    findings: _Findings = {}
    if credential == "certain" and "credential" not in effect.data:
        detail = f"{effect.detail or effect.operation}; its arguments hold a credential"
        effect = replace(effect, sensitivity="high", data=(*effect.data, "credential"), detail=detail)
    elif credential == "possible" and effect.kind not in ("read", "unknown"):
        findings["unknown-class"] = "its arguments may hold a credential"
    marks = []
    if effect.trust is None and (effect.kind in _OUTBOUND or (classified and effect.kind != "read")):
        place = place_of(effect.target, definitions.destinations, caller)
        binding = place.binding
        if place.production:
            effect = replace(effect, scope="production")
        if binding or effect.data:
            effect = replace(effect, trust="trusted" if binding else "untrusted")
            findings |= _about_the_destination(binding, effect.data, (), carries=True)
        # Without a declared class, nobody has said that it is fit for the destination.
        if binding and classified:
            marks = ["bound"]
            # A declaration is its caller's word as much as an envelope is, and must not be a way round these.
            findings |= _about_the_grant(binding.scopes, binding.scopes, definitions.callers, caller)
            findings |= _about_the_revision(binding, None)
    if findings:
        effect = replace(effect, detail="; ".join([effect.detail or effect.operation, *findings.values()]))
    return replace(effect, tags=(*effect.tags, *marks, *findings))


def _only_reads_public_data(envelope: Envelope) -> bool:
    return (
        (envelope.kind, envelope.data_classes) == ("read", ("public",))
        and not envelope.participants
        and envelope.amount is None
        and {*envelope.requested_scopes} <= {*envelope.granted_scopes}
    )


def _about_the_caller(
    envelope: Envelope, binding: Destination | None, callers: Mapping[str, Caller], caller: str | None
) -> _Findings:
    needed = {*envelope.requested_scopes, *(binding.scopes if binding else ())}
    findings = _about_the_grant(needed, envelope.granted_scopes, callers, caller)
    if envelope.provenance == "client_asserted":
        findings.setdefault("weak-provenance", "its labels are only asserted")
    if not needed and envelope.kind != "read":
        findings["beyond-grant"] = "it names no scope"
    return findings


def _about_the_grant(
    needed: Collection[str], claimed: Collection[str], callers: Mapping[str, Caller], caller: str | None
) -> _Findings:
    findings: _Findings = {}
    known = callers.get(caller) if caller else None
    # A program could as well do without the gate that it opened, so its word is taken unless the policy limits it.
    unlimited = known is None and caller == LOCAL_CALLER
    if known is None and not unlimited:
        findings["weak-provenance"] = "the policy does not vouch for its caller"
    granted = {scope for scope in claimed if unlimited or (known and scope in known.scopes)}
    if lacking := sorted({*needed} - granted):
        findings["beyond-grant"] = f"it has no grant of {', '.join(lacking)}"
    return findings


def _about_the_revision(binding: Destination | None, revision: str | None) -> _Findings:
    if binding is None or binding.revision in ("*", revision):
        return {}
    return {"revision-changed": "the provider's revision is not the one that was bound"}


def _about_the_destination(
    binding: Destination | None, classes: Collection[str], participants: Collection[str], *, carries: bool
) -> _Findings:
    findings: _Findings = {}
    if binding is None:
        findings["new-destination"] = "the destination is not bound"
    members = binding.participants if binding else ()
    outsiders = [one for one in participants if not any(matches(pattern, one) for pattern in members)]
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
