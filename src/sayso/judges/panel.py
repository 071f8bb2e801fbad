"""Asks a policy's judges."""

import hashlib
import time
from typing import Any

from sayso.judges import wording
from sayso.judges.answer import Answer, Judge, NoAnswer
from sayso.judges.backends import chat_for, judge_for, model_of
from sayso.judges.memory import Breakers, Memory, Tally
from sayso.judges.question import Question
from sayso.model.errors import SaysoError
from sayso.model.opinion import ANSWERED, JUDGE, Opinion
from sayso.outbound.faults import Fault, Outage, TimedOut
from sayso.policy.document import Backend, Judging

CACHED = "cached"
# Of the deadline, when a second judge waits behind the first.
_FIRST_SHARE = 0.6
_WRITING_BUDGET = 4096

_answers: Memory[Answer] = Memory(most=1024, seconds=600)
_breakers = Breakers(limit=3, pause=30)
_tally = Tally()


class ProviderUnavailable(SaysoError):
    """No chat model is configured, or it gave no text."""

    code = "provider_unavailable"


class _Unreached(Fault):
    """The judge said nothing at all, so another may stand in."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def ask(judging: Judging, question: Question) -> Opinion:
    """Never raises, and is back within the deadline. Safe across threads."""
    start = time.monotonic()
    details: dict[str, Any] = {}
    winner, probabilities = None, None
    try:
        answer = _consult(judging, question, start, details)
    except Fault as fault:
        code, details["error"] = fault.code, str(fault)
    except Exception as error:
        code, details["error"] = "internal_error", f"asking the judge failed ({type(error).__name__})"
    else:
        code, winner, probabilities = ANSWERED, answer.winner, dict(answer.probabilities)
        details |= {"basis": answer.basis, **answer.details}
    _tally.add(CACHED if details.get("cached") else code)
    return Opinion(JUDGE, code, round((time.monotonic() - start) * 1000), details, winner, probabilities)


def write(judging: Judging, instructions: str, prompt: str, seconds: float) -> str:
    """Free text from the first chat model among the judges. Raises a `SaysoError` if there is none, or it fails."""
    end = time.monotonic() + seconds
    backend = next((one for one in judging.backend if one.kind == "openai"), None)
    if backend is None:
        raise ProviderUnavailable('no chat model is configured; add a [[judge.backend]] of kind "openai"')
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
    try:
        return chat_for(backend).complete(messages, _WRITING_BUDGET, end, weighed=False).text
    except Fault as fault:
        raise ProviderUnavailable(str(fault)) from None


def counts() -> dict[str, int]:
    """This process's opinions, by code. Answers from the cache are counted apart, as `CACHED`."""
    return _tally.counts()


def problems(judging: Judging) -> list[str]:
    """What would keep each judge from answering, as far as can be told without calling it."""
    found = []
    for number, backend in enumerate(judging.backend, 1):
        try:
            judge_for(backend)
        except Fault as fault:
            found.append(f"judge {number} ({backend.kind}): {fault}")
    return found


def _consult(judging: Judging, question: Question, start: float, details: dict[str, Any]) -> Answer:
    """Leaves in `details` what is known of the last judge tried, however that ends."""
    first, last = judging.backend[0], judging.backend[-1]
    if len(judging.backend) > 1:
        try:
            return _answer_from(first, question, start + judging.deadline * _FIRST_SHARE, details)
        except _Unreached as fault:
            details.clear()
            details |= {"failover": True, "first_failure": fault.code}
    return _answer_from(last, question, start + judging.deadline, details)


def _answer_from(backend: Backend, question: Question, end: float, details: dict[str, Any]) -> Answer:
    details |= {"backend": backend.kind, "model": model_of(backend)}
    judge = judge_for(backend)
    details["criteria"] = judge.criteria
    wording.require_whole(question)
    key = backend, judge.criteria, hashlib.sha256(ascii(question).encode()).digest()
    if (answer := _answers.get(key)) is not None:
        details["cached"] = True
        return answer
    answer = _through_breaker(backend, judge, question, end)
    _answers.put(key, answer)
    return answer


def _through_breaker(backend: Backend, judge: Judge, question: Question, end: float) -> Answer:
    """Only silence trips it. If odd answers did, an agent could provoke three and so choose its judge."""
    if not _breakers.admits(backend):
        raise _Unreached("circuit_open", "the judge has failed several times in a row, and is being left to recover")
    try:
        answer = judge.answer(question, end)
    except Fault as fault:
        failure = _named(fault)
        if isinstance(failure, _Unreached):
            _breakers.failed(backend)
        else:
            _breakers.replied(backend)
        raise failure from None
    _breakers.replied(backend)
    return answer


def _named(fault: Fault) -> Fault:
    if isinstance(fault, TimedOut):
        return _Unreached(fault.code, str(fault))
    if not isinstance(fault, Outage):
        return fault
    if fault.status is None or fault.status in (408, 429) or fault.status >= 500:
        return _Unreached(fault.code, str(fault))
    # The service is up and said no. Some content filters answer so.
    return NoAnswer("bad_credentials" if fault.status in (401, 403) else "request_refused", str(fault))
