"""Turns a request into the host's answer, or into the cause of a failure."""

import threading

from sayso.adapters import claude_code
from sayso.adapters.hook.request import Request
from sayso.gate.core import GateCore
from sayso.gate.holding import Caller
from sayso.model.errors import InvalidInput, SaysoError
from sayso.model.text import visible

_ADAPTERS = {claude_code.HOST: claude_code.answer}


class Responder:
    """Safe across threads. The gate is opened on first use, and again after a failure to open it."""

    def __init__(self) -> None:
        self._opening = threading.Lock()
        self._gate: GateCore | None = None

    def respond(self, request: Request, caller: Caller) -> tuple[bytes, str | None]:
        """The bytes for the hook's stdout, and the cause if there is no answer."""
        try:
            if request.host not in _ADAPTERS:
                raise InvalidInput(f"there is no host called {request.host}; use one of: {', '.join(_ADAPTERS)}")
            return _ADAPTERS[request.host](request, self._open(), caller), None
        except SaysoError as error:
            return b"", visible(str(error), keep="\n")
        except Exception as error:
            return b"", _describe_crash(error)

    def close(self) -> None:
        if self._gate is not None:
            self._gate.close()

    def _open(self) -> GateCore:
        with self._opening:
            if self._gate is None:
                self._gate = GateCore()
            return self._gate


def _describe_crash(error: Exception) -> str:
    """Says what and where. The exception's text is left out, because it may quote a secret."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error: {type(error).__name__} at {frame.filename}:{frame.lineno}; please report this bug"
