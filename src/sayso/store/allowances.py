"""Uses of `[[allow]]` entries that have a count limit. Count and spend in one write transaction."""

from sayso.store.seam import Transaction


def spend(tx: Transaction, tenant: str, name: str, at: float) -> None:
    """Record one use of the named entry, at a time in seconds since the epoch."""
    tx.execute("INSERT INTO allowance_uses (tenant, name, at) VALUES (?, ?, ?)", (tenant, name, at))


def spent_since(tx: Transaction, tenant: str, name: str, since: float) -> int:
    """The number of uses at or after `since`."""
    [(count,)] = tx.all(
        "SELECT count(*) FROM allowance_uses WHERE tenant = ? AND name = ? AND at >= ?", (tenant, name, since)
    )
    return int(count)
