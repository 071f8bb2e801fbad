"""The limits of a policy that was never in force, spent as the gate would have spent them."""

from collections import defaultdict, deque
from decimal import Decimal

from sayso.model.decision import Decision
from sayso.model.effect import Effect
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.document import PERIOD_SECONDS, Allow


class _Window:
    def __init__(self) -> None:
        self.uses: deque[tuple[float, Decimal]] = deque()
        self.spent = Decimal(0)

    def forget_before(self, since: float) -> None:
        while self.uses and self.uses[0][0] < since:
            self.spent -= self.uses.popleft()[1]


class Budgets:
    """Takes decisions in the ledger's order, and remembers one period of each limit."""

    def __init__(self) -> None:
        self._windows: dict[str, _Window] = defaultdict(_Window)

    def lapsed(self, policy: Policy, effects: tuple[Effect, ...], now: float) -> frozenset[str]:
        lapsed = policy.expired(now)
        for name, allow in policy.limits.items():
            limit, window = allow.limit, self._windows[name]
            assert limit is not None
            window.forget_before(now - PERIOD_SECONDS[limit.per])
            cost = _cost(effects, allow)
            too_dear = limit.amount is not None and cost and window.spent + cost > Decimal(str(limit.amount))
            if too_dear or (limit.count and len(window.uses) >= limit.count):
                lapsed |= {name}
        return lapsed

    def spend(self, policy: Policy, decision: Decision, lapsed: frozenset[str], now: float) -> None:
        """Count a use of each limited entry that the decision could not have done without."""
        for name in sorted({name for ruling in decision.rulings for name in ruling.authority if name in policy.limits}):
            if decide(policy, decision.effects, lapsed | {name}).verdict == "allow":
                lapsed |= {name}
            else:
                window, cost = self._windows[name], _cost(decision.effects, policy.limits[name])
                window.uses.append((now, cost))
                window.spent += cost


def _cost(effects: tuple[Effect, ...], allow: Allow) -> Decimal:
    return sum((effect.amount for effect in effects if effect.amount and effect.currency == allow.currency), Decimal(0))
