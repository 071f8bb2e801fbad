"""The decision on a whole action."""

from sayso.model.decision import STRICTNESS, Decision, Reason, Ruling
from sayso.model.effect import Effect
from sayso.policy.compiled import Policy


def decide(policy: Policy, effects: tuple[Effect, ...], lapsed: frozenset[str] = frozenset()) -> Decision:
    """A pure function. `lapsed` names the allows that have expired or are used up, which count for nothing."""
    if len(effects) == 1:
        only = policy.rule_on(effects[0], lapsed)
        return Decision(only.verdict, only.score, only.reasons, effects, (only,), policy.digest)
    rulings: list[Ruling] = []
    highest = strictest = _NOTHING
    for effect in effects:
        ruling = policy.rule_on(effect, lapsed)
        rulings.append(ruling)
        if ruling.verdict != "allow" and strictest.verdict != "deny":
            strictest = ruling
        if (
            highest is _NOTHING
            or ruling.score > highest.score
            or (ruling.score == highest.score and STRICTNESS[ruling.verdict] > STRICTNESS[highest.verdict])
        ):
            highest = ruling
    reasons = highest.reasons
    if strictest is not _NOTHING:
        for ruling in rulings:
            if ruling is not highest and ruling.verdict != "allow":
                reasons = _with_objections(reasons, ruling, policy.threshold)
    return Decision(strictest.verdict, highest.score, reasons, effects, tuple(rulings), policy.digest)


_NOTHING = Ruling("allow", 0, ())


def _with_objections(reasons: tuple[Reason, ...], ruling: Ruling, threshold: int) -> tuple[Reason, ...]:
    named = {reason.rule for reason in reasons}
    weights_object = ruling.score >= threshold
    for reason in ruling.reasons:
        if reason.rule not in named and (reason.code != "WEIGHT" or (weights_object and reason.weight > 0)):
            reasons += (Reason(reason.rule, reason.code, 0, reason.message),)
    return reasons
