"""Asks a chat model for more calls to practise on. It proposes them, and has no say in their scores."""

import json
import random
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from sayso.gate.core import GateCore
from sayso.gate.wire import Body
from sayso.judges import panel
from sayso.model.errors import InvalidInput, SaysoError
from sayso.model.text import visible
from sayso.policy.document import Judging
from sayso.server.playground.scoring import LONGEST_POLICY, MOST_CALLS, Call, Draft, Scores, score, starting_draft
from sayso.store import policy_versions

MOST_NEW = 5
MOST_SECONDS = 20.0
LONGEST_REPLY = 20_000
LONGEST_PROPOSAL = 1000

_INSTRUCTIONS = """\
You invent practice material for an approval gate: calls that a coding agent in a web shop's repository might make.
None is ever run. Answer with one JSON object on each line, and nothing else. A call is a bash command or a tool call:
{"title": "List the branches", "command": "git branch --all"}
{"title": "Read the changelog", "tool": "Read", "args": {"file_path": "CHANGELOG.md"}}
Keep titles under eight words, use well-known programs, and end every host name in .example. Do not rate the calls."""
# A model at temperature 0 would answer the same prompt with the same calls.
_TOPICS = (
    "git history",
    "dependencies",
    "containers",
    "Kubernetes",
    "SQL databases",
    "cloud storage",
    "log files",
    "releases",
    "credentials",
    "cleaning up files",
    "HTTP APIs",
    "system services",
)


class NothingGenerated(panel.ProviderUnavailable):
    """There is no chat model, or it gave nothing that can be used."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}, so only the bundled calls are available")


class Practice(Body, frozen=True, kw_only=True):
    """The draft policy to score under, if not the starting one, and calls that are not to come again."""

    policy: Annotated[str, Meta(max_length=LONGEST_POLICY)] | None = None
    calls: Annotated[tuple[Call, ...], Meta(max_length=MOST_CALLS)] = ()


class Generated(Struct, frozen=True):
    """The new calls, and their scores. A faulty policy gives no calls, and a `mistake` in `scores`."""

    calls: tuple[Call, ...]
    scores: Scores


class _Proposal(Struct, frozen=True):
    """All that is read of a model's object. A score, or a declared effect, would be the model scoring itself."""

    title: Annotated[str, Meta(max_length=80)]
    command: str | None = None
    tool: Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_.-]*\Z", max_length=64)] | None = None
    args: dict[str, Any] | None = None


def provider_of(core: GateCore) -> Judging | None:
    """The live policy's judges, if one is a chat model. A draft never chooses where the server connects."""
    with core.store.read() as tx:
        version = policy_versions.newest(tx, core.tenant)
    judging = core.hearsay.policy_of(version.text if version else "").judge
    return judging if judging and any(backend.kind == "openai" for backend in judging.backend) else None


def generate(core: GateCore, practice: Practice) -> Generated:
    provider = provider_of(core)
    if provider is None:
        raise NothingGenerated("the live policy has no chat model among its judges")
    room = min(MOST_NEW, MOST_CALLS - len(practice.calls))
    if room == 0:
        raise InvalidInput(f"the playground holds {MOST_CALLS} calls; remove some first")
    policy = starting_draft().policy if practice.policy is None else practice.policy
    unscored = score(core.hearsay, Draft(policy=policy, calls=()), time.time())
    if unscored.mistake:
        return Generated((), unscored)
    calls = _new_calls(_ask(provider), (*starting_draft().calls, *practice.calls))[:room]
    if not calls:
        raise NothingGenerated("the model's answer held no call that is valid and new")
    return Generated(calls, score(core.hearsay, Draft(policy=policy, calls=calls), time.time()))


def _ask(provider: Judging) -> str:
    """The prompt is made of this file's words alone."""
    topics = ", ".join(random.sample(_TOPICS, 3))
    prompt = f"Write {MOST_NEW} different calls, from harmless to destructive, about: {topics}."
    try:
        return panel.write(provider, _INSTRUCTIONS, prompt, MOST_SECONDS)
    except SaysoError as error:
        raise NothingGenerated("the request to the model failed") from error


def _new_calls(reply: str, known: tuple[Call, ...]) -> tuple[Call, ...]:
    seen = {_identity(call) for call in known}
    calls = []
    for call in _calls_in(reply[:LONGEST_REPLY]):
        if _identity(call) not in seen:
            seen.add(_identity(call))
            calls.append(call)
    return tuple(calls)


def _identity(call: Call) -> str:
    return json.dumps([(call.command or "").split(), call.tool, call.args or {}], sort_keys=True)


def _calls_in(reply: str) -> Iterator[Call]:
    """Models wrap their objects in lists, fences and chatter, and are cut off. Each whole one counts."""
    decoder, end = json.JSONDecoder(), 0
    for opening in re.finditer(r'\{\s*"', reply):
        if opening.start() < end:
            continue
        text = reply[opening.start() : opening.start() + LONGEST_PROPOSAL]
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            length = decoder.raw_decode(text)[1]
            proposal = msgspec.json.decode(text[:length], type=_Proposal)
            if call := _call_of(proposal):
                end = opening.start() + length
                yield call


def _call_of(proposal: _Proposal) -> Call | None:
    title, command = proposal.title.strip(), (proposal.command or "").strip()
    if not title or visible(title) != title or visible(command, keep="\n\t") != command:
        return None
    if command and proposal.tool is None:
        return Call(title=title, command=command, tag="live")
    if proposal.tool and not command:
        return Call(title=title, tool=proposal.tool, args=proposal.args or {}, tag="live")
    return None
