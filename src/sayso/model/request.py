"""An action that was submitted to the gate, and what came of it."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from sayso.model.action import Action
from sayso.model.decision import Decision
from sayso.model.errors import ToolFailed

# How many seconds a request waits for a person, unless its maker says otherwise.
DEFAULT_LIFETIME = 24 * 3600.0

State = Literal[
    "pending",  # waits for a person
    "approved",  # may run, once
    "denied",
    "rejected",
    "expired",
    "cancelled",
    "running",
    "released",  # handed to a host, which runs it
    "succeeded",
    "failed",
    "unknown",  # it started, and nobody knows how it ended
]


class Request(Struct, frozen=True, kw_only=True):
    """A request as it stood when it was fetched.

    `action` is what would run. After an edit, `original` is what was asked for. `digest` covers all that a person is
    shown: the action, the scripts that it runs, its effects and the rules that fired. `reason` says why it was
    closed, or why it is being asked again.
    """

    id: str
    state: State
    digest: str
    action: Action
    decision: Decision
    created: datetime
    expires: datetime | None = None
    key: str | None = None
    original: Action | None = None
    reason: str | None = None


class Outcome(Struct, frozen=True):
    """What the one run of a request gave. `notice` tells the agent of an edit, or of arguments that were refused."""

    request: Request
    _result: Any = None
    error: str | None = None
    notice: str | None = None

    @property
    def result(self) -> Any:
        """What the tool returned. Raises `ToolFailed` if it did not, so that no failure can pass for a result."""
        if self.error is not None:
            raise ToolFailed(f"{self.request.action.name} ran once, and {self.error}", self.request)
        return self._result
