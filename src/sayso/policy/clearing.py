"""What a judge may clear, and what its answer does to a decision. Pure, so that replay needs no model."""

from collections.abc import Iterable

from msgspec.structs import replace

from sayso.model.decision import Decision, Reason
from sayso.model.opinion import ANSWERED, JUDGE, Opinion
from sayso.policy.compiled import Policy


def is_clearable(policy: Policy, decision: Decision) -> bool:
    """Whether every reason for this ask is one that the policy lets a judge clear."""
    if policy.judge is None or decision.verdict != "ask":
        return False
    pairs = zip(decision.effects, decision.rulings, strict=True)
    return all(ruling.verdict == "allow" or effect.operation in ("program.unknown",) for effect, ruling in pairs)


def clears(opinion: Opinion, probability: float, margin: float) -> bool:
    """Only an `approve` that wins, and by enough."""
    if opinion.code != ANSWERED or opinion.winner != "approve" or not opinion.probabilities:
        return False
    top = opinion.probabilities["approve"]
    lead = top - max(opinion.probabilities["deny"], opinion.probabilities["escalate"])
    return top >= probability and lead >= margin and lead > 0


def judged(policy: Policy, decision: Decision, opinions: Iterable[Opinion]) -> Decision:
    """A judge's deny leaves an ask, which says so: a person can override it."""
    opinion = next((one for one in opinions if one.source == JUDGE), None)
    if opinion is None or policy.judge is None or not is_clearable(policy, decision):
        return decision
    if clears(opinion, policy.judge.probability, policy.judge.margin):
        cleared = replace(decision, verdict="allow")
        return _with_reason(cleared, Reason(JUDGE, "JUDGE_APPROVE", 0, "The judge approves it"))
    if opinion.code == ANSWERED and opinion.winner == "deny":
        return _with_reason(decision, Reason(JUDGE, "JUDGE_DENY", 0, "The judge would deny it"))
    return _with_reason(decision, Reason(JUDGE, "JUDGE_ESCALATE", 0, f"The judge has not cleared it ({opinion.code})"))


def _with_reason(decision: Decision, reason: Reason) -> Decision:
    return replace(decision, reasons=(*decision.reasons, reason))
