"""Scripts for the model and the customer. A live model replaces the one, and the keyboard the other."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from .customer import Answer, Approve, Edit, Reject
from .menu import TOOL
from .model import Reply, ToolCall

_Line = TypeVar("_Line")


class ScriptDone(Exception):
    """The model's script or the customer's has run out."""


def scripted(lines: Iterable[_Line]) -> Callable[..., _Line]:
    """A function that gives the next line, whatever it is asked."""
    remaining = iter(lines)

    def next_line(*_: object) -> _Line:
        try:
            return next(remaining)
        except StopIteration:
            raise ScriptDone from None

    return next_line


@dataclass(frozen=True)
class Scenario:
    wish: str
    replies: list[Reply]
    answers: list[Answer]


def propose(*items: str, claiming: int) -> Reply:
    return Reply(calls=(ToolCall("call", TOOL, json.dumps({"items": items, "total_cents": claiming})),))


GOODBYE = Reply("Thanks for stopping by.")

SCENARIOS = {
    "wrong-total": Scenario(
        "A latte and a croissant, please.", [propose("latte", "croissant", claiming=100), GOODBYE], [Approve()]
    ),
    "off-menu": Scenario(
        "A mocha, or else a latte.",
        [propose("mocha", claiming=500), propose("latte", claiming=450), GOODBYE],
        [Approve()],
    ),
    "edit": Scenario(
        "Two lattes, please.", [propose("latte", "latte", claiming=900), GOODBYE], [Edit(["latte", "tea"]), Approve()]
    ),
    "reject": Scenario("An espresso, please.", [propose("espresso", claiming=300), GOODBYE], [Reject("I must run")]),
    "second-try": Scenario(
        "Something hot. You choose.",
        [propose("latte", claiming=450), propose("tea", claiming=275)],
        [Reject("no milk, please"), Approve()],
    ),
    "stubborn": Scenario("A pizza, please.", [propose("pizza", claiming=1200)] * 10, []),
}
