"""Whether a judge is answering. It is read from receipts, so that every node and process agrees."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import takewhile
from statistics import median_low
from typing import Literal

from msgspec import Struct

from sayso.judges import panel
from sayso.ledger.entries import Receipt, decode
from sayso.ledger.log import Ledger
from sayso.ledger.search import Filter
from sayso.model.opinion import ANSWERED, JUDGE, WITHHELD, Opinion
from sayso.policy.document import Judging

_REPEATED = 3
_WINDOW = 100
# The question was never sent, which is no fault of the judge.
_UNSENT = frozenset({"too_long", panel.CACHED, *WITHHELD})
_NEVER = datetime.fromtimestamp(0, UTC)

Status = Literal["off", "misconfigured", "failing", "failover", "unasked", "ok"]
Dated = tuple[datetime, Opinion]


class Setup(Struct, frozen=True):
    """The policy's `[judge]`, without its URLs."""

    backends: tuple[str, ...]
    may_clear: tuple[str, ...]
    probability: float
    margin: float


class Recent(Struct, frozen=True):
    """The newest recorded opinions by code, and the median time of the answers that were not cached.

    `error` is what went wrong the last time that it was asked, if anything did.
    """

    codes: dict[str, int] = {}
    milliseconds: int | None = None
    latest: datetime | None = None
    error: str | None = None


class JudgeHealth(Struct, frozen=True):
    """`problems` are those of its settings, each with its cure."""

    status: Status
    explanation: str
    problems: tuple[str, ...] = ()
    setup: Setup | None = None
    recent: Recent = Recent()


class Streak(Struct, frozen=True):
    """What one process has seen, recorded or not: the `failures` since its last answer, and their latest `code`."""

    failures: int = 0
    code: str = ""
    failed: datetime = _NEVER
    has_answered: bool = False

    @property
    def is_repeated(self) -> bool:
        return self.failures >= _REPEATED

    def after(self, news: Mapping[str, int], now: datetime) -> "Streak":
        """`news` counts the opinions of a period by code. Their order is unknown, so any answer ends a streak."""
        failures = {code: count for code, count in news.items() if code != ANSWERED and code not in _UNSENT}
        if news.get(ANSWERED):
            return Streak(has_answered=True)
        if failures:
            return Streak(self.failures + sum(failures.values()), max(failures, key=failures.__getitem__), now)
        return self


_NO_STREAK = Streak()


def recent_opinions(ledger: Ledger, source: str, since: datetime | None = None) -> list[Dated]:
    """Newest first."""
    entries = (decode(body) for _, body in ledger.find(Filter(opinion=source, since=since), _WINDOW))
    receipts = (entry for entry in entries if isinstance(entry, Receipt))
    return [(one.time, opinion) for one in receipts for opinion in one.opinions if opinion.source == source]


def health_of(judging: Judging | None, ledger: Ledger | None, own: Streak = _NO_STREAK) -> JudgeHealth:
    """`ledger` is None where nothing has been recorded."""
    if judging is None:
        return JudgeHealth("off", "The policy has no judge.")
    opinions = recent_opinions(ledger, JUDGE) if ledger else []
    asked = [(time, one) for time, one in opinions if _was_sought(one)]
    problems = tuple(panel.problems(judging))
    status, explanation = _status(asked, own)
    if problems:
        status, explanation = "misconfigured", "Its settings are faulty. What it cannot answer goes to a person."
    times = [opinion.milliseconds for _, opinion in asked if opinion.code == ANSWERED]
    recent = Recent(
        dict(Counter(opinion.code for _, opinion in opinions).most_common()),
        median_low(times) if times else None,
        opinions[0][0] if opinions else None,
        asked[0][1].details.get("error") if asked else None,
    )
    names = tuple(" ".join(filter(None, (one.kind, one.model, one.file))) for one in judging.backend)
    setup = Setup(names, judging.may_clear, judging.probability, judging.margin)
    return JudgeHealth(status, explanation, problems, setup, recent)


def _was_sought(opinion: Opinion) -> bool:
    """One from the cache, or carried over from a request's first decision, says nothing of the judge now."""
    return opinion.code not in _UNSENT and not (opinion.details.get("cached") or opinion.details.get("carried"))


def _status(asked: list[Dated], own: Streak) -> tuple[Status, str]:
    failures = list(takewhile(lambda opinion: opinion.code != ANSWERED, (opinion for _, opinion in asked)))
    answers = [(time, opinion) for time, opinion in asked if opinion.code == ANSWERED]
    if len(failures) >= _REPEATED:
        return _failing(len(failures), ", ".join(dict.fromkeys(one.code for one in failures)))
    if own.is_repeated and not (answers and answers[0][0] > own.failed):
        return _failing(own.failures, own.code)
    if sum(bool(opinion.details.get("failover")) for _, opinion in answers[:_REPEATED]) == _REPEATED:
        return "failover", f"The first judge could not be reached, so the second gave the last {_REPEATED} answers."
    if failures or own.failures:
        return "ok", f"Its latest failure is not yet a pattern. {_REPEATED} in a row count as failing."
    if not asked and not own.has_answered:
        return "unasked", "It is asked only about a call whose every reason is one that it may clear."
    return "ok", "Its latest answer was sound."


def _failing(count: int, codes: str) -> tuple[Status, str]:
    return "failing", f"It gave no sound answer {count:,} times in a row ({codes}), so people are asked instead."
