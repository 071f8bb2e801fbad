"""What the server says of itself."""

from typing import Any, Literal

from litestar import Request, get
from litestar.di import NamedDependency
from msgspec import Struct

from sayso.model.errors import StoreError
from sayso.model.version import VERSION
from sayso.server.node import Node
from sayso.server.openapi import document
from sayso.store import tenant_states, tenants


class Health(Struct, frozen=True):
    """A `degraded` node still serves what it can. `troubles` says what is wrong."""

    status: Literal["ok", "degraded"]
    version: str
    troubles: dict[str, str]


@get("/healthz", sync_to_thread=True)
def health(node: NamedDependency[Node]) -> Health:
    """Whether this node can serve. It gives 503 while the store does not answer."""
    troubles = dict(node.troubles)
    with node.store.read() as tx:
        for (tenant,) in tx.all("SELECT tenant FROM tenants"):
            if tenant_states.load(tx, tenant).halted is not None:
                troubles["halt"] = "a tenant is halted, so nothing is permitted in it until a person lifts that"
            try:
                tenants.signing_key(tx, tenant)
            except StoreError:
                troubles["seal"] = "a tenant's signing key cannot be used, so its calls are refused; check the seal"
    return Health("degraded" if troubles else "ok", VERSION, troubles)


@get("/metrics", media_type="text/plain; version=0.0.4", sync_to_thread=True)
def metrics(node: NamedDependency[Node]) -> bytes:
    """Prometheus metrics. They need no key while the server can be reached only from its own machine."""
    return node.metrics.text(exposed=not node.settings.is_private)


@get("/openapi.json", sync_to_thread=True)
def openapi(request: Request[Any, Any, Any]) -> dict[str, Any]:
    """This document."""
    if "openapi" not in request.app.state:
        request.app.state.openapi = document(request.app.state.handlers)
    described: dict[str, Any] = request.app.state.openapi
    return described


ROUTES = [health, metrics, openapi]
