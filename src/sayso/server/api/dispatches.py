"""Dispatches: short-lived keys with a lineage."""

from litestar import delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec.structs import asdict

from sayso.custody import claims, dispatches, suspension
from sayso.custody.bodies import Dispatching, DispatchPage, Enrolling, NewDispatch
from sayso.custody.dispatches import Dispatch
from sayso.server.api.requests import PageSize
from sayso.server.visit import Visit


@post("/v1/dispatches", status_code=200, sync_to_thread=True)
def create_dispatch(visit: NamedDependency[Visit], data: JSONBody[Dispatching]) -> NewDispatch:
    """Make a child of the caller's dispatch or, as a person, a new root."""
    with visit.core.store.write() as tx:
        dispatch, key = dispatches.create(
            tx,
            visit.core.ledger,
            visit.principal,
            data.role,
            agent=data.agent,
            scope=data.scope,
            seconds=data.expires_in,
        )
    visit.workshop.staff()
    return NewDispatch(**asdict(dispatch), key=key)


@get("/v1/dispatches", sync_to_thread=True)
def list_dispatches(
    visit: NamedDependency[Visit], before: FromQuery[str | None] = None, limit: PageSize = 50
) -> DispatchPage:
    """Dispatches, newest first. A dispatch sees its own subtree."""
    with visit.core.store.read() as tx:
        found = dispatches.page(tx, visit.principal, before, limit + 1)
    return DispatchPage(found[:limit], found[limit - 1].id if len(found) > limit else None)


@get("/v1/dispatches/{id:str}", sync_to_thread=True)
def get_dispatch(visit: NamedDependency[Visit], id: FromPath[str]) -> Dispatch:
    """A dispatch, without its key."""
    with visit.core.store.read() as tx:
        return dispatches.visible(tx, visit.principal, id)


@delete("/v1/dispatches/{id:str}", sync_to_thread=True)
def revoke_dispatch(visit: NamedDependency[Visit], id: FromPath[str]) -> None:
    """End a dispatch and its whole subtree, at once."""
    with visit.core.store.write() as tx:
        dispatches.revoke(tx, visit.core.ledger, visit.principal, id)
    visit.workshop.staff()


@post("/v1/dispatches/{id:str}/reinstate", status_code=204, sync_to_thread=True)
def reinstate_dispatch(visit: NamedDependency[Visit], id: FromPath[str]) -> None:
    """Lift the suspension of a dispatch and its subtree."""
    with visit.core.store.write() as tx:
        suspension.reinstate(tx, visit.core.ledger, visit.principal, id)
    visit.workshop.staff()


@post("/v1/dispatches/{id:str}/public-key", status_code=200, sync_to_thread=True)
def enrol_public_key(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Enrolling]) -> Dispatch:
    """Enrol a key for the caller's own dispatch, once. From then on each of its steps needs a `signature`."""
    with visit.core.store.write() as tx:
        return claims.enrol(tx, visit.core.ledger, visit.principal, id, data.public_key)


ROUTES = [create_dispatch, list_dispatches, get_dispatch, revoke_dispatch, reinstate_dispatch, enrol_public_key]
