"""What a process remembers between questions. Safe across threads, and empty again in a forked child."""

import os
import threading
from collections import Counter, OrderedDict
from collections.abc import Hashable
from time import monotonic
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memory(Generic[Value]):
    """Keeps the latest `most` values, each for `seconds`."""

    def __init__(self, most: int, seconds: float) -> None:
        self._most, self._seconds = most, seconds
        self.clear()
        os.register_at_fork(after_in_child=self.clear)

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[Hashable, tuple[float, Value]] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            kept = self._kept.get(key)
        return kept[1] if kept is not None and monotonic() < kept[0] else None

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._kept[key] = monotonic() + self._seconds, value
            self._kept.move_to_end(key)
            if len(self._kept) > self._most:
                self._kept.popitem(last=False)


class Breakers:
    """After `limit` failures in a row, a backend gets one trial call in each `pause`, until it replies."""

    def __init__(self, limit: int, pause: float) -> None:
        self._limit, self._pause = limit, pause
        self.clear()
        os.register_at_fork(after_in_child=self.clear)

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._failures: Counter[Hashable] = Counter()
        self._next_trial: dict[Hashable, float] = {}

    def admits(self, backend: Hashable) -> bool:
        with self._lock:
            if backend not in self._next_trial:
                return True
            if monotonic() < self._next_trial[backend]:
                return False
            self._next_trial[backend] = monotonic() + self._pause
            return True

    def failed(self, backend: Hashable) -> None:
        with self._lock:
            self._failures[backend] += 1
            if self._failures[backend] >= self._limit:
                self._next_trial[backend] = monotonic() + self._pause

    def replied(self, backend: Hashable) -> None:
        with self._lock:
            self._failures.pop(backend, None)
            self._next_trial.pop(backend, None)


class Tally:
    def __init__(self) -> None:
        self.clear()
        os.register_at_fork(after_in_child=self.clear)

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()

    def add(self, name: str) -> None:
        with self._lock:
            self._counts[name] += 1

    def counts(self) -> dict[str, int]:
        with self._lock:
            return dict(self._counts)
