"""Closes the requests whose time has run out, and those whose caller has gone, without waiting for anyone to look."""

import asyncio
import logging
import time

from sayso.consent import leases, records
from sayso.gate.desk import Desk
from sayso.model.errors import SaysoError
from sayso.server.failures import described
from sayso.server.node import Node

_EVERY_SECONDS = 1.0
_log = logging.getLogger("sayso.server")


async def run(node: Node) -> None:
    """Every node does it, since doing it twice changes nothing."""
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        try:
            await asyncio.to_thread(_sweep, node)
            node.troubles.pop("upkeep", None)
        except Exception as error:
            if "upkeep" not in node.troubles:
                _log.error("requests cannot be expired", extra={"fields": described(error)})
            node.troubles["upkeep"] = "requests cannot be expired; the log says why"


def _sweep(node: Node) -> None:
    now = time.time()
    with node.store.read() as tx:
        due = [*records.overdue(tx, now), *leases.lapsed(tx, now)]
    failures = []
    for tenant, request_id in due:
        try:
            Desk(node.core(tenant)).get(request_id)
        except SaysoError as error:
            failures.append(error)  # One tenant's damaged ledger must not hold up the others.
    if failures:
        raise failures[0]
