"""The one run of a request whose permit a server keeps."""

import asyncio
import contextvars
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from inspect import BoundArguments
from typing import TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from sayso.consent.attempt import Bind, Stored
from sayso.consent.comparing import differing_fields, with_edit_notice
from sayso.consent.execution import OnDrift
from sayso.consent.payloads import checked
from sayso.consent.tools import Tool
from sayso.gate.remote.connection import Exchange, encoded
from sayso.gate.remote.link import Link
from sayso.gate.remote.views import derived_fields, path_of, request_of
from sayso.gate.wire import LEASE_SECONDS, Attending, Finishing, Line, RequestView, Started, Starting
from sayso.model.action import Action
from sayso.model.errors import (
    AlreadyStarted,
    InvalidInput,
    LimitExceeded,
    OutcomeUnknown,
    RequestError,
    SaysoError,
    Stale,
    StoreError,
    Unreachable,
)
from sayso.model.request import Outcome, Request

# An outcome that cannot be reported is lost, so that is worth more patience than other calls get.
REPORT_SECONDS = 60.0
_LARGEST_REPORT = 4_000_000
# No request has this digest, so an attempt that gives it can hear why it may not run, but never start.
_UNPREPARED = "unprepared"

_Result = TypeVar("_Result")


class RemoteRun:
    def __init__(
        self, link: Link, request: Request, tool: Tool | None, requested: Line | None, on_drift: OnDrift
    ) -> None:
        self._link = link
        self._tool = tool
        self._attending = Attending(attempt=secrets.token_urlsafe(24), lease=LEASE_SECONDS)
        self._starting = Starting(
            attempt=self._attending.attempt,
            digest=_UNPREPARED,
            requested=requested,
            on_drift=on_drift,
            lease=LEASE_SECONDS,
            declaration=tool.contract.declaration if tool else None,
        )
        # Whether the server may have given this attempt the run, and has yet to be told how it ended.
        self._owes_report = False
        self._left = threading.Event()
        # Takes an async attempt's steps in order. One that a cancellation leaves behind is still followed by `leave`.
        self._steps: ThreadPoolExecutor | None = None
        self.request = request
        self.notice: str | None = None

    def begin(self, bind: Bind) -> BoundArguments | Stored | None:
        view = self._link.get(self.request.id)
        self.request = request_of(view)
        starting, action, call = self._starting, view.action, None
        if view.state == "approved" or (view.state == "unknown" and view.contract.idempotent):
            starting, action = self._prepare(view)
            call = bind(replace(self.request, action=action), view.contract.derived)
        if self._left.is_set():
            return None  # Cancelled in time to keep the approval.
        try:
            started = self._start(starting)
        except AlreadyStarted as refusal:
            return self._overtaken(refusal, view)
        except Stale:
            if call is None:
                return None  # It was approved just now.
            raise
        if call is None or started.request.state != "running" or differing_fields(started.request.action, action):
            raise self._link.connection.unreachable("started something other than was asked for, so nothing was run")
        self.request, self.notice = request_of(started.request), started.notice
        threading.Thread(target=self._keep_lease, daemon=True).start()
        self._link.witness.started(action.session, view.id)
        return call

    async def begin_async(self, bind: Bind) -> BoundArguments | Stored | None:
        return await self._in_order(lambda: self.begin(bind))

    def pause(self) -> None:
        self._link.wait_while("running", self.request.id, None)

    async def pause_async(self) -> None:
        await self._link.wait_while_async("running", self.request.id, None)

    def finish(self, ending: Stored) -> Stored:
        self._owes_report = False
        request = self.request
        try:
            view = self._report(ending)
        except SaysoError as failure:
            kind = StoreError if isinstance(failure, StoreError) else Unreachable
            raise kind(f"request {request.id} ran, but its outcome could not be stored: {failure}") from failure
        finally:
            # Without this memory, later calls are only judged with more caution.
            with suppress(StoreError):
                self._link.witness.settle(request.action.session, request.id, succeeded=ending.error is None)
        self.request = request_of(view)
        return _stored(view) or ending

    def give_up(self, why: str) -> OutcomeUnknown:
        self._abandon(None)
        what = f"{self.request.action.name} (request {self.request.id})"
        message = f"{what} started, but {why}, so it may or may not have had its effect. A person can resolve it."
        return OutcomeUnknown(with_edit_notice(message, self.request), self.request)

    async def report(self, step: Callable[[], Outcome]) -> Outcome:
        return await self._in_order(step)

    def leave(self) -> None:
        self._left.set()
        if self._steps is None:
            self._abandon(0)
        else:
            self._steps.submit(self._abandon, 0)
            self._steps.shutdown(wait=False)

    def _prepare(self, view: RequestView) -> tuple[Starting, Action]:
        """The tool's fields and this machine may both have changed since the approval."""
        action, derived = view.action, None
        if self._tool:
            bare = checked(action, view.contract, remote=True)
            action = self._tool.complete(bare)
            derived = derived_fields(bare, action, view.contract)
        # As on the server, a tool cannot take to declaring an effect after its request was made.
        declaration = view.contract.declaration and (self._starting.declaration or view.contract.declaration)
        sighting = self._link.witness.observe(action, self._link.policy(), None, declaration, view.id)
        return replace(self._starting, digest=view.digest, sighting=sighting, derived=derived), action

    def _start(self, starting: Starting) -> Started:
        exchange = Exchange(path_of(self.request.id, "start"), Started, starting)
        self._owes_report = True
        try:
            started = self._link.connection.call(exchange)
        except (RequestError, InvalidInput):
            self._owes_report = False
            raise
        self._link.about(self.request.id, started.request)
        return started

    def _overtaken(self, refusal: AlreadyStarted, seen: RequestView) -> Stored | None:
        if refusal.request.state == "released":
            raise refusal
        self.notice = refusal.notice
        if refusal.request.state not in ("succeeded", "failed"):
            return None
        view = seen if seen.outcome else self._link.get(seen.id)
        self.request = request_of(view)
        if (stored := _stored(view)) is None:
            raise self._link.connection.unreachable(f"gave no outcome for request {seen.id}, which has had its run")
        return stored

    def _report(self, ending: Stored) -> RequestView:
        result = ending.result or {}
        bare = Finishing(attempt=self._attending.attempt, result_type=result.get("type"), error=ending.error)
        whole = replace(bare, result=result.get("value", UNSET))
        # A result that the server will not take must not keep it from hearing that the run is over.
        with suppress(LimitExceeded, InvalidInput):
            if len(encoded(whole)) <= _LARGEST_REPORT:
                return self._link.post(self.request.id, "finish", whole, patience=REPORT_SECONDS)
        return self._link.post(self.request.id, "finish", bare, patience=REPORT_SECONDS)

    def _abandon(self, patience: float | None) -> None:
        """If the server does not hear this, the lease lapses, which comes to the same."""
        if self._owes_report:
            self._owes_report = False
            with suppress(SaysoError):
                view = self._link.post(self.request.id, "abandon", self._attending, patience=patience)
                self.request = request_of(view)

    def _keep_lease(self) -> None:
        while not self._left.wait(self._attending.lease / 4):
            with suppress(SaysoError):
                self._link.post(self.request.id, "heartbeat", self._attending)

    async def _in_order(self, step: Callable[[], _Result]) -> _Result:
        self._steps = self._steps or ThreadPoolExecutor(1)
        taken = asyncio.wrap_future(self._steps.submit(contextvars.copy_context().run, step))
        # Nobody is left to hear of a failure after a cancellation, and the loop would log it.
        taken.add_done_callback(lambda future: future.cancelled() or future.exception())
        return await asyncio.shield(taken)


def _stored(view: RequestView) -> Stored | None:
    ending = view.outcome
    if ending is None:
        return None
    if ending.result_type is None:
        return Stored(None, ending.error)
    value = {} if ending.result is UNSET else {"value": ending.result}
    return Stored({"type": ending.result_type, **value}, ending.error)
