"""A call of a guarded function: submit it, wait for a person if need be, and run what was approved."""

import asyncio
import functools
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct

from sayso.consent.attempt import Attempt
from sayso.consent.docket import POLL_SECONDS
from sayso.consent.functions import is_async
from sayso.consent.payloads import checked
from sayso.consent.records import Terms
from sayso.consent.signatures import KEY_PARAMETER
from sayso.consent.tools import Tool
from sayso.gate.desk import Desk
from sayso.model.action import Action
from sayso.model.errors import Denied, Drift, NotApproved, Stale, ToolFailed
from sayso.model.request import Outcome

# Each wrapper's tool, so that executing a wrapper runs the function inside and does not ask a second time.
GUARDED: WeakKeyDictionary[Callable[..., Any], Tool] = WeakKeyDictionary()


class Guard(Struct, frozen=True):
    tool: Tool
    terms: Terms
    desk: Callable[[], AbstractContextManager[Desk]]
    timeout: float | None
    key: Callable[[dict[str, Any]], str] | None
    on_edit: Callable[[Any, str], Any] | None

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.desk() as desk:
                return _GuardedCall(self, desk, args, kwargs).run()

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            with self.desk() as desk:
                return await (await asyncio.to_thread(_GuardedCall, self, desk, args, kwargs)).run_async()

        wrapper = functools.wraps(function)(call_async if is_async(function) else call)
        GUARDED[wrapper] = self.tool
        return wrapper


class _GuardedCall:
    def __init__(self, guard: Guard, desk: Desk, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        tool = guard.tool
        assert tool.signature is not None
        self._guard = guard
        self._desk = desk
        self._deadline = None if guard.timeout is None else time.monotonic() + guard.timeout
        payload, self._own = tool.signature.split(args, kwargs)
        self._action = Action.tool(tool.name, payload)
        self._key = self._own.pop(KEY_PARAMETER, None)
        if self._key == "":
            self._key = None
        if self._key is None and guard.key:
            self._key = guard.key(tool.signature.typed(checked(self._action, tool.contract).args))
        record = self._desk.docket.submit(
            self._action, guard.terms, key=self._key, resumable=True, complete=tool.complete
        )
        self._id = record.request.id

    def run(self) -> Any:
        while True:
            self._desk.docket.wait(self._id, self._seconds_left())
            with self._reporting():
                attempt = self._attempt()
                outcome = attempt.run()
                break
        return self._deliver(attempt, outcome)

    async def run_async(self) -> Any:
        while True:
            await wait_async(self._desk, self._id, self._seconds_left())
            with self._reporting():
                attempt = await asyncio.to_thread(self._attempt)
                outcome = await attempt.run_async()
                break
        return self._deliver(attempt, outcome)

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0)

    def _attempt(self) -> Attempt:
        tool = self._guard.tool
        assert tool.function is not None
        self._desk.docket.redeclare(self._id, tool.contract.declaration)
        return Attempt(
            self._desk.runs,
            self._id,
            tool.function,
            holder=self._guard.terms.requester,
            requested=self._action,
            on_drift="degrade" if self._guard.on_edit else "abort",
            signature=tool.signature,
            own=self._own,
            complete=tool.complete,
        )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Lets a refusal through to the caller, unless the request is being asked again and there is time to wait."""
        try:
            yield
        except (NotApproved, Denied, Drift, Stale) as refusal:
            if refusal.request.id != self._id:
                raise  # From some other guarded call, made while deriving a field.
            if isinstance(refusal, Stale):
                return
            if isinstance(refusal, Drift):
                self._resumed_by(refusal.request.action)
            elif refusal.request.state != "pending":
                self._resumed_by(None)
            elif self._seconds_left() != 0:
                return
            else:
                self._resumed_by(self._action)
            raise

    def _resumed_by(self, call: Action | None) -> None:
        if self._key is None:
            self._desk.docket.set_handle(self._id, call)

    def _deliver(self, attempt: Attempt, outcome: Outcome) -> Any:
        self._resumed_by(None)
        if outcome.error is not None and outcome.notice and self._guard.on_edit:
            # The tool's own exception would not tell the agent that it was other arguments that failed.
            message = f"{outcome.notice} It ran once, and {outcome.error}"
            raise ToolFailed(message, outcome.request) from attempt.failure
        if attempt.failure is not None:
            raise attempt.failure
        if outcome.notice and self._guard.on_edit:
            return self._guard.on_edit(outcome.result, outcome.notice)
        return outcome.result


async def wait_async(desk: Desk, request_id: str, timeout: float | None) -> None:
    deadline = None if timeout is None else time.monotonic() + timeout
    while await asyncio.to_thread(desk.docket.is_waiting, request_id):
        if deadline is not None and time.monotonic() >= deadline:
            return
        await asyncio.sleep(POLL_SECONDS)
