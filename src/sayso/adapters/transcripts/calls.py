"""A call from a transcript, in terms that are the same for every host."""

import json
from collections import Counter
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct

from sayso.model.action import Action

Host = Literal["claude-code", "codex"]
Outcome = Literal[
    "ran",
    "failed",  # an error, which may have come before it ran
    "refused",  # by a person, before it ran
    "blocked",  # by a rule, a hook or a host with nobody to ask
    "stopped",  # the transcript does not say who stopped it, or whether it had begun
    "unknown",  # no result was written
]


class Call(Struct, kw_only=True):
    """`action` is what people are shown. `steps` are what is judged in its place, if there are any.

    `approved` is True if a person said yes, False if nobody was asked, and None if the transcript does not say.
    `created` is a file that the transcript shows the call to have made from nothing.
    """

    id: str
    time: datetime
    action: Action
    steps: tuple[Action, ...] = ()
    outcome: Outcome = "unknown"
    approved: bool | None = None
    created: str | None = None


class Problems:
    """How often each thing went wrong, and the first place where it did."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, str] = {}

    def note(self, what: str, where: str) -> None:
        self.counts[what] += 1
        self.first.setdefault(what, where)


def moment_of(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def folder_of(text: str | None) -> str:
    """A relative folder, or one from Windows, must not be taken as lying under the current one."""
    if text is None or not text.startswith("/"):
        raise ValueError("no working directory")
    return text


def text_of(content: Any) -> str:
    """A result is either text or a list of parts."""
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else json.dumps(content)
