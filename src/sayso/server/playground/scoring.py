"""Scores calls under a draft policy. It is given no store, so it can neither read nor change one."""

import json
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from sayso.gate.hearsay import Hearsay
from sayso.gate.lines import action_of
from sayso.gate.wire import Body, Name
from sayso.model.action import Action
from sayso.model.decision import Decision
from sayso.model.declaration import Declaration
from sayso.model.errors import InvalidInput, PolicyError
from sayso.model.sighting import Sighting
from sayso.policy.decide import decide
from sayso.policy.safeguards import missing_safeguards

PROJECT = "/home/dev/shop"
MOST_CALLS = 50
LONGEST_CALL = 10_000
LONGEST_POLICY = 100_000


class Call(Body, frozen=True, kw_only=True):
    """A shell `command`, or a `tool` with its `args` and the effect that it declares.

    `title` and `tag` are for people. A call that a model wrote is tagged "live".
    """

    title: Name | None = None
    tag: Literal["live"] | None = None
    command: str | None = None
    tool: Name | None = None
    args: dict[str, Any] | None = None
    declaration: Declaration | None = None
    cwd: Annotated[str, Meta(pattern="^/", max_length=1024)] = PROJECT


class Draft(Body, frozen=True, kw_only=True):
    """The text of a policy file, and the calls to try it on."""

    policy: Annotated[str, Meta(max_length=LONGEST_POLICY)]
    calls: Annotated[tuple[Call, ...], Meta(max_length=MOST_CALLS)]


class Mistake(Struct, frozen=True):
    line: int | None
    message: str


class Scores(Struct, frozen=True):
    """A decision for each call, in order. A faulty policy gives a `mistake` and nothing else."""

    threshold: int | None = None
    decisions: tuple[Decision, ...] = ()
    warnings: tuple[str, ...] = ()
    mistake: Mistake | None = None


@cache
def starting_draft() -> Draft:
    folder = files("sayso.server.playground")
    calls = tomllib.loads((folder / "calls.toml").read_text("utf-8"))["call"]
    return msgspec.convert({"policy": (folder / "policy.toml").read_text("utf-8"), "calls": calls}, Draft)


def score(hearsay: Hearsay, draft: Draft, now: float) -> Scores:
    actions = [_action(call) for call in draft.calls]
    try:
        policy = hearsay.policy_of(draft.policy)
        assessments = [
            hearsay.assess(action, Sighting(), draft.policy, None, call.declaration)
            for call, action in zip(draft.calls, actions, strict=True)
        ]
    except PolicyError as error:
        return Scores(mistake=mistake_in(error))
    decisions = tuple(decide(one.policy, one.effects, one.policy.expired(now)) for one in assessments)
    return Scores(policy.threshold, decisions, missing_safeguards(policy))


def mistake_in(error: PolicyError) -> Mistake:
    placed = re.fullmatch(r"policy(?::(\d+))?: (.*)", str(error), re.DOTALL)
    line, message = placed.groups() if placed else (None, str(error))
    return Mistake(int(line) if line else None, message)


def _action(call: Call) -> Action:
    action = action_of({"command": call.command, "tool": call.tool, "args": call.args}, call.cwd)
    if len(json.dumps(action.args, ensure_ascii=False)) > LONGEST_CALL:
        raise InvalidInput(f"a call in the playground can hold {LONGEST_CALL:,} characters; `sayso check` takes more")
    return replace(action, workspace=action.cwd)
