"""Numbered migrations. The file's `user_version` is the number of the last one applied."""

import os
import sqlite3
from collections.abc import Iterator

from sayso.model.errors import StoreError
from sayso.store import tenants
from sayso.store.seam import Transaction

_FOLDER = os.path.join(os.path.dirname(__file__), "migrations")
_APPLICATION_ID = int.from_bytes(b"SAYS")


def pending(tx: Transaction, path: str) -> list[str]:
    """The migrations that this store lacks. Refuses another program's database, and a newer Sayso's."""
    [(version, application, objects)] = tx.all(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    )
    if application != _APPLICATION_ID and (objects or version):
        raise StoreError(f"{path} is another program's database, not a Sayso store; choose a different path")
    known = sorted(name for name in os.listdir(_FOLDER) if name.count(".") == 1)
    if version > len(known):
        raise StoreError(
            f"the store {path} was written by a newer Sayso (schema {version}; this one knows {len(known)});"
            " upgrade Sayso"
        )
    return known[version:]


def migrate(tx: Transaction, path: str) -> None:
    """Bring the store up to date. Needs a write transaction, so that of many racing processes one does the work."""
    for name in pending(tx, path):
        for part in (name, name.replace(".sql", ".sqlite.sql")):
            for statement in _statements(part) if os.path.exists(os.path.join(_FOLDER, part)) else ():
                tx.execute(statement)
        tx.execute(f"PRAGMA user_version = {int(name.partition('_')[0])}")
    tx.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    if tx.one("SELECT 1 FROM tenants") is None:
        tenants.create(tx, tenants.LOCAL_TENANT)


def _statements(name: str) -> Iterator[str]:
    # `executescript` would commit first, and so give up the lock.
    statement = ""
    with open(os.path.join(_FOLDER, name), encoding="utf-8") as file:
        for line in file:
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
