"""Puts the routes, their guard and the background work together."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from litestar import Litestar
from litestar.datastructures import State
from litestar.di import Provide
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp

from sayso.server import access, door, failures, journal, notifying, upkeep
from sayso.server.api import (
    activity,
    answers,
    calls,
    dispatches,
    events,
    grants,
    guardian,
    judge,
    keys,
    ledger,
    passkeys,
    playground,
    policy,
    requests,
    runs,
    service,
    session,
    shadow,
    shadow_report,
    tenant,
    tsc,
    work,
)
from sayso.server.bodies import JsonResponse, StrictRequest
from sayso.server.console import pages
from sayso.server.node import Node
from sayso.server.visit import provide_node, provide_visit

_MODULES = (
    activity,
    answers,
    calls,
    dispatches,
    events,
    grants,
    guardian,
    judge,
    keys,
    ledger,
    passkeys,
    playground,
    policy,
    requests,
    runs,
    service,
    session,
    shadow,
    shadow_report,
    tenant,
    tsc,
    work,
    pages,
)


def create_app(node: Node, *more: HTTPRouteHandler) -> ASGIApp:
    """Raises if any route is missing from the access table."""

    @asynccontextmanager
    async def background(_: Litestar) -> AsyncIterator[None]:
        chores = [node.feed.run(), upkeep.run(node), notifying.run(node), *(chore() for chore in node.chores)]
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    app = Litestar(
        [*(handler for module in _MODULES for handler in module.ROUTES), *more],
        state=State({"node": node}),
        dependencies={"node": Provide(provide_node), "visit": Provide(provide_visit)},
        middleware=[door.admission],
        after_exception=[failures.look_up_request],
        exception_handlers={Exception: failures.respond_to},
        request_class=StrictRequest,
        response_class=JsonResponse,
        request_max_body_size=door.LARGEST_BODY,
        lifespan=[background],
        openapi_config=None,
        logging_config=None,
    )
    handlers = dict(_named_handlers(app))
    access.check_listed(handlers)
    for name, handler in handlers.items():
        handler.opt["route"] = name
    app.state.handlers = handlers
    return journal.observed(door.fenced(app, node), node)


def _named_handlers(app: Litestar) -> Iterator[tuple[str, HTTPRouteHandler]]:
    """By their names in the access table. Litestar adds an OPTIONS to every path, which the guard refuses."""
    for route in app.routes:
        assert isinstance(route, HTTPRoute), "the access table has no way to name another kind of route"
        path = re.sub(r":\w+}", "}", route.path)
        for handler in route.route_handlers:
            for method in handler.http_methods - {"OPTIONS"}:
                yield f"{method} {path}", handler
