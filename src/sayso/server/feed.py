"""Follows the ledger, so that whoever waits on this node hears at once what any node or hook has recorded."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from sayso.ledger import entries, search
from sayso.ledger.entries import Header
from sayso.model.errors import StoreError
from sayso.store.seam import Store

# Only a request's steps are announced. Other entries, and an announcement that got lost, are found by looking.
_LOOK_SECONDS = 1.0
_BATCH = 1000
_MOST_UNREAD = 1000


class Listener:
    """Hears of a tenant's entries, or only of one request's."""

    def __init__(self, request: str | None) -> None:
        self.request = request
        self.ended = False
        self._unread: list[tuple[int, Header]] = []
        self._news = asyncio.Event()

    async def hear(self, seconds: float) -> list[tuple[int, Header]]:
        """The entries since the last call, waiting up to `seconds` for one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._news.wait()
        if not self.ended:
            self._news.clear()
        unread, self._unread = self._unread, []
        return unread

    def tell(self, index: int, header: Header) -> None:
        if len(self._unread) >= _MOST_UNREAD:
            self.end()  # It has fallen behind, and has to start again from how things stand.
        elif self.request in (None, header.request):
            self._unread.append((index, header))
            self._news.set()

    def end(self) -> None:
        self.ended = True
        self._news.set()


class Feed:
    """Used only on the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._listeners: dict[str, set[Listener]] = {}
        self._next: dict[str, int] = {}
        self._ending = False

    @property
    def listeners(self) -> int:
        return sum(map(len, list(self._listeners.values())))

    @asynccontextmanager
    async def listen(self, tenant: str, request: str | None = None) -> AsyncIterator[Listener]:
        """It hears of every entry that a read inside the block does not yet see."""
        listener = Listener(request)
        if self._ending:
            listener.end()
        size = await asyncio.to_thread(self._size, tenant)
        self._next.setdefault(tenant, size)
        listeners = self._listeners.setdefault(tenant, set())
        listeners.add(listener)
        try:
            yield listener
        finally:
            listeners.remove(listener)

    def end(self) -> None:
        """Let everyone go, so that the node can stop."""
        self._ending = True
        for listeners in self._listeners.values():
            for listener in listeners:
                listener.end()

    async def run(self) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(woken.set)

        with self._store.watch(wake):
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await woken.wait()
                woken.clear()
                for tenant in list(self._next):
                    with suppress(StoreError):
                        await self._catch_up(tenant)

    async def _catch_up(self, tenant: str) -> None:
        while self._listeners[tenant]:
            found = await asyncio.to_thread(self._entries, tenant, self._next[tenant])
            for index, header in found:
                self._next[tenant] = index + 1
                if header is not None:
                    for listener in self._listeners[tenant]:
                        listener.tell(index, header)
            if len(found) < _BATCH:
                return
        del self._next[tenant], self._listeners[tenant]

    def _size(self, tenant: str) -> int:
        with self._store.read() as tx:
            return search.size_of(tx, tenant)

    def _entries(self, tenant: str, start: int) -> list[tuple[int, Header | None]]:
        with self._store.read() as tx:
            return [(index, entries.header_of(body)) for index, body in search.oldest_first(tx, tenant, start, _BATCH)]
