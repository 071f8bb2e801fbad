"""Who one is, and signing in to the console and out of it."""

import asyncio
import math
from typing import Any

from litestar import Request, Response, delete, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody
from msgspec import Struct
from msgspec.structs import asdict

from sayso.gate.wire import Body
from sayso.identity import sign_in
from sayso.identity.credentials import Credential, Form
from sayso.identity.principals import Kind, Principal, Role, kind_of
from sayso.model.errors import InvalidInput
from sayso.server import door
from sayso.server.bodies import JsonResponse
from sayso.server.headers import session_cookie
from sayso.server.node import Node
from sayso.server.visit import Visit


class Me(Struct, frozen=True):
    """`identity` is what requests and the ledger call the caller. `credential` is the id of its key or session."""

    tenant: str
    name: str
    kind: Kind
    role: Role
    identity: str
    credential: str
    workspace: str | None


class SignedIn(Me, frozen=True):
    """Send `csrf` as `X-CSRF-Token` with every request that is not a GET."""

    csrf: str


class SigningIn(Body, frozen=True, kw_only=True):
    """The `token` that follows the # in a sign-in link, or a person's `key`."""

    token: str | None = None
    key: str | None = None


@get("/v1/me")
async def me(visit: NamedDependency[Visit]) -> Me:
    """Whom the credential stands for."""
    return _described(visit.principal)


@post("/v1/session", status_code=200)
async def begin_session(
    request: Request[Any, Any, Any], node: NamedDependency[Node], data: JSONBody[SigningIn]
) -> Response[SignedIn]:
    """Sign in to the console. The answer sets the session's cookie."""
    secret, form = _offered(data)
    # A read comes first, so that a stranger never holds the store's write lock.
    principal = request.scope["user"] = await door.identify(request.scope, secret, form)

    def begin() -> tuple[Credential, str]:
        with node.store.write() as tx:
            return sign_in.begin(tx, node.core(principal.tenant).ledger, secret, form)

    with door.throttle_of(request.scope).serving(principal):
        session, token = await asyncio.to_thread(begin)
    assert session.expires is not None
    return JsonResponse(
        SignedIn(**asdict(_described(session.principal)), csrf=sign_in.csrf_token(token)),
        cookies=[session_cookie(node.settings, token, math.ceil(session.expires - session.created))],
    )


@delete("/v1/session", sync_to_thread=True)
def end_session(visit: NamedDependency[Visit]) -> Response[None]:
    """Sign out."""
    with visit.core.store.write() as tx:
        sign_in.end(tx, visit.core.ledger, visit.principal)
    return Response(None, cookies=[session_cookie(visit.node.settings, "", 0)])


def _offered(data: SigningIn) -> tuple[str, Form]:
    if data.token is not None and data.key is None:
        return data.token.strip(), "link"
    if data.key is not None and data.token is None:
        return data.key.strip(), "key"
    raise InvalidInput("send either the `token` of a sign-in link or a `key`")


def _described(principal: Principal) -> Me:
    kind = kind_of(principal.role)
    return Me(
        principal.tenant, principal.name, kind, principal.role, principal.identity, principal.key, principal.workspace
    )


ROUTES = [me, begin_session, end_session]
