"""What every backend gives, and the checks that make it sound."""

import math
from collections.abc import Mapping
from typing import Literal, Protocol

from msgspec import Struct

from sayso.judges.question import Question
from sayso.model.opinion import JudgeClass
from sayso.outbound.faults import Fault

# The most cautious first, which is how ties are broken.
CLASSES: tuple[JudgeClass, ...] = ("deny", "escalate", "approve")
# Three figures that were each rounded to two places are off by no more than this.
SUM_TOLERANCE = 0.0151


class Answer(Struct, frozen=True):
    """`details` are the backend's own additions to the opinion's."""

    winner: JudgeClass
    probabilities: dict[JudgeClass, float]
    basis: Literal["distribution", "logprobs", "word"]
    details: dict[str, str | float] = {}


class Judge(Protocol):
    """A backend that is ready to be asked. `criteria` is the digest of what it judges by."""

    criteria: str

    def answer(self, question: Question, end: float) -> Answer:
        """Or a `Fault`, by the time that `time.monotonic()` reaches `end`."""


class NoAnswer(Fault):
    """A fault that no second judge may make good. Its message never quotes the judge."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def bare_word(winner: JudgeClass, details: dict[str, str | float]) -> Answer:
    return Answer(winner, {name: float(name == winner) for name in CLASSES}, "word", details)


def probability(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise NoAnswer("invalid_probability", "the judge gave a probability that is not a number from 0 to 1")
    return float(value)


def class_named(name: str) -> JudgeClass:
    for offered in CLASSES:
        if name == offered:
            return offered
    raise NoAnswer("unknown_class", "the judge named a class that it was not offered")


def distribution(given: Mapping[str, object]) -> dict[JudgeClass, float]:
    shares = {class_named(name): probability(value) for name, value in given.items()}
    if len(shares) < len(CLASSES):
        raise NoAnswer("incomplete_distribution", "the judge did not give a probability for every class")
    if abs(math.fsum(shares.values()) - 1) > SUM_TOLERANCE:
        raise NoAnswer("bad_sum", "the judge's probabilities do not sum to 1")
    return shares


def require_maximum(winner: JudgeClass, shares: Mapping[JudgeClass, float]) -> None:
    if shares[winner] < max(shares.values()):
        raise NoAnswer("winner_not_maximum", "the class that the judge named is not its most probable one")
