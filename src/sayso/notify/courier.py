"""Takes notifications from the outbox to their channels. No transaction is open while one is on its way."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from typing import Literal

from sayso.model.errors import SaysoError
from sayso.notify import channels
from sayso.notify.channels import Channel
from sayso.notify.message import Message
from sayso.notify.undelivered import Undelivered
from sayso.store import outbox
from sayso.store.outbox import Delivery
from sayso.store.seam import Store

# Longer than any try may take.
LEASE_SECONDS = 60.0
FIRST_RETRY_SECONDS = 5.0
LONGEST_RETRY_SECONDS = 900.0
GIVE_UP_SECONDS = 6 * 3600.0
KEEP_SECONDS = 7 * 24 * 3600.0

Result = Literal["sent", "skipped", "retried", "failed"]
_log = logging.getLogger("sayso.notify")


class Courier:
    """`compose` gives a delivery's message, or None if there is no longer anything to say."""

    def __init__(self, store: Store, compose: Callable[[Delivery], Message | None]) -> None:
        self._store = store
        self._compose = compose

    async def deliver_next(self, tenant: str, name: str) -> Result | None:
        """Make one try on this channel, if anything is due."""
        claimed = await asyncio.to_thread(self._claim, tenant, name)
        if claimed is None:
            return None
        channel, delivery = claimed
        try:
            message = await asyncio.to_thread(self._compose, delivery)
            if message is not None:
                await channel.send(message)
        except asyncio.CancelledError:
            await asyncio.to_thread(self._hand_back, delivery)
            raise
        except Exception as error:
            return await asyncio.to_thread(self._fail, channel, delivery, _as_failure(error))
        return await asyncio.to_thread(self._finish, channel, delivery, "skipped" if message is None else "sent")

    def prune(self) -> None:
        with self._store.write() as tx:
            outbox.prune(tx, time.time() - KEEP_SECONDS)

    def _claim(self, tenant: str, name: str) -> tuple[Channel, Delivery] | None:
        with self._store.write() as tx:
            delivery = outbox.claim(tx, tenant, name, time.time(), LEASE_SECONDS)
            return None if delivery is None else (channels.named(tx, tenant, name), delivery)

    def _hand_back(self, delivery: Delivery) -> None:
        with self._store.write() as tx:
            outbox.postpone(tx, delivery, time.time())

    def _finish(self, channel: Channel, delivery: Delivery, result: Result) -> Result:
        with self._store.write() as tx:
            outbox.finish(tx, delivery)
            if result == "sent":
                channels.note_success(tx, channel)
        return result

    def _fail(self, channel: Channel, delivery: Delivery, failure: Undelivered) -> Result:
        due = time.time() + max(backoff(delivery.tries), failure.wait)
        is_last = failure.gone or due > delivery.created + GIVE_UP_SECONDS
        with self._store.write() as tx:
            outbox.postpone(tx, delivery, None if is_last else due)
            channels.note_failure(tx, channel, failure)
        fields = {"tenant": channel.tenant, "channel": channel.name, "id": delivery.request, "cause": str(failure)}
        _log.warning("a notification %s", "was given up" if is_last else "will be retried", extra={"fields": fields})
        return "failed" if is_last else "retried"


def backoff(tries: int) -> float:
    """Seconds until the next try. The jitter keeps those that failed together from coming back together."""
    return min(FIRST_RETRY_SECONDS * 2.0 ** min(tries - 1, 32), LONGEST_RETRY_SECONDS) * random.uniform(0.5, 1)


def _as_failure(error: Exception) -> Undelivered:
    if isinstance(error, Undelivered):
        return error
    cause = error.code if isinstance(error, SaysoError) else type(error).__name__
    return Undelivered(f"Sayso could not prepare or send the message ({cause})")
