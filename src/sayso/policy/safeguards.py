"""Notices a policy that has lost the presets' guards, by asking it and not by looking for their names."""

from itertools import product
from typing import get_args

from sayso.model.decision import Verdict
from sayso.model.effect import Effect, Kind, Reversibility, Scope
from sayso.policy.compiled import Policy


def missing_safeguards(policy: Policy) -> tuple[str, ...]:
    """A warning for each, with its cure."""
    warnings = []
    if "allow" in _verdicts(policy, ("unknown",), get_args(Scope)):
        warnings.append(
            "What Sayso cannot understand may pass without a person."
            ' Add a rule with when = { kind = "unknown" } and verdict = "ask".'
        )
    if _verdicts(policy, tuple(kind for kind in get_args(Kind) if kind != "read"), ("gate",)) != {"deny"}:
        warnings.append(
            "An agent is not denied changes to Sayso's own policy, state or hook."
            ' Add a rule with when = { scope = "gate" } and verdict = "deny".'
        )
    return tuple(warnings)


def _verdicts(policy: Policy, kinds: tuple[Kind, ...], scopes: tuple[Scope, ...]) -> set[Verdict]:
    return {
        policy.rule_on(Effect(kind, "any", scope, reversibility, "none"), frozenset()).verdict
        for kind, scope, reversibility in product(kinds, scopes, get_args(Reversibility))
    }
