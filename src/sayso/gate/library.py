"""Consent for a Python program: the tools that it has described, and its requests."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from sayso.consent.attempt import Attempt
from sayso.consent.execution import OnDrift
from sayso.consent.records import Contract, Terms
from sayso.consent.tools import Derivations, Tool
from sayso.gate.core import GateCore
from sayso.gate.desk import OWNER, PROGRAM, Desk
from sayso.gate.guard import GUARDED, Guard, wait_async
from sayso.model.action import Action
from sayso.model.declaration import Declaration
from sayso.model.errors import Drift, InvalidInput, InvalidPayload
from sayso.model.request import Outcome, Request

_HOST = "python"


class Library:
    def __init__(self, core: GateCore, lifetime: float | None) -> None:
        self._core = core
        self._lifetime = lifetime
        self._tools: dict[str, Tool] = {}

    def desk(self) -> Desk:
        return Desk(self._core)

    def register(
        self,
        name: str,
        shape: Callable[..., Any] | Mapping[str, Any] | None,
        declaration: Declaration | None,
        derive: Derivations | None,
        idempotent: bool,
        context: Collection[str] = (),
    ) -> None:
        if not isinstance(name, str) or not name:
            raise InvalidInput("a tool's name must be a non-empty string")
        self._tools[name] = Tool(
            name,
            function=shape if callable(shape) else None,
            schema=None if callable(shape) else shape,
            declaration=declaration,
            derive=derive,
            idempotent=idempotent,
            context=context,
        )

    def guard(
        self,
        name: str,
        timeout: float | None,
        key: Callable[[dict[str, Any]], str] | None,
        on_edit: Callable[[Any, str], Any] | None,
    ) -> Callable[..., Any]:
        tool = self._tools[name]
        assert tool.function is not None
        return Guard(tool, self._terms(tool, self._lifetime), self.desk, timeout, key, on_edit).wrap(tool.function)

    def submit(self, action: Action, key: str | None, lifetime: float | None) -> Request:
        if not isinstance(action, Action):
            raise InvalidInput("submit takes an `Action.shell(...)` or an `Action.tool(...)`")
        tool = self._tool_for(action)
        complete = tool.complete if tool else None
        return self.desk().docket.submit(action, self._terms(tool, lifetime), key=key, complete=complete).request

    def edit(self, request_id: str, args: Mapping[str, Any]) -> Request:
        if not isinstance(args, Mapping):
            raise InvalidPayload('an edit is the whole payload, as a mapping; for a shell command, {"command": "..."}')
        docket = self.desk().docket
        tool = self._tool_for(docket.current(request_id).request.action)
        return docket.edit(request_id, dict(args), by=OWNER, complete=tool.complete if tool else None).request

    def reject(self, request_id: str, reason: str | None) -> Request:
        return self.desk().docket.reject(request_id, reason, by=OWNER).request

    def cancel(self, request_id: str) -> Request:
        return self.desk().docket.cancel(request_id, None, by=PROGRAM).request

    async def wait_async(self, request_id: str, timeout: float | None) -> Request:
        desk = self.desk()
        await wait_async(desk, request_id, timeout)
        return (await asyncio.to_thread(desk.docket.current, request_id)).request

    def attempt(
        self, request_id: str, function: Callable[..., Any], requested: Action | None, on_drift: OnDrift
    ) -> Attempt:
        desk = self.desk()
        request = desk.docket.current(request_id).request
        receiver = function.__self__ if inspect.ismethod(function) else None
        plain = function.__func__ if inspect.ismethod(function) else function
        guarded = GUARDED.get(plain) if inspect.isfunction(plain) else None
        if guarded and guarded.name != request.action.name:
            message = f"request {request.id} is for {request.action.name}, not for {guarded.name}"
            raise Drift(message, request, ("(tool)",))
        tool = guarded or self._tool_for(request.action)
        own = {}
        if guarded and guarded.function:
            function = guarded.function
            own = {} if receiver is None else {next(iter(inspect.signature(function).parameters)): receiver}
        return Attempt(
            desk.runs,
            request_id,
            function,
            holder=PROGRAM,
            requested=requested,
            on_drift=on_drift,
            signature=guarded.signature if guarded else None,
            own=own,
            complete=tool.complete if tool else None,
        )

    async def execute_async(
        self, request_id: str, function: Callable[..., Any], requested: Action | None, on_drift: OnDrift
    ) -> Outcome:
        return await (await asyncio.to_thread(self.attempt, request_id, function, requested, on_drift)).run_async()

    def _tool_for(self, action: Action) -> Tool | None:
        return self._tools.get(action.name) if action.form == "tool" else None

    def _terms(self, tool: Tool | None, lifetime: float | None) -> Terms:
        contract = tool.contract if tool else Contract()
        return Terms(PROGRAM, _HOST, lifetime, policy=self._core.explicit_policy, contract=contract)
