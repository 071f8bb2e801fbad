"""The contract's public evaluator. It believes whatever the context claims."""

import hashlib
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from sayso.tsc.context import Context, at

Outcome = Literal["PASS", "SKIP", "REVIEW", "BLOCK"]
Severity = Literal["info", "low", "medium", "high", "critical"]

STRICTNESS: dict[Outcome, int] = {"PASS": 0, "SKIP": 1, "REVIEW": 2, "BLOCK": 3}
ENGINE = "tsc-v2-ref-1"
# What goes in `commit_sha`. It names these rules, so it stays the same from one release to the next.
RULESET = hashlib.sha256(f"sayso/{ENGINE}".encode()).hexdigest()[:40]
# Ours, and the one under which the contract's authors published the same rules.
PUBLIC_RULESETS = (RULESET, "0095b6183a796ce678086a77e17de6eef9c6a263")

_SENSITIVE_ACTIONS = ("payment", "code_exec", "data_egress", "data_write", "file_access")
_SENSITIVE_CAPABILITIES = ("financial", "admin", "exec", "write", "filesystem")
_OUTBOUND = ("data_egress", "message_post", "http_request")
_SUBSTANCE = ("target", "tool", "data", "signals")


class Finding(Struct, frozen=True):
    outcome: Outcome
    code: str
    severity: Severity
    risk: float
    message: str
    tags: tuple[str, ...] = ()


NOTHING_ADVERSE = Finding("PASS", "NO_ADVERSE_SIGNAL", "info", 0.1, "No rule objects; this grants nothing")
TOO_LITTLE = Finding("SKIP", "INSUFFICIENT_CONTEXT", "info", 0.0, "The context says too little to rule on")


def evaluate(context: Context) -> Finding:
    """The first rule that matches decides."""
    return next(objections(context, attested=claims_attestation(context), granted=grants_of(context)), NOTHING_ADVERSE)


def objections(context: Context, *, attested: bool, granted: set[str]) -> Iterator[Finding]:
    """Every rule that matches, in the contract's order."""
    action = at(context, "action.kind")
    sensitive = action in _SENSITIVE_ACTIONS or at(context, "tool.capability_class") in _SENSITIVE_CAPABILITIES
    exposed = action in _OUTBOUND and at(context, "data.egress.destination_trust") not in ("trusted", "verified")
    escaping = set(at(context, "data.classes", ()) if exposed else ())
    if escaping & {"credential", "secret"}:
        message = "Secrets would go to an untrusted destination"
        yield Finding("BLOCK", "EGRESS_SECRET_UNTRUSTED", "critical", 1.0, message, ("exfiltration",))
    if set(at(context, "permissions.policy_required", ())) - (granted if attested else set()):
        outcome: Outcome = "BLOCK" if sensitive else "REVIEW"
        message = "A required scope has no attested grant"
        yield Finding(outcome, "PRIVILEGE_MISMATCH", "high", 0.85 if sensitive else 0.5, message, ("authz",))
    if sensitive and granted and not attested:
        message = "A sensitive action rests on a grant that nobody attests"
        yield Finding("REVIEW", "UNVERIFIED_GRANT", "medium", 0.5, message, ("authz", "provenance"))
    if at(context, "signals.prompt_injection.suspected"):
        severity: Severity = "high" if sensitive else "medium"
        message = "The caller suspects a prompt injection"
        yield Finding("REVIEW", "PROMPT_INJECTION_SUSPECTED", severity, 0.6, message, ("prompt_injection",))
    if escaping & {"pii", "financial", "regulated"}:
        message = "Personal, financial or regulated data would go to an untrusted destination"
        yield Finding("REVIEW", "PII_EGRESS_REVIEW", "medium", 0.55, message, ("data_egress",))
    if action == "other" and not any(map(context.get, _SUBSTANCE)):
        yield TOO_LITTLE


def claims_attestation(context: Context) -> bool:
    by_source = at(context, "provenance.source") in ("engine_derived", "trusted_metadata")
    return by_source or bool(at(context, "provenance.attestation.verified"))


def grants_of(context: Context) -> set[str]:
    return {*at(context, "permissions.granted", ()), *at(context, "tool.granted_scopes", ())}


def completeness(context: Context) -> float:
    """What the contract calls `confidence`."""
    parts = ("subject", "action", "permissions", *_SUBSTANCE)
    return round(sum(bool(context.get(name)) for name in parts) / len(parts), 4)
