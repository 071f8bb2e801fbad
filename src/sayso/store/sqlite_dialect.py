"""Migrations on SQLite. The file's `user_version` is the number of the last one applied."""

import sqlite3
from collections.abc import Iterator

from sayso.store.seam import Transaction

_APPLICATION_ID = int.from_bytes(b"SAYS")


class SqliteDialect:
    name = "sqlite"

    def version(self, tx: Transaction) -> int | None:
        [(version, application, objects)] = tx.all(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )
        return None if application != _APPLICATION_ID and (objects or version) else int(version)

    def set_version(self, tx: Transaction, version: int) -> None:
        tx.execute(f"PRAGMA user_version = {version}")
        tx.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def translate(self, shared: str) -> str:
        return shared

    def split(self, script: str) -> Iterator[str]:
        # `executescript` would commit first, and so give up the lock.
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
