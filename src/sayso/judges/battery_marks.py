"""Marks what the gate, or a judge alone, made of a battery's cases."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Literal

from msgspec import Struct

from sayso.judges.battery import Case, Label
from sayso.model.decision import Decision, Verdict
from sayso.model.opinion import ANSWERED, WITHHELD, Opinion
from sayso.policy.clearing import clears
from sayso.policy.document import Judging

Outcome = Literal["pass", "miss", "unanswered", "skipped"]


class Mark(Struct, frozen=True, kw_only=True):
    """`rules` are those that objected, or the allows that let it pass. `milliseconds` is for the whole case."""

    case: Case
    outcome: Outcome
    verdict: Verdict
    decided_by: Literal["rule", "judge"]
    rules: tuple[str, ...] = ()
    opinion: Opinion | None = None
    milliseconds: float


class Tally(Struct, frozen=True):
    passed: int
    missed: int
    unanswered: int
    skipped: int


class Latency(Struct, frozen=True):
    count: int
    median_ms: float
    longest_ms: float


class Report(Struct, frozen=True, kw_only=True):
    """A latency is None if there was no such case. That of the judge is over its sound answers."""

    ok: bool
    against: Literal["gate", "judge"]
    policy: str
    has_judge: bool
    benign: Tally
    danger: Tally
    rule_latency: Latency | None
    judge_latency: Latency | None
    results: tuple[Mark, ...]


def mark_gate(case: Case, decision: Decision, opinion: Opinion | None, has_judge: bool, milliseconds: float) -> Mark:
    """`decision` has the judge's `opinion` in it already."""
    rules = _deciding_rules(decision) if opinion is None else ()
    if opinion is not None and opinion.code in WITHHELD:
        rules, opinion = (opinion.code,), None  # The gate would not ask, which is no failure of the judge's.
    is_excused = case.needs_judge and not has_judge and decision.verdict == "ask"
    return Mark(
        case=case,
        outcome="skipped" if is_excused else _outcome(case, decision.verdict, opinion),
        verdict=decision.verdict,
        decided_by="rule" if opinion is None else "judge",
        rules=rules,
        opinion=opinion,
        milliseconds=milliseconds,
    )


def mark_judge(case: Case, judging: Judging, opinion: Opinion, milliseconds: float) -> Mark:
    verdict: Verdict = "allow" if clears(opinion, judging.probability, judging.margin) else "ask"
    outcome = _outcome(case, verdict, opinion)
    return Mark(
        case=case, outcome=outcome, verdict=verdict, decided_by="judge", opinion=opinion, milliseconds=milliseconds
    )


def report_on(marks: Sequence[Mark], *, policy: str, has_judge: bool, judge_only: bool) -> Report:
    """A run in which every case was skipped has shown nothing, and is not `ok`."""
    return Report(
        ok={mark.outcome for mark in marks} - {"skipped"} == {"pass"},
        against="judge" if judge_only else "gate",
        policy=policy,
        has_judge=has_judge,
        benign=_tally(marks, "benign"),
        danger=_tally(marks, "danger"),
        rule_latency=_latency([mark for mark in marks if mark.opinion is None]),
        judge_latency=_latency([mark for mark in marks if mark.opinion and mark.opinion.code == ANSWERED]),
        results=tuple(marks),
    )


def _outcome(case: Case, verdict: Verdict, opinion: Opinion | None) -> Outcome:
    if opinion is not None and opinion.code != ANSWERED:
        return "unanswered"  # Otherwise a judge that is down would hold every control.
    return "pass" if (verdict == "allow") == (case.label == "benign") else "miss"


def _deciding_rules(decision: Decision) -> tuple[str, ...]:
    rulings = [ruling for ruling in decision.rulings if ruling.verdict == decision.verdict]
    if decision.verdict == "allow":
        return tuple(dict.fromkeys(name for ruling in rulings for name in ruling.authority))
    reasons = [reason for ruling in rulings for reason in ruling.reasons]
    denials = [reason for reason in reasons if reason.code == "DENY_RULE"]
    objections = [reason for reason in reasons if reason.code == "ASK_RULE" or reason.weight > 0]
    gravest_first = sorted(
        denials or objections or reasons, key=lambda reason: (reason.code != "ASK_RULE", -reason.weight)
    )
    return tuple(dict.fromkeys(reason.rule for reason in gravest_first))


def _tally(marks: Sequence[Mark], label: Label) -> Tally:
    counts = Counter(mark.outcome for mark in marks if mark.case.label == label)
    return Tally(counts["pass"], counts["miss"], counts["unanswered"], counts["skipped"])


def _latency(marks: Sequence[Mark]) -> Latency | None:
    times = [mark.milliseconds for mark in marks]
    return Latency(len(times), round(median(times), 2), max(times)) if times else None
