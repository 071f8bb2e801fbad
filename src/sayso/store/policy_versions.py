"""The policies that a tenant has published for its servers. The newest is in force."""

from msgspec import Struct

from sayso.store.seam import Transaction

_SELECT = "SELECT version, text, origin, author, created FROM policy_versions WHERE tenant = ?"


class Version(Struct, frozen=True):
    """`origin` is `file` if a server read it from its own disk, and `push` if someone sent it."""

    version: int
    text: str
    origin: str
    author: str
    created: float


def newest(tx: Transaction, tenant: str, origin: str | None = None) -> Version | None:
    if origin is None:
        row = tx.one(f"{_SELECT} ORDER BY version DESC LIMIT 1", (tenant,))
    else:
        row = tx.one(f"{_SELECT} AND origin = ? ORDER BY version DESC LIMIT 1", (tenant, origin))
    return None if row is None else Version(*row)


def before(tx: Transaction, tenant: str, version: int, limit: int) -> list[Version]:
    """Newest first."""
    rows = tx.all(f"{_SELECT} AND version < ? ORDER BY version DESC LIMIT ?", (tenant, version, limit))
    return [Version(*row) for row in rows]


def add(tx: Transaction, tenant: str, version: Version) -> None:
    tx.execute(
        "INSERT INTO policy_versions (tenant, version, text, origin, author, created) VALUES (?, ?, ?, ?, ?, ?)",
        (tenant, version.version, version.text, version.origin, version.author, version.created),
    )
