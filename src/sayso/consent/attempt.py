"""One caller's attempt to run a request with a Python function."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from inspect import BoundArguments
from typing import Any, Protocol

from msgspec import Struct

from sayso.consent.functions import is_async
from sayso.consent.signatures import Signature, freeze
from sayso.model.envelope import all_labels
from sayso.model.errors import InvalidInput, OutcomeUnknown, StoreError
from sayso.model.request import Outcome, Request

_LONGEST_ERROR = 2000
# The requests whose tools are calling this code. To wait for one of them would be to wait for ever.
_enclosing: ContextVar[tuple[str, ...]] = ContextVar("enclosing", default=())

# Makes the tool's call from a request and the names of its derived fields. If it raises, the permit is not used.
Bind = Callable[[Request, Collection[str]], BoundArguments]


class Stored(Struct, frozen=True):
    """How a run ended. `result` is as `freeze` gives it, unless a host ran the request."""

    result: Any = None
    error: str | None = None


class Run(Protocol):
    """The one run of a request, wherever its permit is kept. `notice` is what the agent has to be told."""

    request: Request
    notice: str | None

    def begin(self, bind: Bind) -> BoundArguments | Stored | None:
        """The call to make now, or how an earlier run ended, or None while somebody else has it running."""

    async def begin_async(self, bind: Bind) -> BoundArguments | Stored | None: ...

    def pause(self) -> None:
        """Until it is worth beginning again."""

    async def pause_async(self) -> None: ...

    def finish(self, ending: Stored) -> Stored: ...

    def give_up(self, why: str) -> OutcomeUnknown: ...

    async def report(self, step: Callable[[], Outcome]) -> Outcome:
        """Take a step that calls `finish` or `give_up`, and see it through even if the task is cancelled."""

    def leave(self) -> None:
        """The attempt is over, however far it got."""


class Attempt:
    """While another caller has the request running, this one waits, and then gets the same outcome.

    `ran` says whether it was this attempt that called the tool, and `failure` is then the tool's own exception.
    """

    def __init__(
        self,
        run: Run,
        function: Callable[..., Any],
        signature: Signature | None = None,
        own: Mapping[str, Any] | None = None,
    ) -> None:
        self._run = run
        self._function = function
        self._signature = signature or Signature(function, run.request.action.name)
        self._own = own or {}
        self.ran = False
        self.failure: Exception | None = None

    def run(self) -> Outcome:
        if is_async(self._function):
            raise InvalidInput("this tool is async; use `await gate.execute_async(...)`")
        with self._attending() as outside:
            while (call := self._run.begin(self._bind)) is None:
                self._check_not_among(outside)
                self._run.pause()
            if isinstance(call, Stored):
                return self._outcome(call)
            self.ran = True
            try:
                result = self._function(*call.args, **call.kwargs)
                if inspect.iscoroutine(result):
                    result.close()
                    raise InvalidInput("it returned a coroutine, which was not run; use `execute_async`")
            except BaseException as error:
                return self._fail(error)
            return self._succeed(result, freeze(result))

    async def run_async(self) -> Outcome:
        with self._attending() as outside:
            while (call := await self._run.begin_async(self._bind)) is None:
                self._check_not_among(outside)
                await self._run.pause_async()
            if isinstance(call, Stored):
                return self._outcome(call)
            self.ran = True
            try:
                result = self._function(*call.args, **call.kwargs)
                result = await result if inspect.isawaitable(result) else result
            except GeneratorExit as error:
                return self._fail(error)  # A coroutine that is being closed may not await.
            except BaseException as error:
                failure = error
                return await self._run.report(lambda: self._fail(failure))
            frozen = freeze(result)
            return await self._run.report(lambda: self._succeed(result, frozen))

    @contextmanager
    def _attending(self) -> Iterator[tuple[str, ...]]:
        outside = _enclosing.get()
        _enclosing.set((*outside, self._run.request.id))
        try:
            yield outside
        finally:
            self._run.leave()
            _enclosing.set(outside)

    def _check_not_among(self, enclosing: tuple[str, ...]) -> None:
        request = self._run.request
        if request.id in enclosing:
            raise InvalidInput(f"{request.action.name} (request {request.id}) was called from inside its own run")

    def _bind(self, request: Request, derived: Collection[str]) -> BoundArguments:
        payload = request.action.args
        if request.action.form == "envelope":
            payload = self._signature.wanted(all_labels(payload))
        return self._signature.bind(payload, self._own, request.key or request.id, derived)

    def _succeed(self, result: Any, frozen: dict[str, Any]) -> Outcome:
        self._run.finish(Stored(frozen))
        return Outcome(self._run.request, result, None, self._run.notice)

    def _fail(self, error: BaseException) -> Outcome:
        if not isinstance(error, Exception):
            # If this cannot be written, the next caller finds a run without a runner, which comes to the same.
            with suppress(StoreError):
                self._run.give_up(f"it was interrupted by {type(error).__name__}")
            raise error
        if isinstance(error, OutcomeUnknown):
            # The tool's own words may quote anything, so they go to the caller and not to the ledger.
            unknown = self._run.give_up("its tool could not tell how it ended")
            raise OutcomeUnknown(f"{unknown} The tool said: {error}", unknown.request) from error
        self.failure = error
        return self._outcome(self._run.finish(Stored(error=f"raised {type(error).__name__}: {error}"[:_LONGEST_ERROR])))

    def _outcome(self, stored: Stored) -> Outcome:
        request, notice, result, error = self._run.request, self._run.notice, stored.result, stored.error
        if not (isinstance(result, dict) and "type" in result):
            return Outcome(request, result, error, notice)  # It failed, or a host ran it.
        if error is None and "value" not in result:
            error = f"returned a {result['type']}, which could not be stored for a retry"
        return Outcome(request, None if error else self._signature.thaw(result), error, notice)
