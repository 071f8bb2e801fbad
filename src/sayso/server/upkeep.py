"""What a node does unprompted: closing requests that are over, watching judges, and verifying ledgers."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

from sayso.consent import leases, records
from sayso.custody import items
from sayso.custody.halting_patrol import Patrol
from sayso.gate.desk import Desk
from sayso.model.errors import SaysoError
from sayso.server.failures import described
from sayso.server.node import Node

_EVERY_SECONDS = 1.0
_JUDGE_SECONDS = 2.0
_PATROL_SECONDS = 5.0
# Verifying rests this many times as long as it has worked.
_PATROL_REST = 30
_log = logging.getLogger("sayso.server")


async def run(node: Node) -> None:
    await asyncio.gather(_expire(node), _watch_judges(node), _verify_ledgers(node))


async def _verify_ledgers(node: Node) -> None:
    patrols: dict[str, Patrol] = {}
    worked = 0.0
    while True:
        await asyncio.sleep(max(_PATROL_SECONDS, worked * _PATROL_REST))
        try:
            worked = await asyncio.to_thread(_patrol, node, patrols)
            node.troubles.pop("ledger", None)
        except Exception as error:
            if "ledger" not in node.troubles:
                _log.error("a ledger cannot be verified", extra={"fields": described(error)})
            node.troubles["ledger"] = "a ledger cannot be verified; the log says why"


def _patrol(node: Node, patrols: dict[str, Patrol]) -> float:
    """Returns the processor time that it took, which leaves out any wait for the store."""
    began, failures = time.thread_time(), []
    with node.store.read() as tx:
        tenants = [tenant for (tenant,) in tx.all("SELECT tenant FROM tenants")]
    for tenant in tenants:
        if tenant not in patrols:
            patrols[tenant] = Patrol(node.core(tenant).ledger)
        try:
            if damage := patrols[tenant].step():
                _log.error("a tenant is halted", extra={"fields": {"tenant": tenant, **described(damage)}})
        except Exception as error:
            failures.append(error)  # The other tenants still have their turn.
    if failures:
        raise failures[0]
    return time.thread_time() - began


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
