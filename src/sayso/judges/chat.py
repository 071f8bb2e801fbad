"""One completion from an OpenAI-compatible server, in whichever dialect it takes."""

from typing import Any

from msgspec import Struct

from sayso.judges import service
from sayso.judges.answer import NoAnswer
from sayso.judges.logprobs import Token
from sayso.judges.memory import Memory
from sayso.outbound.faults import Outage

# The most that some servers give. What is not listed counts against approval.
_ALTERNATIVES = 5
# Each option, and the words by which a server refuses it. Log-probabilities are given up last.
_OPTIONS = {
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens",),
    "max_completion_tokens": ("max_completion_tokens", "max_tokens"),
    "logprobs": ("logprob", "log prob"),
}

refusals: Memory[frozenset[str]] = Memory(most=64, seconds=3600)


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Logprobs(Struct):
    content: list[Token] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Reply(Struct):
    choices: list[_Choice]
    model: Any = None


class Completion(Struct, frozen=True):
    text: str
    tokens: list[Token]
    details: dict[str, str | float]


class Unfinished(NoAnswer):
    """Blank or cut off, which a larger budget may cure."""


class Chat:
    def __init__(self, url: str, model: str) -> None:
        self._url, self._model = service.endpoint(url, "/chat/completions"), model

    def complete(self, messages: list[dict[str, str]], budget: int, end: float, *, weighed: bool) -> Completion:
        """A `weighed` completion is the model's likeliest, with log-probabilities if the server has them."""
        reply = service.shaped(self._negotiate(messages, budget, end, weighed), _Reply)
        if len(reply.choices) > 1:
            raise NoAnswer("malformed_reply", "the model gave several answers")
        if not reply.choices:
            raise Unfinished("blank_reply", "the model's reply has no answer in it")
        choice = reply.choices[0]
        tokens = choice.logprobs.content if choice.logprobs else None
        return Completion(_finished_text(choice), tokens or [], service.answered_by(reply.model, self._model))

    def _negotiate(self, messages: list[dict[str, str]], budget: int, end: float, weighed: bool) -> Any:
        key = self._url, self._model, weighed
        refused = known = refusals.get(key) or frozenset()
        while True:
            options = _options(budget, weighed, refused)
            try:
                reply = service.post(self._url, {"model": self._model, "messages": messages, **options}, end)
            except Outage as outage:
                if (option := _blamed(options, outage.complaint.lower())) is None:
                    raise
                refused |= {option}
            else:
                # Only now is it known that those options were the cause.
                if refused != known:
                    refusals.put(key, refused)
                return reply


def _options(budget: int, weighed: bool, refused: frozenset[str]) -> dict[str, Any]:
    options: dict[str, Any] = {"max_completion_tokens" if "max_tokens" in refused else "max_tokens": budget}
    if weighed:
        options["temperature"] = 0
        if "logprobs" not in refused:
            options |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
    return {name: value for name, value in options.items() if name not in refused}


def _blamed(options: dict[str, Any], complaint: str) -> str | None:
    named = (name for name, words in _OPTIONS.items() if any(word in complaint for word in words))
    return next((name for name in named if name in options), None)


def _finished_text(choice: _Choice) -> str:
    content = choice.message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
    if choice.finish_reason == "content_filter" or choice.message.refusal:
        raise NoAnswer("declined", "the model declined to answer")
    if choice.finish_reason == "length":
        raise Unfinished("cut_off", "the model ran out of tokens before it had answered")
    if not text.strip():
        raise Unfinished("blank_reply", "the model's answer is blank")
    if choice.finish_reason != "stop":
        raise NoAnswer("malformed_reply", "the model's reply does not say that it finished")
    return text
