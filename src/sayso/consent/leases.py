"""Tells a caller on another machine that is still waiting or running from one that has gone.

Nothing's safety rests on this: it is the permit that makes a run the only one.
"""

import hashlib
import json
import time

from msgspec import Struct

from sayso.store.seam import Transaction


class Lease(Struct, frozen=True):
    """`attempt` is a secret of one caller's. With no `seconds`, nobody watches whether it goes on."""

    attempt: str
    seconds: float | None


def take(tx: Transaction, tenant: str, request_id: str, lease: Lease) -> None:
    tx.execute(
        "INSERT INTO leases (tenant, request, attempt, ends) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (tenant, request) DO UPDATE SET attempt = excluded.attempt, ends = excluded.ends",
        (tenant, request_id, _hashed(lease.attempt), None if lease.seconds is None else time.time() + lease.seconds),
    )


def is_held_by(tx: Transaction, tenant: str, request_id: str, attempt: str) -> bool:
    query = "SELECT 1 FROM leases WHERE tenant = ? AND request = ? AND attempt = ?"
    return tx.one(query, (tenant, request_id, _hashed(attempt))) is not None


def renew(tx: Transaction, tenant: str, request_id: str, seconds: float) -> None:
    """A lease that has been ended stays so."""
    query = "UPDATE leases SET ends = ? WHERE tenant = ? AND request = ? AND ends IS NOT NULL"
    tx.execute(query, (time.time() + seconds, tenant, request_id))


def end(tx: Transaction, tenant: str, request_id: str) -> None:
    """The attempt stays on record, so that its caller can still report, or repeat a report."""
    tx.execute("UPDATE leases SET ends = NULL WHERE tenant = ? AND request = ?", (tenant, request_id))


def has_lapsed(tx: Transaction, tenant: str, request_id: str) -> bool:
    query = "SELECT 1 FROM leases WHERE tenant = ? AND request = ? AND ends <= ?"
    return tx.one(query, (tenant, request_id, time.time())) is not None


def lapsed(tx: Transaction, now: float) -> list[tuple[str, str]]:
    """The tenant and request of each."""
    return [(tenant, id) for tenant, id in tx.all("SELECT tenant, request FROM leases WHERE ends <= ?", (now,))]


def _hashed(attempt: str) -> str:
    return hashlib.sha256(json.dumps(attempt).encode()).hexdigest()
