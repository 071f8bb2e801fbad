"""Sends what the outbox holds. Every node does, with one task for each channel that has something due."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from sayso.consent import records
from sayso.notify import channels, message
from sayso.notify.courier import Courier
from sayso.server.failures import described
from sayso.server.node import Node
from sayso.store import outbox

# Retries and lapsed leases are not announced, so they are found by looking.
LOOK_SECONDS = 1.0
# A busy store announces far more often than it is worth looking.
_REST_SECONDS = 0.05
_PRUNE_SECONDS = 3600.0
_TROUBLE = "notifications"
_FAILING = "a channel keeps failing; `sayso notify list` says why"
_BROKEN = "notifications cannot be sent; the log says why"
_log = logging.getLogger("sayso.server")


async def run(node: Node) -> None:
    """Until it is cancelled."""
    loop, woken, rounds = asyncio.get_running_loop(), asyncio.Event(), _Rounds(node)

    def wake() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(woken.set)

    try:
        with node.store.watch(wake):
            while True:
                woken.clear()
                await rounds.look()
                await asyncio.sleep(_REST_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_SECONDS):
                        await woken.wait()
    finally:
        await rounds.stop()


class _Rounds:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._courier = Courier(node.store, partial(_compose, node))
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._stuck: set[tuple[str, str]] = set()
        self._next_pruning = time.monotonic()

    async def look(self) -> None:
        try:
            due, is_failing = await asyncio.to_thread(self._survey)
        except Exception as error:
            self._report(error)
            return
        self._tasks = {channel: task for channel, task in self._tasks.items() if not task.done()}
        for channel in due - self._tasks.keys():
            self._tasks[channel] = asyncio.create_task(self._drain(channel))
        self._stuck &= due
        if self._stuck or is_failing:
            self._node.troubles[_TROUBLE] = _BROKEN if self._stuck else _FAILING
        else:
            self._node.troubles.pop(_TROUBLE, None)

    async def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _survey(self) -> tuple[set[tuple[str, str]], bool]:
        with self._node.store.read() as tx:
            due, is_failing = set(outbox.channels_due(tx, time.time())), channels.any_failing(tx)
        if time.monotonic() >= self._next_pruning:
            self._next_pruning = time.monotonic() + _PRUNE_SECONDS
            self._courier.prune()
        return due, is_failing

    async def _drain(self, channel: tuple[str, str]) -> None:
        try:
            while result := await self._courier.deliver_next(*channel):
                self._stuck.discard(channel)
                self._node.metrics.deliveries.labels(result).inc()
        except Exception as error:
            self._stuck.add(channel)
            self._report(error)

    def _report(self, error: Exception) -> None:
        if self._node.troubles.get(_TROUBLE) != _BROKEN:
            _log.error("notifications cannot be sent", extra={"fields": described(error)})
        self._node.troubles[_TROUBLE] = _BROKEN


def _compose(node: Node, delivery: outbox.Delivery) -> message.Message | None:
    with node.store.read() as tx:
        standing = records.standing(tx, delivery.tenant, delivery.request)
        if standing is None or standing[0] != "pending" or (standing[1] is not None and standing[1] <= time.time()):
            return None
        record = records.load(tx, delivery.tenant, delivery.request)
    if record.request.digest != delivery.digest:
        return None
    return message.about(
        record.request,
        id=delivery.id,
        time=delivery.created,
        tenant=delivery.tenant,
        requester=record.terms.requester,
        origin=node.settings.origin,
    )
