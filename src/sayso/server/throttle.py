"""Limits on floods, for one node. It is used only on the event loop, so it needs no locks."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from sayso.identity.principals import Principal
from sayso.model.errors import TooManyRequests

BURST_SECONDS = 4
MOST_AT_ONCE = 512
FAILURE_BURST = 30
FAILURES_A_SECOND = 1
MOST_BUCKETS = 10_000


class Buckets:
    """A token bucket for each name. Beyond `MOST_BUCKETS`, the one that has been idle longest is forgotten."""

    def __init__(self, rate: float, burst: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._burst, self._clock = rate, burst, clock
        self._levels: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def take(self, name: Hashable) -> int:
        """Takes a token and gives 0, or else gives the seconds until there will be one."""
        now = self._clock()
        tokens, then = self._levels.pop(name, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._rate)
        self._levels[name] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._levels) > MOST_BUCKETS:
            self._levels.popitem(last=False)
        return 0 if tokens >= 1 else math.ceil((1 - tokens) / self._rate)


class Throttle:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._requests = Buckets(rate, rate * BURST_SECONDS)
        self._failures = Buckets(FAILURES_A_SECOND, FAILURE_BURST)
        self._under_way: Counter[tuple[str, str]] = Counter()

    @contextmanager
    def serving(self, principal: Principal) -> Iterator[None]:
        """Around one request. All of a principal's keys and sessions share its limits."""
        who = principal.tenant, principal.name
        if self._under_way[who] >= MOST_AT_ONCE:
            raise TooManyRequests(f"{principal.name} has {MOST_AT_ONCE} requests under way; let some of them end")
        if self._rate and (seconds := self._requests.take(who)):
            raise TooManyRequests(f"{principal.name} may make {self._rate} requests a second; slow down", seconds)
        self._under_way[who] += 1
        try:
            yield
        finally:
            self._under_way[who] -= 1
            if not self._under_way[who]:
                del self._under_way[who]

    def note_failure(self, address: str) -> None:
        """Only once a credential has failed, so that a good one from the same address is never held up."""
        # A proxy's header may give any text as the address.
        if seconds := self._failures.take(address[:64]):
            raise TooManyRequests("too many bad credentials have come from this address; check yours", seconds)
