"""Consent for a Python program: the tools that it has described, and its requests."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sayso.consent.attempt import Attempt
from sayso.consent.execution import OnDrift
from sayso.consent.functions import is_generator, layers, name_of, origin_of
from sayso.consent.records import Contract, Terms
from sayso.consent.signatures import freeze
from sayso.consent.tools import Tool
from sayso.gate.core import GateCore
from sayso.gate.desk import Desk
from sayso.gate.guard import GUARDED, Guard, wait_async
from sayso.identity.principals import OWNER, PROGRAM
from sayso.model.action import Action
from sayso.model.declaration import Declaration, Derivations
from sayso.model.errors import Drift, InvalidInput, InvalidPayload
from sayso.model.request import Outcome, Request

_HOST = "python"


class Library:
    def __init__(self, core: GateCore, lifetime: float | None) -> None:
        self._core = core
        self._lifetime = lifetime
        self._tools: dict[str, Tool] = {}
        self._origins: dict[str, str] = {}
        self._lock = threading.Lock()
        self._users = 0
        self._closing = False

    def desk(self) -> Desk:
        return Desk(self._core)

    @contextmanager
    def open_desk(self) -> Iterator[Desk]:
        """A desk that `close` leaves open for now: a run under way still has its outcome to store."""
        with self._lock:
            self._users += 1
        try:
            yield self.desk()
        finally:
            with self._lock:
                self._users -= 1
                self._close_if_due()

    def close(self) -> None:
        with self._lock:
            self._closing = True
            self._close_if_due()

    def name_for(self, function: Callable[..., Any], name: str | None) -> str:
        """The tool's name for a function that is about to be guarded."""
        if not callable(function) or isinstance(function, staticmethod):
            raise InvalidInput("guard takes a function; put it below @staticmethod, @classmethod and @property")
        if is_generator(function):
            raise InvalidInput("a generator does its work after it has returned, so it cannot be guarded")
        name, origin = name or name_of(function), origin_of(function)
        # A request knows its tool by name, so an approval for one of the two would run the other.
        if (first := self._origins.setdefault(name, origin)) != origin:
            raise InvalidInput(f"{first} is already guarded as {name}; give {origin} another `name`")
        return name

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
        return Guard(tool, self._terms(tool, self._lifetime), self.open_desk, timeout, key, on_edit).wrap(tool.function)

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

    def resolve(self, request_id: str, ran: bool, result: Any) -> Request:
        if not isinstance(ran, bool):
            raise InvalidInput(f"ran is True or False, not {ran!r}")
        if "value" not in freeze(result):
            raise InvalidInput(f"a {type(result).__name__} cannot be stored as a result; give one that JSON can hold")
        return self.desk().resolve(request_id, ran=ran, result=result).request

    def wait(self, request_id: str, timeout: float | None) -> Request:
        with self.open_desk() as desk:
            return desk.docket.wait(request_id, timeout).request

    async def wait_async(self, request_id: str, timeout: float | None) -> Request:
        with self.open_desk() as desk:
            await asyncio.to_thread(desk.docket.current, request_id)
            await wait_async(desk, request_id, timeout)
            return (await asyncio.to_thread(desk.docket.current, request_id)).request

    def execute(
        self, request_id: str, function: Callable[..., Any], requested: Action | None, on_drift: OnDrift
    ) -> Outcome:
        with self.open_desk() as desk:
            return self._attempt(desk, request_id, function, requested, on_drift).run()

    async def execute_async(
        self, request_id: str, function: Callable[..., Any], requested: Action | None, on_drift: OnDrift
    ) -> Outcome:
        with self.open_desk() as desk:
            attempt = await asyncio.to_thread(self._attempt, desk, request_id, function, requested, on_drift)
            return await attempt.run_async()

    def _attempt(
        self, desk: Desk, request_id: str, function: Callable[..., Any], requested: Action | None, on_drift: OnDrift
    ) -> Attempt:
        request = desk.docket.current(request_id).request
        receiver = function.__self__ if inspect.ismethod(function) else None
        plain = function.__func__ if inspect.ismethod(function) else function
        guarded = GUARDED.get(plain) if inspect.isfunction(plain) else None
        if not guarded and any(inspect.isfunction(layer) and layer in GUARDED for layer in layers(function)):
            raise InvalidInput("this wraps a guarded function, which would ask again; call it, or pass the one inside")
        if guarded and guarded.name != request.action.name:
            message = f"request {request.id} is for {request.action.name}, not for {guarded.name}"
            raise Drift(message, request, ("(tool)",))
        tool = guarded or self._tool_for(request.action)
        if tool:
            desk.docket.redeclare(request_id, tool.contract.declaration)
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

    def _close_if_due(self) -> None:
        if self._closing and not self._users:
            self._closing = False
            self._core.close()

    def _tool_for(self, action: Action) -> Tool | None:
        return self._tools.get(action.name) if action.form == "tool" else None

    def _terms(self, tool: Tool | None, lifetime: float | None) -> Terms:
        contract = tool.contract if tool else Contract()
        return Terms(PROGRAM, _HOST, lifetime, policy=self._core.explicit_policy, contract=contract)
