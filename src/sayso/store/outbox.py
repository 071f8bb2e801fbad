"""Notifications that are still to be sent. They commit with the request that they are about."""

import os
import time
from typing import NamedTuple

from sayso.store.seam import Transaction

# Matches no row once a newer digest has replaced the notification, or another node has taken it over.
_LEASED = "tenant = ? AND channel = ? AND request = ? AND id = ? AND tries = ?"


class Delivery(NamedTuple):
    """One try at telling one channel of one request. `id` is the same on every try."""

    tenant: str
    channel: str
    request: str
    id: str
    tries: int
    digest: str
    created: float

    @property
    def lease(self) -> tuple[str, str, str, str, int]:
        return self.tenant, self.channel, self.request, self.id, self.tries


def new_id() -> str:
    return f"msg_{os.urandom(16).hex()}"


def enqueue(tx: Transaction, tenant: str, request_id: str, digest: str) -> None:
    """The request has become pending with this digest. What was still to be said of it is replaced."""
    now = time.time()
    for (channel,) in tx.all("SELECT name FROM channels WHERE tenant = ? AND gone = 0", (tenant,)):
        tx.execute(
            "INSERT INTO outbox (tenant, channel, request, id, digest, created, tries, due)"
            " VALUES (?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT (tenant, channel, request) DO UPDATE"
            " SET id = excluded.id, digest = excluded.digest, created = excluded.created, tries = 0,"
            " due = excluded.due",
            (tenant, channel, request_id, new_id(), digest, now, now),
        )


def channels_due(tx: Transaction, now: float) -> list[tuple[str, str]]:
    """The tenant and name of each channel that has something to send."""
    rows = tx.all(
        "SELECT tenant, name FROM channels WHERE paused <= ? AND EXISTS (SELECT 1 FROM outbox"
        " WHERE outbox.tenant = channels.tenant AND outbox.channel = channels.name AND due <= ?)",
        (now, now),
    )
    return [(tenant, name) for tenant, name in rows]


def claim(tx: Transaction, tenant: str, channel: str, now: float, seconds: float) -> Delivery | None:
    """Lease the channel's longest-due notification. If it is not settled in time, anyone may claim it again."""
    row = tx.one(
        "SELECT request, id, tries + 1, digest, created FROM outbox WHERE tenant = ? AND channel = ? AND due <= ?"
        " AND EXISTS (SELECT 1 FROM channels WHERE tenant = ? AND name = ? AND paused <= ?) ORDER BY due LIMIT 1",
        (tenant, channel, now, tenant, channel, now),
    )
    if row is None:
        return None
    delivery = Delivery(tenant, channel, *row)
    tx.execute(
        "UPDATE outbox SET tries = ?, due = ? WHERE tenant = ? AND channel = ? AND request = ?",
        (delivery.tries, now + seconds, tenant, channel, delivery.request),
    )
    return delivery


def finish(tx: Transaction, delivery: Delivery) -> None:
    tx.execute(f"DELETE FROM outbox WHERE {_LEASED}", delivery.lease)


def postpone(tx: Transaction, delivery: Delivery, due: float | None) -> None:
    """With no time, give it up."""
    tx.execute(f"UPDATE outbox SET due = ? WHERE {_LEASED} AND due IS NOT NULL", (due, *delivery.lease))


def give_up_channel(tx: Transaction, tenant: str, channel: str) -> None:
    tx.execute("UPDATE outbox SET due = NULL WHERE tenant = ? AND channel = ?", (tenant, channel))


def forget_channel(tx: Transaction, tenant: str, channel: str) -> None:
    tx.execute("DELETE FROM outbox WHERE tenant = ? AND channel = ?", (tenant, channel))


def counts(tx: Transaction, tenant: str, channel: str) -> tuple[int, int]:
    """How many wait, and how many were given up."""
    [(rows, waiting)] = tx.all(
        "SELECT count(*), count(due) FROM outbox WHERE tenant = ? AND channel = ?", (tenant, channel)
    )
    return waiting, rows - waiting


def prune(tx: Transaction, before: float) -> None:
    """Forget the old ones that were given up."""
    tx.execute("DELETE FROM outbox WHERE due IS NULL AND created < ?", (before,))
