"""One connection to PostgreSQL, set up so that no wait is endless and values come back as they do from SQLite."""

import os
import re
import time
import weakref
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Buffer, PQGen
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8Dumper

from sayso.model.errors import StoreError
from sayso.store.postgres_errors import explained
from sayso.store.seam import Row

_Result = TypeVar("_Result")

STATEMENT_SECONDS = 30.0
# A server that is frozen enforces none of its own limits.
SILENCE_SECONDS = STATEMENT_SECONDS + 5
_OLDEST_SERVER = 14

# The URL may set these otherwise.
_DEFAULTS = {
    "application_name": "sayso",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
# `synchronous_commit` is pinned, against a later reload, at the server's own level unless that is `off`.
# The server's keepalives end the claims of a machine that has vanished.
_SESSION = """
SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
SET statement_timeout = {statement:.0f};
SET idle_in_transaction_session_timeout = '1h';
SET idle_session_timeout = 0;
SET tcp_keepalives_idle = 10;
SET tcp_keepalives_interval = 5;
SET tcp_keepalives_count = 3;
SET extra_float_digits = 3;
SET jit = off
"""
# libpq would take part of a password that holds one of these characters for a host or a database, and print it.
_UNAMBIGUOUS_URL = re.compile(r"\w+://([^@/?]*@)?[^@]*")


class Connection(psycopg.Connection[Row]):
    def command(self, sql: str) -> None:
        """Run statements that have no parameters, in one round trip."""
        self.execute(sql, prepare=False)

    def wait(self, gen: PQGen[_Result], *args: Any, **kwargs: Any) -> _Result:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, steps: PQGen[_Result]) -> PQGen[_Result]:
        deadline = time.monotonic() + SILENCE_SECONDS
        try:
            awaited = next(steps)
            while (ready := (yield awaited)) or time.monotonic() < deadline:
                awaited = steps.send(ready)
        except StopIteration as finished:
            result: _Result = finished.value
            return result
        self.close()
        raise Silence(f"no answer in {SILENCE_SECONDS:.0f} seconds")


class Silence(psycopg.OperationalError):
    """The server has stopped answering."""


class Address:
    """Where the database is. `name` is all of it that may be shown."""

    def __init__(self, url: str) -> None:
        given = None
        with suppress(psycopg.Error, UnicodeError):
            given = conninfo_to_dict(url) if _UNAMBIGUOUS_URL.fullmatch(url) else None
        if given is None or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
            raise StoreError(
                "the store's URL is not valid; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
                " and percent-encode any @, /, ?, % or space in its parts"
            )
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "UTF8"}
        port = f":{given['port']}" if "port" in given else ""
        self.name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"

    def connect(self) -> Connection:
        with explained(self.name):
            connection = Connection.connect(
                autocommit=True, context=_ADAPTERS, cursor_factory=psycopg.RawCursor, **self._settings
            )
            _connections.add(connection)
            try:
                self._check(connection.info)
                connection.command(_SESSION.format(statement=STATEMENT_SECONDS * 1000))
            except BaseException:
                connection.close()
                raise
            return connection

    def _check(self, server: psycopg.ConnectionInfo) -> None:
        if server.server_version < _OLDEST_SERVER * 10_000:
            raise StoreError(f"the store {self.name} needs PostgreSQL {_OLDEST_SERVER} or later; upgrade the server")
        if server.parameter_status("server_encoding") != "UTF8":
            raise StoreError(f"the store {self.name} cannot hold all text; create the database with ENCODING 'UTF8'")


# PostgreSQL's text has no NUL and SQLite's has, so it is escaped with a noncharacter. Looking one up finds nothing.
class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.replace("\uffff", "\uffff1").replace("\0", "\uffff0").encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace("\uffff0", "\0").replace("\uffff1", "\uffff")


class _NumericLoader(Loader):
    """The type of `sum` and `avg`."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)


def _disown() -> None:
    """A forked child shares its parent's sockets. It could garble them, and would keep a dead parent's locks alive."""
    null = os.open(os.devnull, os.O_RDWR)
    for connection in _connections:
        with suppress(psycopg.Error):
            os.dup2(null, connection.fileno(), inheritable=False)
            connection.close()
    os.close(null)


_ADAPTERS = AdaptersMap(psycopg.adapters)
_ADAPTERS.register_dumper(int, Int8Dumper)
_ADAPTERS.register_dumper(str, _TextDumper)
_ADAPTERS.register_loader("text", _TextLoader)
_ADAPTERS.register_loader("numeric", _NumericLoader)

_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown)
