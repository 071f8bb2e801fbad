"""Claims as advisory locks of one session, which PostgreSQL ends when the process dies.

A lost connection ends them too. They are taken again when the process next makes or releases one.
"""

import hashlib
import os
import threading
from contextlib import suppress

import psycopg

from sayso.model.errors import StoreError
from sayso.store.postgres_connection import Address, Connection
from sayso.store.postgres_errors import explained


class Claims:
    """All of one process's claims on a store."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        # A session may take its own lock twice, so threads are kept apart here.
        self._held: dict[int, Claim] = {}
        self._closed = False

    def claim(self, name: str) -> "Claim | None":
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        with self._lock, explained(self._address.name):
            if key in self._held or not self._ask("SELECT pg_try_advisory_lock($1)", key):
                return None
            self._held[key] = Claim(self, key)
            return self._held[key]

    def release(self, claim: "Claim") -> None:
        if os.getpid() != self._process:
            return
        with self._lock:
            if self._held.get(claim.key) is claim:
                del self._held[claim.key]
                # A failure drops the connection, and the lock with it.
                with suppress(psycopg.Error, StoreError):
                    self._ask("SELECT pg_advisory_unlock($1)", claim.key)
                self._hang_up_if_done()

    def close(self) -> None:
        """Claims that are still held outlive the store, as their runs do."""
        with self._lock:
            self._closed = True
            self._hang_up_if_done()

    def _ask(self, sql: str, key: int) -> bool:
        try:
            if self._connection is not None:
                with suppress(psycopg.OperationalError):
                    return self._connection.execute(sql, (key,)).fetchone() == (True,)
                self._hang_up()
            self._connection = self._address.connect()
            for held in self._held:
                self._connection.execute("SELECT pg_try_advisory_lock($1)", (held,))
            return self._connection.execute(sql, (key,)).fetchone() == (True,)
        except BaseException:
            self._hang_up()
            raise

    def _hang_up_if_done(self) -> None:
        if self._closed and not self._held:
            self._hang_up()

    def _hang_up(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


class Claim:
    def __init__(self, claims: Claims, key: int) -> None:
        self._claims = claims
        self.key = key

    def release(self) -> None:
        self._claims.release(self)
