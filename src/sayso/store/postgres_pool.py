"""Lends one process's PostgreSQL connections to its threads, each with a transaction begun.

Writers queue here and not in the database, so they use one connection between them and never starve the readers. A
thread that has a connection already gets another without queueing, since it might be waiting for itself.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from sayso.model.errors import StoreError
from sayso.store.postgres_connection import Address, Connection, Silence
from sayso.store.postgres_errors import LOCKED, explained

# The longer of the two, so that a writer outlasts a frozen one.
WAIT_SECONDS = 15.0
IDLE_WRITER_SECONDS = 10.0
MOST_READERS = 8

_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# READ COMMITTED takes a snapshot for each statement, so every one after the lock sees the previous writer's work.
_BEGIN_WRITE = f"""
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = {{wait:.0f}};
SET LOCAL idle_in_transaction_session_timeout = {{idle:.0f}};
SELECT pg_advisory_xact_lock({int.from_bytes(b"SAYS")}, 0)
"""


class Pool:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._writer = threading.Lock()
        self._readers = threading.Semaphore(MOST_READERS)
        self._lock = threading.Lock()
        self._idle: list[Connection] = []
        self._borrowers: list[int] = []
        self._closed = False

    @contextmanager
    def for_writing(self) -> Iterator[Connection]:
        deadline = time.monotonic() + WAIT_SECONDS
        if not self._writer.acquire(timeout=WAIT_SECONDS):
            raise StoreError(f"the store {self._address.name} {LOCKED}")
        try:
            wait = max(1, (deadline - time.monotonic()) * 1000)
            with self._lend(_BEGIN_WRITE.format(wait=wait, idle=IDLE_WRITER_SECONDS * 1000)) as connection:
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def for_reading(self) -> Iterator[Connection]:
        queues = threading.get_ident() not in self._borrowers
        if queues and not self._readers.acquire(timeout=WAIT_SECONDS):
            raise StoreError(f"the store {self._address.name} is busy with other reads; try again")
        try:
            with self._lend(_BEGIN_READ) as connection:
                yield connection
        finally:
            if queues:
                self._readers.release()

    def close(self) -> None:
        """Close the idle connections now, and the others when they come back."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _lend(self, begin: str) -> Iterator[Connection]:
        with explained(self._address.name):
            connection = self._begun(begin)
        borrower = threading.get_ident()
        self._borrowers.append(borrower)
        try:
            yield connection
        finally:
            self._borrowers.remove(borrower)
            self._take_back(connection)

    def _begun(self, begin: str) -> Connection:
        while True:
            with self._lock:
                idle = self._idle.pop() if self._idle else None
            connection = idle or self._address.connect()
            try:
                connection.command(begin)
                return connection
            except BaseException as error:
                # It died while idle, as all do when the database restarts. Nothing has been done yet.
                stale = idle and idle.broken and isinstance(error, psycopg.Error) and not isinstance(error, Silence)
                connection.close()
                if not stale:
                    raise

    def _take_back(self, connection: Connection) -> None:
        if connection.pgconn.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                connection.rollback()
        with self._lock:
            sound = connection.pgconn.transaction_status == TransactionStatus.IDLE
            if sound and not self._closed and len(self._idle) <= MOST_READERS:
                self._idle.append(connection)
            else:
                connection.close()
