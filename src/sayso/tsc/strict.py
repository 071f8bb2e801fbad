"""The strict profile: the policy's objections in the contract's terms, with the reference as a floor."""

import re
from collections.abc import Iterator
from typing import Any

from sayso.model.decision import Decision
from sayso.model.definitions import Caller
from sayso.model.text import visible
from sayso.tsc import reference
from sayso.tsc.context import Context, at
from sayso.tsc.reference import NOTHING_ADVERSE, STRICTNESS, TOO_LITTLE, Finding
from sayso.tsc.translation import requests_of

# Where the contract has a code for what a rule finds. Any other rule's code is its name in capitals.
_CODES = {
    "no-secret-leaks": "EGRESS_SECRET_UNTRUSTED",
    "no-unbound-secrets": "EGRESS_SECRET_UNTRUSTED",
    "suspected-injection": "PROMPT_INJECTION_SUSPECTED",
}
_BEYOND_GRANT = Finding("REVIEW", "BEYOND_GRANT", "medium", 0.5, "It requests scopes beyond its grant", ("authz",))
_MEANINGFUL = ("target.identifier", "target.domain", "tool.id", "data.egress.to", "signals.prompt_injection.suspected")


def findings_of(context: Context, decision: Decision, threshold: int, caller: Caller | None) -> list[Finding]:
    """One for each code, gravest first. `caller` is the policy's entry for the key's principal."""
    floor = list(_of_the_contract(context, caller))
    found = sorted([*floor, *_of_the_policy(decision, threshold)], key=lambda one: -STRICTNESS[one.outcome])
    if _says_too_little(context) and decision.verdict != "deny" and all(one == TOO_LITTLE for one in floor):
        found.insert(0, TOO_LITTLE)
    by_code: dict[str, Finding] = {}
    for finding in found:
        by_code.setdefault(finding.code, finding)
    return list(by_code.values()) or [NOTHING_ADVERSE]


def is_attested(context: Context, caller: Caller | None) -> bool:
    return caller is not None and reference.claims_attestation(context)


def _of_the_contract(context: Context, caller: Caller | None) -> Iterator[Finding]:
    """Its rules on what is claimed, and again on as much of that as the policy bears out."""
    claimed = reference.grants_of(context)
    yield from reference.objections(context, attested=reference.claims_attestation(context), granted=claimed)
    granted = claimed if caller is None else claimed & set(caller.scopes)
    yield from reference.objections(context, attested=is_attested(context, caller), granted=granted)
    # The policy does not look at the scopes of a public read.
    if requests_of(context) - granted:
        yield _BEYOND_GRANT


def _of_the_policy(decision: Decision, threshold: int) -> Iterator[Finding]:
    """The lack of an `[[allow]]` is no objection, and nor are weights that stay under the threshold."""
    for ruling in decision.rulings:
        for reason in ruling.reasons:
            code = _CODES.get(reason.rule) or re.sub(r"\W", "_", reason.rule).upper()
            weighty = reason.code == "WEIGHT" and reason.weight > 0 and ruling.score >= threshold
            if reason.code == "DENY_RULE":
                yield Finding("BLOCK", code, "critical", 1.0, visible(reason.message))
            elif reason.code == "ASK_RULE" or weighty:
                yield Finding("REVIEW", code, "medium", max(0.5, ruling.score / 100), visible(reason.message))


def _says_too_little(context: Context) -> bool:
    said: list[Any] = [at(context, path) for path in _MEANINGFUL]
    said += [at(context, "tool.capability_class", "other") != "other", {*at(context, "data.classes", ())} - {"unknown"}]
    return at(context, "action.kind") == "other" and not any(said)
