"""Uses of `[[allow]]` entries that have a limit. Count and spend in one write transaction."""

from decimal import Decimal

from sayso.store.seam import Transaction


def spend(
    tx: Transaction, tenant: str, name: str, at: float, amount: Decimal = Decimal(0), currency: str | None = None
) -> None:
    """Record one use of the named entry, at a time in seconds since the epoch."""
    tx.execute(
        "INSERT INTO allowance_uses (tenant, name, at, amount, currency) VALUES (?, ?, ?, ?, ?)",
        (tenant, name, at, f"{amount:f}", currency),
    )


def uses_since(tx: Transaction, tenant: str, name: str, since: float) -> int:
    """The number of uses at or after `since`."""
    [(count,)] = tx.all(
        "SELECT count(*) FROM allowance_uses WHERE tenant = ? AND name = ? AND at >= ?", (tenant, name, since)
    )
    return int(count)


def amount_since(tx: Transaction, tenant: str, name: str, since: float, currency: str | None) -> Decimal:
    """Added up here, since SQLite has no decimals."""
    rows = tx.all(
        "SELECT amount, count(*) FROM allowance_uses WHERE tenant = ? AND name = ? AND at >= ? AND currency = ?"
        " GROUP BY amount",
        (tenant, name, since, currency),
    )
    return sum((Decimal(amount) * count for amount, count in rows), Decimal(0))
