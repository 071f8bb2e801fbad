"""What a judge may clear, and what its answer does to a decision. Pure, so that replay needs no model."""

from collections.abc import Iterable
from typing import get_args

from msgspec.structs import replace

from sayso.model.decision import Decision, Reason, Ruling
from sayso.model.effect import INDIRECT, INLINE, Effect
from sayso.model.opinion import ANSWERED, JUDGE, WITHHELD, JudgeClass, Opinion
from sayso.policy.compiled import Policy

_INLINE_CODE = "unread-inline-code"
_KIND_OF_OPERATION = {
    "program.unknown": "unknown-program",
    "program.usage": "unknown-usage",
    "tool.unknown": "unknown-tool",
}
# The names in `may_clear` that stand for one way of not being understood. Any other name is a rule's.
KINDS = (*_KIND_OF_OPERATION.values(), _INLINE_CODE)
NOT_UNDERSTOOD = "not-understood"

# The presets' weights for the plain kind of an action, which find no fault with it.
_PLAIN = frozenset({"writes", "deletes", "runs-code"})
_BARRING_OPERATIONS = ("shell.syntax", "limit.exceeded", "lookup.failed", "assessor.")
_BARRING_TAGS = frozenset({"downloaded", "decoded", "agent-settings", "suspected-injection"})
_CLASSES = frozenset(get_args(JudgeClass))
_SUM_TOLERANCE = 0.02
# In binary, 0.7 - 0.4 is less than 0.3.
_DIGITS = 9


def is_clearable(policy: Policy, decision: Decision) -> bool:
    """Whether every reason for this ask is one that the policy lets a judge clear."""
    if policy.judge is None or decision.verdict != "ask" or any(map(_bars_a_judge, decision.effects)):
        return False
    return all(
        ruling.verdict == "allow" or _is_listed(effect, ruling, policy.judge.may_clear, policy.threshold)
        for effect, ruling in zip(decision.effects, decision.rulings, strict=True)
    )


def clears(opinion: Opinion, probability: float, margin: float) -> bool:
    """Only an `approve` that wins, and by enough."""
    shares = _distribution(opinion)
    if shares is None or opinion.winner != "approve":
        return False
    lead = round(shares["approve"] - max(shares["deny"], shares["escalate"]), _DIGITS)
    return lead > 0 and lead >= margin and round(shares["approve"], _DIGITS) >= probability


def judged(policy: Policy, decision: Decision, opinions: Iterable[Opinion]) -> Decision:
    """A judge's deny leaves an ask, which says so: a person can override it."""
    given = [opinion for opinion in opinions if opinion.source == JUDGE]
    if not given or policy.judge is None or not is_clearable(policy, decision):
        return decision
    # The gate records one. Among several, any that does not clear prevails.
    doubt = next((one for one in given if not clears(one, policy.judge.probability, policy.judge.margin)), None)
    if doubt is not None:
        return replace(decision, reasons=(*decision.reasons, _reason_against(doubt)))
    approval = Reason(JUDGE, "JUDGE_APPROVE", 0, f"The judge approves it ({_in_figures(given[0])})")
    rulings = tuple(
        ruling
        if ruling.verdict == "allow"
        else Ruling("allow", ruling.score, _answered(ruling.reasons, approval), (*ruling.authority, JUDGE))
        for ruling in decision.rulings
    )
    return replace(decision, verdict="allow", reasons=_answered(decision.reasons, approval), rulings=rulings)


def _bars_a_judge(effect: Effect) -> bool:
    """Told by the effect and not by a rule, so that neither an `[[allow]]` nor a dropped rule opens the way."""
    return (
        effect.operation.startswith(_BARRING_OPERATIONS)
        or not _BARRING_TAGS.isdisjoint(effect.tags)
        or effect.sensitivity == "high"
        or (effect.scope == "gate" and effect.kind != "read")
    )


def _is_listed(effect: Effect, ruling: Ruling, may_clear: tuple[str, ...], threshold: int) -> bool:
    if ruling.verdict != "ask" or ruling.needs:
        return False
    listed = set(may_clear).difference(KINDS)
    if effect.kind == "unknown":
        if _kind_of(effect) not in may_clear:
            return False
        listed.add(NOT_UNDERSTOOD)
    objections = [
        reason
        for reason in ruling.reasons
        if reason.code == "ASK_RULE" or (reason.weight > 0 and ruling.score >= threshold)
    ]
    others = [reason for reason in objections if reason.rule not in listed]
    # An effect that lacks only authority is listed under no name.
    is_named = effect.kind == "unknown" or len(others) < len(objections)
    are_plain = all(reason.rule in _PLAIN and reason.code == "WEIGHT" for reason in others)
    return is_named and are_plain and sum(reason.weight for reason in others) < threshold


def _kind_of(effect: Effect) -> str | None:
    if INDIRECT in effect.tags:
        return None
    if INLINE in effect.tags and effect.operation.startswith("code."):
        return _INLINE_CODE
    return _KIND_OF_OPERATION.get(effect.operation)


def _distribution(opinion: Opinion) -> dict[JudgeClass, float] | None:
    """None unless it is a whole one. A recorded opinion is taken on no more trust than a fresh one."""
    shares = opinion.probabilities
    if opinion.code != ANSWERED or shares is None or shares.keys() != _CLASSES:
        return None
    is_sound = all(0 <= share <= 1 for share in shares.values())
    return shares if is_sound and round(abs(sum(shares.values()) - 1), _DIGITS) <= _SUM_TOLERANCE else None


def _reason_against(opinion: Opinion) -> Reason:
    if opinion.code in WITHHELD:
        message = f"The judge was not asked, because {WITHHELD[opinion.code]} ({opinion.code})"
    elif _distribution(opinion) is None:
        message = f"The judge gave no sound answer ({'malformed' if opinion.code == ANSWERED else opinion.code})"
    elif opinion.winner == "deny":
        return Reason(JUDGE, "JUDGE_DENY", 0, f"The judge would deny it ({_in_figures(opinion)})")
    else:
        stance = "is not sure enough to approve it" if opinion.winner == "approve" else "leaves it to a person"
        message = f"The judge {stance} ({_in_figures(opinion)})"
    return Reason(JUDGE, "JUDGE_ESCALATE", 0, message)


def _in_figures(opinion: Opinion) -> str:
    return ", ".join(f"{name} {share:.2f}" for name, share in sorted((opinion.probabilities or {}).items()))


def _answered(reasons: tuple[Reason, ...], approval: Reason) -> tuple[Reason, ...]:
    """The rules stay, since they add up to the score."""
    return (*(reason for reason in reasons if reason.code != "NO_AUTHORITY"), approval)
