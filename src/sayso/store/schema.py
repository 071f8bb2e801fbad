"""Numbered migrations, for either database.

`NNNN_name.sql` is shared, and is written in SQLite's spelling. `NNNN_name.<dialect>.sql`, if there is one, runs after
it and holds what cannot be shared, such as triggers.
"""

import os
from collections.abc import Iterable
from typing import Protocol

from sayso.model.errors import StoreError
from sayso.store import tenants
from sayso.store.seam import Transaction

_FOLDER = os.path.join(os.path.dirname(__file__), "migrations")


class Dialect(Protocol):
    name: str

    def version(self, tx: Transaction) -> int | None:
        """The number of the last migration applied: 0 in an empty database, and None in another program's."""

    def set_version(self, tx: Transaction, version: int) -> None: ...

    def translate(self, shared: str) -> str: ...

    def split(self, script: str) -> Iterable[str]:
        """Pieces that the driver can run inside a transaction."""


def pending(tx: Transaction, dialect: Dialect, store: str) -> list[str]:
    """The migrations that this store lacks. Refuses another program's database, and a newer Sayso's."""
    version = dialect.version(tx)
    if version is None:
        raise StoreError(f"{store} is another program's database, not a Sayso store; choose a new or empty one")
    known = sorted(name.removesuffix(".sql") for name in os.listdir(_FOLDER) if name.partition(".")[2] == "sql")
    if version > len(known):
        raise StoreError(
            f"the store {store} was written by a newer Sayso (schema {version}; this one knows {len(known)});"
            " upgrade Sayso"
        )
    return known[version:]


def migrate(tx: Transaction, dialect: Dialect, store: str) -> None:
    """Bring the store up to date. Needs a write transaction, so that of many racing processes one does the work."""
    for name in pending(tx, dialect, store):
        scripts = [dialect.translate(_read(f"{name}.sql"))]
        if (companion := f"{name}.{dialect.name}.sql") in os.listdir(_FOLDER):
            scripts.append(_read(companion))
        for script in scripts:
            for piece in dialect.split(script):
                tx.execute(piece)
        dialect.set_version(tx, int(name.partition("_")[0]))
    if tx.one("SELECT 1 FROM tenants") is None:
        tenants.create(tx, tenants.LOCAL_TENANT)


def _read(name: str) -> str:
    with open(os.path.join(_FOLDER, name), encoding="utf-8") as file:
        return file.read()
