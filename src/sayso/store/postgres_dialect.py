"""Turns portable SQL into PostgreSQL's. The table `sayso_schema` holds the number of the last migration applied."""

import functools
import itertools
import re

from sayso.store.seam import Transaction

_SPELLINGS = {
    # Byte order, as on SQLite, whatever the database's locale.
    "TEXT": 'TEXT COLLATE "C"',
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "BLOB": "BYTEA",
    "WITHOUT ROWID": "",
}
_QUOTED_OR_COMMENT = r"""'[^']*'|"[^"]*"|--.*"""
_SPELLING = re.compile(rf"{_QUOTED_OR_COMMENT}|\b(?:{'|'.join(_SPELLINGS)})\b")
_PLACEHOLDER = re.compile(rf"{_QUOTED_OR_COMMENT}|\?")

# Hosted databases come with extensions, whose tables are nobody's data.
_TABLES = """
SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT 1 FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e'
)
"""


@functools.lru_cache(maxsize=512)
def numbered(sql: str) -> str:
    """With `$1`, `$2` and so on in place of `?`."""
    numbers = itertools.count(1)
    return _PLACEHOLDER.sub(lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql)


class PostgresDialect:
    name = "postgres"

    def version(self, tx: Transaction) -> int | None:
        tables = tx.all(_TABLES)
        if ("sayso_schema",) not in tables:
            return None if tables else 0
        [(version,)] = tx.all("SELECT coalesce(max(version), 0) FROM sayso_schema")
        return int(version)

    def set_version(self, tx: Transaction, version: int) -> None:
        tx.execute("CREATE TABLE IF NOT EXISTS sayso_schema (version BIGINT PRIMARY KEY)")
        tx.execute("INSERT INTO sayso_schema (version) VALUES (?)", (version,))

    def translate(self, shared: str) -> str:
        return _SPELLING.sub(lambda found: _SPELLINGS.get(found[0], found[0]), shared)

    def split(self, script: str) -> list[str]:
        return [script]
