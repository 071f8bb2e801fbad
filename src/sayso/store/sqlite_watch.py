"""Wakes the watchers of an SQLite store: at once for this store's own announcements, and soon for other commits."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from sayso.model.errors import StoreError
from sayso.store.sqlite_pool import Pool

_LOOK_SECONDS = 0.02


class Watchers:
    def __init__(self, path: str, connect: Callable[[], sqlite3.Connection]) -> None:
        self._path = path
        self._connect = connect
        self._wakes: list[Callable[[], None]] = []

    @contextmanager
    def watch(self, wake: Callable[[], None]) -> Iterator[None]:
        over = threading.Event()
        looker = threading.Thread(target=self._look, args=(wake, over), name="sayso-watch", daemon=True)
        looker.start()
        self._wakes.append(wake)
        try:
            yield
        finally:
            self._wakes.remove(wake)
            over.set()
            looker.join()

    def wake(self) -> None:
        for wake in self._wakes.copy():
            # The commit stands, and its writer must not be told otherwise.
            with suppress(Exception):
                wake()

    def _look(self, wake: Callable[[], None], over: threading.Event) -> None:
        # `data_version` moves when another connection commits, and means something only on one connection. A pool of
        # its own keeps lending the same one, until a fork or a new file replaces it.
        seen = None
        with closing(Pool(self._path, self._connect)) as pool:
            while not over.wait(_LOOK_SECONDS):
                with suppress(StoreError, sqlite3.Error):
                    with pool.lend() as connection:
                        now = connection, connection.execute("PRAGMA data_version").fetchall()
                    if now != seen:
                        seen = now
                        wake()
