"""Work items, and their steps."""

from typing import Annotated

from litestar import get, post
from litestar.di import NamedDependency
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from sayso.custody import reading
from sayso.custody.bodies import Capability, History, Ordering, Wanting, WorkPage
from sayso.custody.items import Item, State
from sayso.custody.steps import Deed, Step
from sayso.server.api.requests import PageSize
from sayso.server.visit import Visit

_SUMMARIES: dict[Step, str] = {
    "contract": "Show that you have read the item, by its `title` and `criteria_count`.",
    "claim": "Become the item's holder.",
    "unclaim": "Give the item up. You still count as having held it.",
    "start": "Begin the work, with a `capability`.",
    "request-review": "Hand in an `artifact`. A verifier is drawn, and any earlier review is void.",
    "report": "Say, as someone independent, that the `artifact` is there. Takes a `capability`.",
    "review-complete": "Record an independent review of the `artifact`, with any `findings`. Takes a `capability`.",
    "verify": "Declare the `artifact` done, as the verifier that was drawn. Takes a `capability`.",
    "reject": "Send the `artifact` back with a `reason`. Takes a `capability`.",
    "force-unclaim": "Take the item from its holder.",
}


@post("/v1/work", status_code=200, sync_to_thread=True)
def create_item(visit: NamedDependency[Visit], data: JSONBody[Ordering]) -> Item:
    """Make a work item."""
    return visit.workshop.create(visit.principal, data.title, data.criteria)


@get("/v1/work", sync_to_thread=True)
def list_items(
    visit: NamedDependency[Visit],
    states: Annotated[list[State] | None, QueryParameter(name="state")] = None,
    to_verify: FromQuery[bool] = False,
    before: FromQuery[str | None] = None,
    limit: PageSize = 50,
) -> WorkPage:
    """Work items, newest first. With `to_verify`, those that wait for the caller as their verifier."""
    return reading.page(visit.core.ledger, visit.principal, states or (), to_verify, before, limit)


@get("/v1/work/{id:str}", sync_to_thread=True)
def get_item(visit: NamedDependency[Visit], id: FromPath[str]) -> Item:
    """A work item."""
    return reading.item(visit.core.ledger, visit.principal, id)


@get("/v1/work/{id:str}/history", sync_to_thread=True)
def get_history(visit: NamedDependency[Visit], id: FromPath[str]) -> History:
    """An item's timeline, refusals included, and the lineages in it."""
    return reading.history(visit.core.ledger, visit.principal, id)


@post("/v1/work/{id:str}/capabilities", status_code=200, sync_to_thread=True)
def create_capability(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Wanting]) -> Capability:
    """Get the capability for a step, if role and separation permit the step."""
    return Capability(*visit.workshop.capability(visit.principal, id, data.step))


def _route_for(step: Step) -> HTTPRouteHandler:
    def take(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Deed]) -> Item:
        return visit.workshop.take(visit.principal, id, step, data)

    take.__name__, take.__doc__ = f"{step.replace('-', '_')}_item", _SUMMARIES[step]
    return post(f"/v1/work/{{id:str}}/{step}", status_code=200, sync_to_thread=True)(take)


ROUTES = [create_item, list_items, get_item, get_history, create_capability, *map(_route_for, _SUMMARIES)]
