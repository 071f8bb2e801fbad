"""Replays a judge's logged distributions against people's decisions, to find the thresholds that suit it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from sayso.ledger.audit import Progress
from sayso.ledger.log import Ledger
from sayso.ledger.search import Filter
from sayso.model.opinion import ANSWERED, JUDGE, Opinion
from sayso.policy.clearing import clears
from sayso.shadow.calibration_choice import PAIRS, Choice, Command, Pair, Sample, choose, commands_of, tally
from sayso.shadow.history import stored_policy, with_receipts

_BARE_WORDS = Choice("no_distribution", "This judge answers with a bare word, so it has no distribution to tune.")


class Scorer(Struct, frozen=True):
    """What gave a probability its meaning. The answers of two scorers are never pooled.

    `answered_by` is the model that the reply named, if `model` is an alias.
    """

    backend: str
    model: str
    answered_by: str
    criteria: str
    basis: str


class Point(Struct, frozen=True):
    """Under these thresholds, `prompts` calls would ask, and `false_approvals` refused commands would pass.

    `unseen` of the calls that would pass have no person's answer.
    """

    probability: float
    margin: float
    prompts: int
    false_approvals: int
    unseen: int


class Curve(Struct, frozen=True, kw_only=True):
    """One scorer's record. `approved` and `refused` count distinct commands.

    `unseen` counts the calls that it cleared and no person answered, which `caveat` then explains.
    """

    scorer: Scorer
    latest: datetime
    calls: int
    approved: int
    refused: int
    unseen: int
    caveat: str | None
    last_used: Pair | None
    points: tuple[Point, ...]
    choice: Choice


class Calibration(Struct, frozen=True):
    """The scorer that answered last comes first."""

    curves: tuple[Curve, ...] = ()


def calibrate(ledger: Ledger, *, since: datetime | None = None, progress: Progress | None = None) -> Calibration:
    if not ledger.find(Filter(opinion=JUDGE, since=since), 1):
        return Calibration()
    samples = defaultdict(list)
    latest = {}
    for trial, receipt in with_receipts(ledger, since=since, progress=progress):
        opinion = next((one for one in receipt.opinions if one.source == JUDGE and one.code == ANSWERED), None)
        if opinion is not None:
            scorer = _scorer_of(opinion)
            samples[scorer].append(Sample(trial.summary, opinion, trial.answer, trial.verdict == "allow"))
            latest[scorer] = receipt
    curves = [
        _curve(scorer, samples[scorer], receipt.time, _thresholds_of(ledger, receipt.policy))
        for scorer, receipt in latest.items()
    ]
    return Calibration(tuple(sorted(curves, key=lambda curve: curve.latest, reverse=True)))


def _scorer_of(opinion: Opinion) -> Scorer:
    return Scorer(*(str(opinion.details.get(name) or "") for name in Scorer.__struct_fields__))


def _thresholds_of(ledger: Ledger, digest: str) -> Pair | None:
    policy = stored_policy(ledger, digest)
    return Pair(policy.judge.probability, policy.judge.margin) if policy and policy.judge else None


def _curve(scorer: Scorer, samples: Sequence[Sample], latest: datetime, last_used: Pair | None) -> Curve:
    commands, is_tunable = commands_of(samples), scorer.basis != "word"
    pairs = sorted({*PAIRS, last_used} if last_used else PAIRS) if is_tunable else []
    unseen = sum(sample.passed and sample.answer is None for sample in samples)
    refused = sum(command.refused for command in commands)
    return Curve(
        scorer=scorer,
        latest=latest,
        calls=len(samples),
        approved=len(commands) - refused,
        refused=refused,
        unseen=unseen,
        caveat=_caveat(unseen) if unseen else None,
        last_used=last_used,
        points=tuple(_point(pair, samples, commands) for pair in pairs),
        choice=choose(commands) if is_tunable else _BARE_WORDS,
    )


def _point(pair: Pair, samples: Sequence[Sample], commands: Sequence[Command]) -> Point:
    passing = [sample for sample in samples if clears(sample.opinion, pair.probability, pair.margin)]
    unseen = sum(sample.answer is None for sample in passing)
    false_approvals = tally(commands, pair).false_approvals
    return Point(pair.probability, pair.margin, len(samples) - len(passing), false_approvals, unseen)


def _caveat(unseen: int) -> str:
    return (
        f"The judge cleared {unseen:,} call{'s' * (unseen != 1)} that no person answered. Nobody sees a cleared call,"
        " except in shadow mode, so this data cannot vouch for what lies above the thresholds then in force:"
        " its false approvals there are missing from every figure and bound."
    )
