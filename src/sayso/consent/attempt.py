"""One caller's attempt to run a request with a Python function."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any

from sayso.consent.docket import POLL_SECONDS, Complete
from sayso.consent.execution import OnDrift, Runs
from sayso.consent.records import Record
from sayso.consent.signatures import Signature, freeze
from sayso.model.action import Action
from sayso.model.errors import InvalidInput, OutcomeUnknown
from sayso.model.request import Outcome

_LONGEST_ERROR = 2000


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
        if inspect.iscoroutinefunction(self._function):
            raise InvalidInput("this tool is async; use `await gate.execute_async(...)`")
        while (claim := self._runs.claim(self._record)) is None:
            time.sleep(POLL_SECONDS)
        try:
            call = self._start()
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
        finally:
            claim.release()

    async def run_async(self) -> Outcome:
        while (claim := self._runs.claim(self._record)) is None:
            await asyncio.sleep(POLL_SECONDS)
        try:
            call = await asyncio.to_thread(self._start)
            if call is None:
                return self._stored()
            try:
                result = self._function(*call.args, **call.kwargs)
                result = await result if inspect.isawaitable(result) else result
            except BaseException as error:
                return self._fail(error)
            # Not in a thread: a cancellation between the run and its record would lose a known outcome.
            return self._succeed(result)
        finally:
            claim.release()

    def _start(self) -> inspect.BoundArguments | None:
        """The call to make now, or None if the request has run already."""
        self._record, call = self._runs.start(self._record, self._holder, self._bind, self._complete)
        return call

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
            self._runs.give_up(request_id, f"it was interrupted by {type(error).__name__}")
            raise error
        if isinstance(error, OutcomeUnknown):
            raise self._runs.give_up(request_id, "its tool could not tell how it ended") from error
        self.failure = error
        self._record = self._runs.finish(request_id, error=f"raised {type(error).__name__}: {error}"[:_LONGEST_ERROR])
        return self._stored()

    def _stored(self) -> Outcome:
        request, result, error = self._record.request, self._record.result, self._record.error
        if error is None and "value" not in result:
            error = f"returned a {result['type']}, which could not be stored for a retry"
        return Outcome(request, None if error else self._signature.thaw(result), error, self._notice)
