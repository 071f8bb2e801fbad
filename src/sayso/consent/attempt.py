"""One caller's attempt to run a request with a Python function."""

import asyncio
import inspect
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from sayso.consent.docket import POLL_SECONDS, Complete
from sayso.consent.execution import OnDrift, Runs
from sayso.consent.functions import is_async
from sayso.consent.records import ENDED, Record
from sayso.consent.signatures import Signature, freeze
from sayso.model.action import Action
from sayso.model.errors import InvalidInput, OutcomeUnknown, StoreError
from sayso.model.request import Outcome
from sayso.store.seam import Claim

_LONGEST_ERROR = 2000
# The requests whose tools are calling this code. To wait for one of them would be to wait for ever.
_enclosing: ContextVar[tuple[str, ...]] = ContextVar("enclosing", default=())


class Attempt:
    """While another caller has the request running, this one waits, and then gets the same outcome.

    `failure` is the tool's own exception, if it was this attempt that ran it.
    """

    def __init__(
        self,
        runs: Runs,
        request_id: str,
        function: Callable[..., Any],
        *,
        holder: str,
        requested: Action | None,
        on_drift: OnDrift,
        signature: Signature | None = None,
        own: Mapping[str, Any] | None = None,
        complete: Complete | None = None,
    ) -> None:
        self._runs = runs
        self._function = function
        self._holder = holder
        self._complete = complete
        self._record, self._notice = runs.admit(request_id, holder, requested, on_drift)
        self._signature = signature or Signature(function, self._record.request.action.name)
        self._own = own or {}
        self.failure: Exception | None = None

    def run(self) -> Outcome:
        if is_async(self._function):
            raise InvalidInput("this tool is async; use `await gate.execute_async(...)`")
        while (claim := self._claim()) is None:
            time.sleep(POLL_SECONDS)
        with self._holding(claim):
            self._record, call = self._runs.start(self._record, self._holder, self._bind, self._complete)
            if call is None:
                return self._stored()
            try:
                result = self._function(*call.args, **call.kwargs)
                if inspect.iscoroutine(result):
                    result.close()
                    raise InvalidInput("it returned a coroutine, which was not run; use `execute_async`")
            except BaseException as error:
                return self._fail(error)
            return self._succeed(result)

    async def run_async(self) -> Outcome:
        while (claim := self._claim()) is None:
            await asyncio.sleep(POLL_SECONDS)
        # No write is left to a thread. It would go on after a cancellation, and use the permit for a call never made.
        with self._holding(claim):
            self._record = self._runs.due(self._record)
            if self._record.request.state in ENDED:
                return self._stored()
            examination, call = await asyncio.to_thread(self._runs.prepare, self._record, self._bind, self._complete)
            self._record = self._runs.use_permit(self._record, examination, self._holder, "running")
            try:
                result = self._function(*call.args, **call.kwargs)
                result = await result if inspect.isawaitable(result) else result
            except BaseException as error:
                return self._fail(error)
            return self._succeed(result)

    def _claim(self) -> Claim | None:
        claim, request = self._runs.claim(self._record), self._record.request
        if claim is None and request.id in _enclosing.get():
            raise InvalidInput(f"{request.action.name} (request {request.id}) was called from inside its own run")
        return claim

    @contextmanager
    def _holding(self, claim: Claim) -> Iterator[None]:
        outside = _enclosing.get()
        _enclosing.set((*outside, self._record.request.id))
        try:
            yield
        finally:
            claim.release()
            _enclosing.set(outside)

    def _bind(self, record: Record) -> inspect.BoundArguments:
        request = record.request
        derived = record.terms.contract.derived
        return self._signature.bind(request.action.args, self._own, request.key or request.id, derived)

    def _succeed(self, result: Any) -> Outcome:
        self._record = self._runs.finish(self._record.request.id, result=freeze(result))
        return Outcome(self._record.request, result, None, self._notice)

    def _fail(self, error: BaseException) -> Outcome:
        request_id = self._record.request.id
        if not isinstance(error, Exception):
            # If this cannot be written, the next caller finds a run without a runner, which comes to the same.
            with suppress(StoreError):
                self._runs.give_up(request_id, f"it was interrupted by {type(error).__name__}")
            raise error
        if isinstance(error, OutcomeUnknown):
            # The tool's own words may quote anything, so they go to the caller and not to the ledger.
            unknown = self._runs.give_up(request_id, "its tool could not tell how it ended")
            raise OutcomeUnknown(f"{unknown} The tool said: {error}", unknown.request) from error
        self.failure = error
        self._record = self._runs.finish(request_id, error=f"raised {type(error).__name__}: {error}"[:_LONGEST_ERROR])
        return self._stored()

    def _stored(self) -> Outcome:
        request, result, error = self._record.request, self._record.result, self._record.error
        if not (isinstance(result, dict) and "type" in result):
            return Outcome(request, result, error, self._notice)  # It failed, or a host ran it.
        if error is None and "value" not in result:
            error = f"returned a {result['type']}, which could not be stored for a retry"
        return Outcome(request, None if error else self._signature.thaw(result), error, self._notice)
