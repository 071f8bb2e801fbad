"""What every client of a server does: look at this machine for it, and follow a request."""

import asyncio
import math
import time
from types import NoneType

import msgspec

from sayso.gate.remote.connection import Connection, Exchange
from sayso.gate.remote.views import path_of
from sayso.gate.wire import Observing, PolicyView, RequestView
from sayso.gate.witness import Witness
from sayso.model.request import State

# A policy that is out of date can only leave a look-up out, and the server then takes the cautious view.
POLICY_SECONDS = 5.0
# A wait outlasts a restart of the server.
OUTAGE_SECONDS = 60.0
# Short enough for the proxies that end a silent connection.
_POLL_SECONDS = 25.0
# A server that is shutting down answers at once.
_BETWEEN_POLLS = 0.05


class Link:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.witness = Witness()
        self._policy = "", -math.inf

    def policy(self) -> str:
        """The text of the server's."""
        text, fetched = self._policy
        if time.monotonic() - fetched > POLICY_SECONDS:
            text = self.connection.call(Exchange("/v1/policy", PolicyView)).text
            self._policy = text, time.monotonic()
        return text

    @property
    def last_policy(self) -> str:
        """`policy`, however old, for a caller that may not wait. Until the first answer it is the default preset."""
        return self._policy[0]

    def observe(self, receipt: int, observing: Observing) -> None:
        self.connection.call(Exchange(f"/v1/shadow/{receipt}/observed", NoneType, observing))

    def get(self, request_id: str) -> RequestView:
        return self.about(request_id, self.connection.call(Exchange(path_of(request_id), RequestView)))

    def post(
        self,
        request_id: str,
        step: str,
        body: msgspec.Struct,
        *,
        repeatable: bool = True,
        patience: float | None = None,
    ) -> RequestView:
        exchange = Exchange(path_of(request_id, step), RequestView, body, repeatable=repeatable, patience=patience)
        return self.about(request_id, self.connection.call(exchange))

    def wait_while(self, state: State, request_id: str, timeout: float | None) -> RequestView:
        """The request once it has left `state`, or as it stands after `timeout` seconds."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        view = self.get(request_id)
        while view.state == state and time.monotonic() < deadline:
            view = self.about(request_id, self.connection.call(_poll(request_id, deadline)))
            if view.state == state and time.monotonic() < deadline:
                time.sleep(_BETWEEN_POLLS)
        return view

    async def wait_while_async(self, state: State, request_id: str, timeout: float | None) -> RequestView:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        view = await asyncio.to_thread(self.get, request_id)
        while view.state == state and time.monotonic() < deadline:
            view = self.about(request_id, await self.connection.call_async(_poll(request_id, deadline)))
            if view.state == state and time.monotonic() < deadline:
                await asyncio.sleep(_BETWEEN_POLLS)
        return view

    def about(self, request_id: str, view: RequestView) -> RequestView:
        if view.id != request_id:
            raise self.connection.unreachable(f"answered about another request than {request_id}; check any proxy")
        return view

    def close(self) -> None:
        self.connection.close()
        self.witness.close()


def poll(request_id: str, seconds: float, patience: float) -> Exchange[RequestView]:
    """Asks for a request once it is no longer pending or running, or after `seconds`."""
    return Exchange(f"{path_of(request_id)}?wait={seconds:.3f}", RequestView, patience=patience, held=seconds)


def _poll(request_id: str, deadline: float) -> Exchange[RequestView]:
    left = max(deadline - time.monotonic(), 0)
    return poll(request_id, min(left, _POLL_SECONDS), min(left, OUTAGE_SECONDS))
