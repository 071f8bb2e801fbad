"""One JSON POST to an outside service, under one deadline.

A blocking client can only time each read, so a reply that drips would outlast it. Calls therefore run on an event
loop in a thread of its own, where they can be cancelled at any point.
"""

import asyncio
import json
import os
import threading
import time
from typing import TYPE_CHECKING, Any, Literal

from sayso.model.version import VERSION
from sayso.outbound.faults import BadReply, Misconfigured, Outage, TimedOut
from sayso.outbound.services import Origin, key_for, origin_of

if TYPE_CHECKING:
    import httpx

LARGEST_REPLY = 1024 * 1024
_REFUSALS = (400, 403, 422)
_LONGEST_COMPLAINT = 4096
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    # The size of a compressed reply says nothing of what it becomes.
    "Accept-Encoding": "identity",
    "User-Agent": f"sayso/{VERSION}",
}


def post_json(
    url: str,
    body: Any,
    *,
    seconds: float,
    key_header: Literal["Authorization", "X-API-Key"] = "Authorization",
    largest: int = LARGEST_REPLY,
) -> Any:
    """The parsed reply, or a `Fault`. It is sent once, with its origin's key if there is one. Safe across threads."""
    end = time.monotonic() + seconds
    origin, headers = origin_of(url), dict(_HEADERS)
    if (key := key_for(origin)) is not None:
        headers[key_header] = f"Bearer {key}" if key_header == "Authorization" else key
    loop, client = _pool.open(origin)
    exchange = _exchange(client, origin, url, headers, json.dumps(body, allow_nan=False).encode(), largest)
    call = asyncio.run_coroutine_threadsafe(exchange, loop)
    try:
        reply = call.result(end - time.monotonic())
    except TimeoutError:
        raise TimedOut(f"{origin} did not answer in time") from None
    finally:
        call.cancel()
    try:
        return json.loads(reply)
    except (ValueError, RecursionError):
        raise BadReply(f"the reply from {origin} is not JSON") from None


async def _exchange(
    client: "httpx.AsyncClient", origin: Origin, url: str, headers: dict[str, str], content: bytes, largest: int
) -> bytearray:
    import httpx

    reply = bytearray()
    try:
        # A request that the client did not build carries none of the cookies that it has been sent.
        response = await client.send(httpx.Request("POST", url, headers=headers, content=content), stream=True)
        try:
            if (status := response.status_code) != 200:
                cure = "; check its key in services.toml" if status in (401, 403) else ""
                raise Outage(f"{origin} answered with status {status}{cure}", status, await _complaint(response))
            async for chunk in response.aiter_raw():
                reply += chunk
                if len(reply) > largest:
                    raise BadReply(f"the reply from {origin} is larger than {largest:,} bytes")
        finally:
            await response.aclose()
    except (httpx.InvalidURL, UnicodeError):
        raise Misconfigured(f"the URL at {origin} is not valid") from None
    except (httpx.HTTPError, OSError) as error:
        raise Outage(f"the call to {origin} failed ({type(error).__name__})") from None
    return reply


async def _complaint(response: "httpx.Response") -> str:
    """Only a refusal says what to send instead. No other failure's body is worth waiting for."""
    if response.status_code in _REFUSALS:
        async for start in response.aiter_raw(_LONGEST_COMPLAINT):
            return start.decode(errors="replace")
    return ""


class _Pool:
    """The loop and its connections, made on first use."""

    def __init__(self) -> None:
        self._forget()
        # A child has neither the thread nor a right to the sockets.
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._clients: dict[bool, httpx.AsyncClient] = {}

    def open(self, origin: Origin) -> tuple[asyncio.AbstractEventLoop, "httpx.AsyncClient"]:
        import httpx

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="sayso-outbound", daemon=True).start()
            if (local := origin.is_loopback) not in self._clients:
                try:
                    # What is for this machine may be in the clear, so it never goes through a proxy.
                    self._clients[local] = httpx.AsyncClient(trust_env=not local, follow_redirects=False, timeout=None)
                except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
                    cause = type(error).__name__
                    raise Misconfigured(f"the environment's proxy or certificates cannot be used ({cause})") from None
            return self._loop, self._clients[local]


_pool = _Pool()
