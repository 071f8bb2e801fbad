"""Which `[[allow]]` entries have lapsed, and what a decision spends of the others. Both belong in one transaction."""

import time
from collections.abc import Iterable
from decimal import Decimal

from sayso.model.decision import Decision, Reason
from sayso.model.effect import Effect
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.document import PERIOD_SECONDS
from sayso.store import allowances
from sayso.store.seam import Transaction


def lapsed_for(tx: Transaction, tenant: str, policy: Policy, effects: tuple[Effect, ...]) -> frozenset[str]:
    """The entries that have expired or been used up, or whose budget has no room for these effects."""
    now = time.time()
    lapsed = set(policy.expired(now))
    for name, allow in policy.limits.items():
        assert allow.limit is not None
        since = now - PERIOD_SECONDS[allow.limit.per]
        if allow.limit.count and allowances.uses_since(tx, tenant, name, since) >= allow.limit.count:
            lapsed.add(name)
        elif allow.limit.amount is not None and (cost := _cost(effects, allow.currency)):
            spent = allowances.amount_since(tx, tenant, name, since, allow.currency)
            if allowances.total((spent, cost)) > Decimal(str(allow.limit.amount)):
                lapsed.add(name)
    return frozenset(lapsed)


def spend(tx: Transaction, tenant: str, policy: Policy, decision: Decision, lapsed: frozenset[str]) -> None:
    """Count a use of each limited entry that the decision could not have done without. Its receipt comes first."""
    for name in sorted({name for ruling in decision.rulings for name in ruling.authority if name in policy.limits}):
        if _objections(policy, decision.effects, lapsed | {name}) == _objections(policy, decision.effects, lapsed):
            lapsed |= {name}
        else:
            currency = policy.limits[name].currency
            allowances.spend(tx, tenant, name, time.time(), _cost(decision.effects, currency), currency)


def _objections(policy: Policy, effects: tuple[Effect, ...], lapsed: frozenset[str]) -> list[tuple[Reason, ...]]:
    """For each effect. An allowed action has none, other than those that a judge has cleared."""
    return [() if one.verdict == "allow" else one.reasons for one in decide(policy, effects, lapsed).rulings]


def _cost(effects: Iterable[Effect], currency: str | None) -> Decimal:
    return allowances.total(effect.amount for effect in effects if effect.amount and effect.currency == currency)
