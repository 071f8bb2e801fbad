"""The time that look-ups may take."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from sayso.model import limits


class LookupFailed(Exception):
    """The world could not be read in time, or at all. The answer has to be the cautious one."""


class Budget:
    """Each look-up has its own limit, and all those of one action together have three times that."""

    __slots__ = ("_deadline", "_spent")

    def __init__(self) -> None:
        self._spent = 0.0
        self._deadline: float | None = None

    @contextmanager
    def lookup(self) -> Iterator[None]:
        if self._deadline is not None:
            yield
            return
        start = monotonic()
        self._deadline = start + min(limits.LOOKUP_SECONDS, 3 * limits.LOOKUP_SECONDS - self._spent)
        try:
            yield
        finally:
            self._deadline = None
            self._spent += monotonic() - start

    def remaining(self) -> float:
        """Seconds left for the look-up in progress. Raises once there are none."""
        assert self._deadline is not None, "only inside lookup()"
        left = self._deadline - monotonic()
        if left <= 0:
            raise LookupFailed(f"looking took more than {limits.LOOKUP_SECONDS * 1000:.0f} ms")
        return left
