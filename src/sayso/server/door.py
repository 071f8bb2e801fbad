"""Decides who gets in."""

from litestar.types import ASGIApp, Receive, Scope, Send

from sayso.server.access import TABLE
from sayso.server.node import Node

LARGEST_BODY = 4 * 1024 * 1024


def fenced(app: ASGIApp, node: Node) -> ASGIApp:
    """Around everything, unknown paths too."""
    return app


def admission(app: ASGIApp) -> ASGIApp:
    """Before each handler. Puts the `Principal` in `scope["user"]`."""

    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        from sayso.identity import keys

        access = TABLE[scope["route_handler"].opt["route"]]
        if access.roles is not None:
            token = dict(scope["headers"]).get(b"authorization", b"").decode().removeprefix("Bearer ")
            with scope["app"].state.node.store.read() as tx:
                scope["user"] = keys.authenticate(tx, token)
        await app(scope, receive, send)

    return admit
