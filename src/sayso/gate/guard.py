"""A call of a guarded function: submit it, wait for a person if need be, and run what was approved."""

import asyncio
import functools
import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct

from sayso.consent.attempt import Attempt
from sayso.consent.docket import POLL_SECONDS
from sayso.consent.payloads import checked
from sayso.consent.records import Terms
from sayso.consent.signatures import KEY_PARAMETER
from sayso.consent.tools import Tool
from sayso.gate.desk import Desk
from sayso.model.action import Action
from sayso.model.errors import Denied, Drift, NotApproved
from sayso.model.request import Outcome

# Each wrapper's tool, so that executing a wrapper runs the function inside and does not ask a second time.
GUARDED: WeakKeyDictionary[Callable[..., Any], Tool] = WeakKeyDictionary()


class Guard(Struct, frozen=True):
    tool: Tool
    terms: Terms
    desk: Callable[[], Desk]
    timeout: float | None
    key: Callable[[dict[str, Any]], str] | None
    on_edit: Callable[[Any, str], Any] | None

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return _GuardedCall(self, args, kwargs).run()

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await (await asyncio.to_thread(_GuardedCall, self, args, kwargs)).run_async()

        wrapper = functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
        GUARDED[wrapper] = self.tool
        return wrapper


class _GuardedCall:
    def __init__(self, guard: Guard, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        tool = guard.tool
        assert tool.signature is not None
        self._guard = guard
        self._desk = guard.desk()
        self._deadline = None if guard.timeout is None else time.monotonic() + guard.timeout
        payload, self._own = tool.signature.split(args, kwargs)
        self._action = Action.tool(tool.name, payload)
        self._key = self._own.pop(KEY_PARAMETER, None) or None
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
                return self._deliver(attempt, attempt.run())

    async def run_async(self) -> Any:
        while True:
            await wait_async(self._desk, self._id, self._seconds_left())
            with self._reporting():
                attempt = await asyncio.to_thread(self._attempt)
                return self._deliver(attempt, await attempt.run_async())

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0)

    def _attempt(self) -> Attempt:
        tool = self._guard.tool
        assert tool.function is not None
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
        docket = self._desk.docket
        try:
            yield
        except (NotApproved, Denied, Drift) as refusal:
            if refusal.request.id != self._id:
                raise  # The tool's own, from some other guarded call that it made.
            if isinstance(refusal, Drift):
                docket.set_handle(self._id, refusal.request.action)
            elif refusal.request.state != "pending":
                docket.set_handle(self._id, None)
            elif self._seconds_left() != 0:
                return
            elif self._key is None:
                docket.set_handle(self._id, self._action)
            raise

    def _deliver(self, attempt: Attempt, outcome: Outcome) -> Any:
        self._desk.docket.set_handle(self._id, None)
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
