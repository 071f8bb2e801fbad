"""What a policy makes of an action's effects."""

from typing import Any, Literal

from msgspec import Struct, to_builtins

from sayso.model.effect import Effect

Verdict = Literal["allow", "ask", "deny"]
ReasonCode = Literal["DENY_RULE", "ASK_RULE", "WEIGHT", "NO_AUTHORITY", "JUDGE_APPROVE", "JUDGE_DENY", "JUDGE_ESCALATE"]

STRICTNESS: dict[Verdict, int] = {"allow": 0, "ask": 1, "deny": 2}


class Reason(Struct, frozen=True, gc=False):
    """A rule that fired, or the lack of standing authority."""

    rule: str
    code: ReasonCode
    weight: int
    message: str


class Need(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a rule that fired demands: so many different people, from among `approvers` if it names any."""

    rule: str
    approvals: int = 1
    approvers: tuple[str, ...] = ()
    passkey: bool = False


class Ruling(Struct, frozen=True, omit_defaults=True, gc=False):
    """The decision on one effect. `authority` names the `[[allow]]` entries that cover it."""

    verdict: Verdict
    score: int
    reasons: tuple[Reason, ...]
    authority: tuple[str, ...] = ()
    needs: tuple[Need, ...] = ()


class Decision(Struct, frozen=True, gc=False):
    """The strictest verdict and the highest score among an action's effects.

    `rulings` has one entry for each of `effects`. `reasons` holds the rules of the highest-scoring effect, whose
    weights add up to `score`, and then the other effects' objections with a weight of 0. `policy` is a digest.
    """

    verdict: Verdict
    score: int
    reasons: tuple[Reason, ...]
    effects: tuple[Effect, ...]
    rulings: tuple[Ruling, ...]
    policy: str


def needs_of(decision: Decision) -> tuple[Need, ...]:
    """All that an approval of this decision has to meet."""
    return tuple(dict.fromkeys(need for ruling in decision.rulings for need in ruling.needs))


def judge_said(decision: Decision) -> Reason | None:
    """What came of putting it before a judge, if it was."""
    return next((reason for reason in decision.reasons if reason.code.startswith("JUDGE_")), None)


def as_answer(decision: Decision) -> dict[str, Any]:
    """The JSON form that `sayso check` prints."""
    return {
        "verdict": decision.verdict,
        "score": decision.score,
        "reasons": to_builtins(decision.reasons),
        "effects": to_builtins(decision.effects),
    }
