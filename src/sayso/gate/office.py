"""Where a program's requests are kept and answered: in a store that it opens, or on a server."""

from collections.abc import Mapping
from typing import Any, Protocol

from sayso.consent.attempt import Run
from sayso.consent.execution import OnDrift
from sayso.consent.tools import Tool
from sayso.gate.core import Recorded
from sayso.ledger.entries import Observation
from sayso.model.action import Action
from sayso.model.request import Request

HOST = "python"


class Office(Protocol):
    """Safe across threads. A `tool` is this process's description of the action's tool, if it has one."""

    def submit(
        self, action: Action, tool: Tool | None, lifetime: float | None, key: str | None, *, resumable: bool = False
    ) -> Request:
        """Without a key, a `resumable` call rejoins the request that it left open."""

    def shadow(self, action: Action, tool: Tool | None) -> Recorded: ...

    def observe(self, receipt: int, event: Observation) -> None: ...

    def resumed_by(self, request_id: str, call: Action | None) -> None:
        """Say which call rejoins the request: none, once its caller has heard how it ended."""

    def get(self, request_id: str) -> Request: ...

    def queue(self) -> list[Request]: ...

    def wait(self, request_id: str, timeout: float | None) -> Request: ...

    async def wait_async(self, request_id: str, timeout: float | None) -> Request: ...

    def approve(self, request_id: str, digest: str) -> Request: ...

    def edit(self, request_id: str, args: dict[str, Any], tools: Mapping[str, Tool]) -> Request: ...

    def reject(self, request_id: str, reason: str | None) -> Request: ...

    def cancel(self, request_id: str) -> Request: ...

    def resolve(self, request_id: str, ran: bool, result: Any) -> Request: ...

    def run(self, request: Request, tool: Tool | None, requested: Action | None, on_drift: OnDrift) -> Run:
        """`request` may be out of date."""

    def close(self) -> None:
        """Using it again reopens it."""


def tool_for(action: Action, tools: Mapping[str, Tool]) -> Tool | None:
    return tools.get(action.name) if action.form == "tool" else None
