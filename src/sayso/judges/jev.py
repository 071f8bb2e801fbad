"""Jev's Choice API, which gives a probability for each class."""

from typing import Any, Literal

from msgspec import Struct

from sayso.judges import service, wording
from sayso.judges.answer import Answer, NoAnswer, class_named, distribution, probability, require_maximum
from sayso.judges.criteria import Criteria
from sayso.judges.question import Question

DEFAULT_URL = "https://api.typesafe.ai"
DEFAULT_MODEL = "jev-latest"


class _Choice(Struct):
    type: Literal["choice"]
    choice: str | None = None
    probabilities: dict[str, Any] | None = None
    confidence: Any = None


class _Answers(Struct):
    safety: _Choice | None = None


class _Reply(Struct):
    answers: _Answers
    model: Any = None


class JevJudge:
    def __init__(self, url: str | None, model: str, criteria: Criteria) -> None:
        self._url = service.endpoint(url or DEFAULT_URL, "/v1/systemone")
        self._model, self._wording = model, criteria
        self.criteria = criteria.digest

    def answer(self, question: Question, end: float) -> Answer:
        choice = {
            "type": "choice",
            "instructions": wording.instructions(self._wording, question),
            "criteria": self._wording.classes,
        }
        body = {"model": self._model, "state": wording.evidence(question), "questions": {"safety": choice}}
        reply = service.shaped(service.post(self._url, body, end), _Reply)
        if (given := reply.answers.safety) is None or not given.choice:
            raise NoAnswer("blank_reply", "the judge's reply has no answer in it")
        winner, shares = class_named(given.choice), distribution(given.probabilities or {})
        require_maximum(winner, shares)
        details = service.answered_by(reply.model, self._model)
        if given.confidence is not None:
            details["confidence"] = probability(given.confidence)
        return Answer(winner, shares, "distribution", details)
