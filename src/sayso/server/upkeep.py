"""Closes the requests whose time has run out or whose caller has gone, and notices a failing judge, unprompted."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

from sayso.consent import leases, records
from sayso.custody import items
from sayso.gate.desk import Desk
from sayso.model.errors import SaysoError
from sayso.server.failures import described
from sayso.server.node import Node

_EVERY_SECONDS = 1.0
_JUDGE_SECONDS = 2.0
_log = logging.getLogger("sayso.server")


async def run(node: Node) -> None:
    await asyncio.gather(_expire(node), _watch_judges(node))


async def _watch_judges(node: Node) -> None:
    while True:
        await asyncio.sleep(_JUDGE_SECONDS)
        try:
            trouble, fields = await asyncio.to_thread(node.judges.trouble), {}
        except Exception as error:
            trouble, fields = "the judges' health cannot be read; the log says why", described(error)
        if trouble is None:
            node.troubles.pop("judge", None)
        elif node.troubles.get("judge") != trouble:
            _log.warning(trouble, extra={"fields": fields})
            node.troubles["judge"] = trouble
        node.metrics.judge_trouble.set(trouble is not None)


async def _expire(node: Node) -> None:
    """Every node does it, since doing it twice changes nothing."""
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        try:
            await asyncio.to_thread(_sweep, node)
            node.troubles.pop("upkeep", None)
        except Exception as error:
            if "upkeep" not in node.troubles:
                _log.error("requests or verifiers cannot be kept up to date", extra={"fields": described(error)})
            node.troubles["upkeep"] = "requests or verifiers cannot be kept up to date; the log says why"


def _sweep(node: Node) -> None:
    now = time.time()
    with node.store.read() as tx:
        due = [*records.overdue(tx, now), *leases.lapsed(tx, now)]
        with_work = items.tenants_awaiting_verdicts(tx)
    chores: list[Callable[[], object]] = [partial(Desk(node.core(tenant)).get, request) for tenant, request in due]
    failures = []
    for chore in [*chores, *(node.workshop(tenant).staff for tenant in with_work)]:
        try:
            chore()
        except SaysoError as error:
            failures.append(error)  # One tenant's damaged ledger must not hold up the others.
    if failures:
        raise failures[0]
