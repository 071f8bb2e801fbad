"""What holds for every request, whoever sends it: where it may come from, its size, and the answer's headers."""

import asyncio
import ipaddress
import re

from litestar.types import ASGIApp, HTTPScope, Message, Receive, ReceiveMessage, Scope, Send

from sayso.gate.wire import Failure, Fault
from sayso.model.errors import Forbidden, InvalidInput, LimitExceeded, SaysoError
from sayso.server.bodies import as_json
from sayso.server.guardian.net import escalate
from sayso.server.guardian.wire import is_guardian
from sayso.server.headers import SAFE_METHODS, header, is_https
from sayso.server.settings import Settings

LARGEST_BODY = 4 * 1024 * 1024
LARGEST_STRANGERS_BODY = 4 * 1024
# A credential is checked before the body is read, so a body that could dawdle would outlast a revocation.
BODY_SECONDS = 60

_HOST = re.compile(r"(?P<name>[a-z0-9._-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HEADERS = {
    b"content-security-policy": (
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        b"connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    # Under `no-referrer`, a browser would give our own forms the origin `null`.
    b"referrer-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
}


class WrongHost(Forbidden):
    code = "wrong_host"


class CrossOrigin(Forbidden):
    code = "cross_origin"


class Fence:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._origin = settings.origin
        self._is_private = settings.is_private
        self._default_port = ":443" if is_https(settings) else ":80"
        hsts = {b"strict-transport-security": b"max-age=31536000"} if is_https(settings) else {}
        self._static_headers = _HEADERS | hsts
        self._headers = self._static_headers | {b"cache-control": b"no-store"}

    async def __call__(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith("/static/")

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                ours = self._static_headers if is_static and message["status"] < 400 else self._headers
                message["headers"] = [*(pair for pair in message["headers"] if pair[0] not in ours), *ours.items()]
            await send(message)

        try:
            self._check_source(scope)
            # The guardian's is refused as it is read, by when the ledger can be told whose it was.
            if not is_guardian(scope):
                _check_size(_declared_size(scope), LARGEST_BODY)
        except (Forbidden, LimitExceeded) as error:
            if isinstance(error, WrongHost) and is_guardian(scope):
                await escalate(sending, error.code)
            else:
                await _refuse(sending, 403 if isinstance(error, Forbidden) else 413, error)
        else:
            await self._app(scope, _bounded(scope, receive), sending)

    def _check_source(self, scope: HTTPScope) -> None:
        host = (header(scope, b"host") or "").lower()
        if scope["path"] != "/healthz" and not self._answers_to(host, scope["path"]):
            raise WrongHost(f"this server answers at {self._origin}; go there, or start it with --url for this name")
        if scope["method"] in SAFE_METHODS:
            return
        origin = header(scope, b"origin")
        is_ours = origin in (None, self._origin) or (origin == f"http://{host}" and self._is_local(_name_in(host)))
        if not is_ours or header(scope, b"sec-fetch-site") not in (None, "same-origin", "none"):
            raise CrossOrigin(f"only pages of {self._origin} may send this; go there, or start the server with --url")

    def _answers_to(self, host: str, path: str) -> bool:
        """Any other name may be one that a hostile site has pointed at us. An address cannot be."""
        name = _name_in(host)
        if host.removesuffix(self._default_port) == self._origin.partition("://")[2] or self._is_local(name):
            return True
        # Behind a balancer, each node's metrics are still fetched from its own address.
        return not self._is_private and (self._settings.url is None or path == "/metrics") and _is_address(name)

    def _is_local(self, name: str) -> bool:
        return name in _LOOPBACK and (self._is_private or self._settings.url is None)


def _name_in(host: str) -> str:
    match = _HOST.fullmatch(host)
    return match["name"] if match else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


def _declared_size(scope: Scope) -> int:
    length = header(scope, b"content-length") or ""
    return int(length) if length.isdecimal() and len(length) <= 20 else 0


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise LimitExceeded(f"the body is larger than the {limit:,} bytes that are accepted here; send less")


def _bounded(scope: Scope, receive: Receive) -> Receive:
    """By the time that a handler reads the body, the door has said who is sending it."""
    deadline = asyncio.get_running_loop().time() + BODY_SECONDS
    size, is_whole = 0, False

    async def receiving() -> ReceiveMessage:
        nonlocal size, is_whole
        if is_whole:
            return await receive()
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise InvalidInput(f"the body did not arrive within {BODY_SECONDS} seconds; send it again") from None
        if message["type"] == "http.request":
            size += len(message["body"])
            is_whole = not message["more_body"]
            _check_size(size, LARGEST_BODY if "user" in scope else LARGEST_STRANGERS_BODY)
        return message

    return receiving


async def _refuse(send: Send, status: int, error: SaysoError) -> None:
    body = as_json(Failure(Fault(error.code, str(error)))).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": False})
