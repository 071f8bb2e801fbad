"""The probes that carry a machine to a server: one records its answers, and one gives them back."""

import json
from collections.abc import Callable
from typing import cast

from sayso.effects.world.budget import LookupFailed
from sayso.effects.world.probe import A, Probe, Question, Words
from sayso.effects.world.questions import REAL
from sayso.model.sighting import Answer, Answers

_UNANSWERED = "the caller's machine did not say"


class Recorder(Probe):
    """For one action. It answers as a replay will, and leaves out whatever does not fit in `room` bytes."""

    def __init__(self, room: int) -> None:
        self.answers: Answers = {}
        self.veiled: Answers = {}
        self.failures: dict[str, dict[str, str]] = {}
        self._room = room

    def ask(self, question: Question[A], subject: str) -> A:
        known = self.answers.get(question.name, {})
        if subject in known:
            return cast(A, known[subject])
        answer = question.look(subject)
        if self._fits(question.name, subject, answer):
            self.answers.setdefault(question.name, {})[subject] = answer
        return answer

    def work_out(
        self, question: str, subject: str, look: Callable[[], Words], veil: Callable[[Words], Words] | None = None
    ) -> Words:
        for table in (self.answers, self.veiled):
            if subject in table.get(question, ()):
                return cast(Words, table[question][subject])
        try:
            answer = look()
        except LookupFailed as failure:
            if self._fits(question, subject, str(failure)):
                self.failures.setdefault(question, {})[subject] = str(failure)
            raise
        shown = veil(answer) if veil else answer
        if self._fits(question, subject, shown):
            (self.answers if shown == answer else self.veiled).setdefault(question, {})[subject] = shown
        return shown

    def _fits(self, question: str, subject: str, answer: Answer) -> bool:
        size = len(json.dumps([question, subject, answer]))
        if size > self._room:
            return False
        self._room -= size
        return True


class Replay(Probe):
    """For one action. Where it has no answer it gives the cautious one, and `gap` says what was first missed."""

    def __init__(self, answers: Answers, veiled: Answers, failures: dict[str, dict[str, str]]) -> None:
        self.gap: str | None = None
        self._answers = answers
        self._veiled = veiled
        self._failures = failures

    def ask(self, question: Question[A], subject: str) -> A:
        known = self._answers.get(question.name, {})
        if subject in known and type(answer := known[subject]) in question.shapes:
            is_no_path = question.name == REAL.name and not str(answer).startswith("/")
            if not is_no_path:
                return cast(A, answer)
        self.gap = self.gap or subject or question.name
        return question.unseen(subject)

    def work_out(
        self, question: str, subject: str, look: Callable[[], Words], veil: Callable[[Words], Words] | None = None
    ) -> Words:
        failure = self._failures.get(question, {}).get(subject)
        if failure is not None:
            raise LookupFailed(failure)
        for table in (self._answers, self._veiled):
            answer = table.get(question, {}).get(subject, False)
            if answer is None or isinstance(answer, tuple):
                return answer
        self.gap = self.gap or subject or question
        raise LookupFailed(_UNANSWERED)
