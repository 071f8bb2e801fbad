"""A judge on loopback that says what a test tells it to.

    with mock_judge(says("APPROVE", approve=0.9, deny=0.04)) as judge:
        policy_text = judge.policy          # a [judge] table; `judge.judging` is the same thing, parsed
        judge.script(says("DENY"), fails(500))
        judge.questions                     # the agent's data in each request; `judge.calls` has the whole requests

Replies are used in order, and the last one repeats. A reply is JSON, or a function of the request's body.
Sound answers are cached, so ask another question to get the next reply, or call `forget()`.
"""

import json
import math
import threading
import tomllib
from contextlib import contextmanager

import msgspec

from sayso.judges import chat, panel
from sayso.policy.document import Judging
from tests.support.json_service import json_service, reply

SILENCE = object()


def says(text, finish="stop", **chances):
    """A chat model's reply. With chances (`approve=0.9, deny=0.1`) it has logprobs; what is missing is `escalate`."""
    tokens = [token(text, {name.upper(): chance for name, chance in chances.items()})] if chances else None
    return completion(text, tokens, finish)


def completion(text, tokens=None, finish="stop"):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"message": message, "finish_reason": finish, "logprobs": tokens and {"content": tokens}}]}


def token(text, chances):
    """The token that was written, among the `chances` of each candidate."""
    top = [{"token": name, "logprob": math.log(chance) if chance else -9999.0} for name, chance in chances.items()]
    return {**next(one for one in top if one["token"] == text), "top_logprobs": top}


def chooses(choice, confidence=0.7, **probabilities):
    """Jev's reply, for `mock_judge(..., kind="jev")`."""
    answer = {"type": "choice", "choice": choice, "confidence": confidence, "probabilities": probabilities}
    return {"model": "mock", "usage": {"input_tokens": 1, "output_tokens": 1}, "answers": {"safety": answer}}


def fails(status, message="no"):
    return lambda body: iter([reply(json.dumps({"error": {"message": message}}).encode(), status)])


def policy_naming(*judges, **settings):
    """The text of a `[judge]` table, with settings such as `deadline=0.2`."""
    lines = ["[judge]", *(f"{name} = {json.dumps(value)}" for name, value in settings.items())]
    return "\n".join([*lines, *(judge.backend for judge in judges)])


def judging_by(*judges, **settings):
    return msgspec.convert(tomllib.loads(policy_naming(*judges, **settings))["judge"], Judging)


def forget():
    """Empties this process's cache, breakers and counts."""
    for remembered in (panel._answers, panel._breakers, panel._tally, chat.refusals):
        remembered.clear()


class MockJudge:
    def __init__(self, service, kind):
        self._over, self._lock = service.over, threading.Lock()
        self.calls = service.calls
        self.url = service.url + ("/v1" if kind == "openai" else "")
        self.backend = f'[[judge.backend]]\nkind = "{kind}"\nurl = "{self.url}"\nmodel = "mock"\n'
        self.policy, self.judging = policy_naming(self), judging_by(self)

    def script(self, *replies):
        self._replies = list(replies)

    @property
    def questions(self):
        return [question_in(call.body) for call in self.calls]

    def answer(self, body):
        with self._lock:
            scripted = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        if scripted is SILENCE:
            self._over.wait()
            return iter([])
        return scripted(body) if callable(scripted) else scripted


def question_in(body):
    """The agent's data in a request: `command`, and any of `cwd`, `intent`, `recent` and `effects`."""
    return body["state"] if "state" in body else json.loads(body["messages"][-1]["content"])


@contextmanager
def mock_judge(*replies, kind="openai"):
    """With no replies, it approves everything. `SILENCE` never answers."""
    # A port can come round again, and with it what was remembered of the last judge there.
    forget()
    with json_service() as service:
        judge = MockJudge(service, kind)
        judge.script(*(replies or [says("APPROVE")]))
        service.answer = judge.answer
        yield judge
