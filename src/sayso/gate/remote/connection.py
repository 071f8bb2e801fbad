"""HTTP to a server. A call gives a well-formed answer, or raises the server's own error, or raises `Unreachable`."""

import asyncio
import json
import random
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

import httpx
import msgspec
from msgspec.structs import replace

from sayso.gate.remote.address import Address
from sayso.gate.remote.views import error_of
from sayso.gate.wire import Failure
from sayso.model.errors import InvalidInput, SaysoError, TenantHalted, Unreachable
from sayso.model.version import VERSION

# How long the server may take over one answer, and for how long a call is tried again.
ANSWER_SECONDS = 10.0
PATIENCE_SECONDS = 3.0
# Less than a server keeps one, so that no call is lost on a connection that it is just closing.
_IDLE_SECONDS = 4.0
_LARGEST_ANSWER = 256 * 1024 * 1024
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)

_Answer = TypeVar("_Answer")


class Exchange(Generic[_Answer]):
    """One call, over all its tries. Unless it is `repeatable`, it is sent again only if it surely had no effect.

    By default it is a POST if it has a `body`. `held` is how long the server was asked to hold its answer back.
    """

    def __init__(
        self,
        path: str,
        shape: type[_Answer],
        body: msgspec.Struct | None = None,
        *,
        method: str | None = None,
        repeatable: bool = True,
        patience: float | None = None,
        held: float = 0,
    ) -> None:
        self.path, self.shape, self.repeatable = path, shape, repeatable
        self.method = method or ("GET" if body is None else "POST")
        self.content = None if body is None else encoded(body)
        self.held, self.seconds = held, ANSWER_SECONDS + held
        self._patience = PATIENCE_SECONDS if patience is None else patience
        self._give_up: float | None = None
        self._pause = _FIRST_PAUSE

    def pause_after(self, setback: "_Setback") -> float:
        """How long to wait before the next try. Raises if there is to be none."""
        self._give_up = self._give_up or time.monotonic() + self._patience
        pause = max(self._pause * random.uniform(0.5, 1), setback.retry_after)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        if not (self.repeatable or setback.had_no_effect) or time.monotonic() + pause > self._give_up:
            raise setback.error from None
        return pause


class _Setback(Exception):
    """A try that failed in a way that the next might not."""

    def __init__(self, error: SaysoError, *, had_no_effect: bool = False, retry_after: float = 0) -> None:
        self.error, self.had_no_effect, self.retry_after = error, had_no_effect, retry_after


class Connection:
    """Safe across threads. One that makes only repeatable calls can keep its sockets for longer `idle_seconds`."""

    def __init__(self, address: Address, idle_seconds: float = _IDLE_SECONDS) -> None:
        self._address = address
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        self._users = 0
        self._closing = False

    def call(self, exchange: Exchange[_Answer]) -> _Answer:
        with self._open() as client:
            while True:
                try:
                    return self._try(client, exchange)
                except _Setback as setback:
                    pause = exchange.pause_after(setback)
                time.sleep(pause)

    async def call_async(self, exchange: Exchange[_Answer]) -> _Answer:
        """For a long wait, which a cancellation has to end at once. Sockets cannot pass from one loop to the next."""
        async with httpx.AsyncClient(**self._options) as client:
            while True:
                try:
                    return await self._try_async(client, exchange)
                except _Setback as setback:
                    pause = exchange.pause_after(setback)
                await asyncio.sleep(pause)

    def close(self) -> None:
        """As soon as no call is under way. The next one reopens it."""
        with self._lock:
            self._closing = True
            self._close_if_due()

    def unreachable(self, cause: str) -> Unreachable:
        return Unreachable(self._without_key(f"the Sayso server at {self._address.url} {cause}"))

    def _try(self, client: httpx.Client, exchange: Exchange[_Answer]) -> _Answer:
        body, deadline = bytearray(), time.monotonic() + exchange.seconds
        with (
            self._noticing_faults(exchange),
            client.stream(exchange.method, exchange.path, content=exchange.content, timeout=exchange.seconds) as reply,
        ):
            for chunk in reply.iter_raw():
                self._gather(body, chunk, deadline)
        return self._read(exchange, reply, body)

    async def _try_async(self, client: httpx.AsyncClient, exchange: Exchange[_Answer]) -> _Answer:
        body, deadline = bytearray(), time.monotonic() + exchange.seconds
        with self._noticing_faults(exchange):
            call = client.stream(exchange.method, exchange.path, content=exchange.content, timeout=exchange.seconds)
            async with call as reply:
                async for chunk in reply.aiter_raw():
                    self._gather(body, chunk, deadline)
        return self._read(exchange, reply, body)

    def _gather(self, body: bytearray, chunk: bytes, deadline: float) -> None:
        body += chunk
        if len(body) > _LARGEST_ANSWER:
            raise self.unreachable("sent an answer that is too long to be one of Sayso's; check the URL")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("the answer came too slowly")

    @contextmanager
    def _noticing_faults(self, exchange: Exchange[Any]) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as fault:
            unsent = isinstance(fault, _NEVER_SENT)
            if isinstance(fault, httpx.TimeoutException):
                what = "did not answer in time"
            else:
                what = f"{'cannot be reached' if unsent else 'broke off'} ({str(fault)[:200] or type(fault).__name__})"
            error = self.unreachable(f"{what}; {_cure(unsent or exchange.repeatable)}")
            raise _Setback(error, had_no_effect=unsent) from None

    def _read(self, exchange: Exchange[_Answer], reply: httpx.Response, body: bytearray) -> _Answer:
        status = reply.status_code
        if status in (200, 204):
            try:
                # Only `json` reads half a surrogate pair, which an agent's text may hold.
                return msgspec.convert(json.loads(body) if status == 200 else None, exchange.shape)
            except (ValueError, msgspec.ValidationError, RecursionError):
                raise self.unreachable("gave an answer that is not Sayso's; check the URL, and any proxy") from None
        if reply.is_redirect:
            raise self.unreachable("answered with a redirect, which is never followed; give its own URL")
        error = self._refusal(status, body) or self.unreachable(
            f"answered with status {status}; {_cure(exchange.repeatable)}"
        )
        if status not in (429, 502, 503, 504) or isinstance(error, TenantHalted):
            raise error
        after = reply.headers.get("Retry-After", "")
        raise _Setback(error, had_no_effect=status == 429, retry_after=float(after) if after.isdecimal() else 0)

    def _refusal(self, status: int, body: bytearray) -> SaysoError | None:
        try:
            fault = msgspec.convert(json.loads(body), Failure).error
        except (ValueError, msgspec.ValidationError, RecursionError):
            return None
        message = fault.message
        if status == 401:
            message = f"the Sayso server at {self._address.url} refused the key: {message}"
        return error_of(replace(fault, message=self._without_key(message)), status)

    def _without_key(self, text: str) -> str:
        return text.replace(self._address.key, "[key]")

    @contextmanager
    def _open(self) -> Iterator[httpx.Client]:
        with self._lock:
            client = self._client = self._client or httpx.Client(**self._options)
            self._users += 1
        try:
            yield client
        finally:
            with self._lock:
                self._users -= 1
                self._close_if_due()

    def _close_if_due(self) -> None:
        if self._closing and not self._users:
            if self._client is not None:
                self._client.close()
            self._client, self._closing = None, False

    @cached_property
    def _options(self) -> dict[str, Any]:
        address = self._address
        return {
            "base_url": address.url,
            "auth": self._authorize,
            "headers": {
                "Content-Type": "application/json",
                "Accept-Encoding": "identity",
                "User-Agent": f"sayso/{VERSION}",
            },
            "verify": _trusted_roots() if address.is_encrypted else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy that the environment names would read the key, unless that is inside TLS.
            "trust_env": address.is_encrypted and not address.is_loopback,
            "follow_redirects": False,
            # Each waiting caller keeps a socket, and must not keep a heartbeat from getting one.
            "limits": httpx.Limits(max_keepalive_connections=8, keepalive_expiry=self._idle_seconds),
        }

    def _authorize(self, request: httpx.Request) -> httpx.Request:
        request.headers["Authorization"] = f"Bearer {self._address.key}"
        return request


def encoded(body: msgspec.Struct) -> bytes:
    try:
        return json.dumps(msgspec.to_builtins(body), separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"only JSON can be sent to a server: {error}") from error


def _trusted_roots() -> ssl.SSLContext:
    """The public ones, and the system's, where a team puts its own."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _cure(safe_to_repeat: bool) -> str:
    if safe_to_repeat:
        return "check that it is running, and try again"
    return "it may have acted all the same, so look before you try again"
