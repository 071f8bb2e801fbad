"""Python's default allows fewer calls than it takes to follow a line that is nested to the limit."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sayso.model import limits

_FRAMES_PER_LEVEL = 30

_lock = threading.Lock()
_users = 0
_usual_limit = 0


@contextmanager
def deep_stack() -> Iterator[None]:
    """The limit is the whole process's, so it is put back as soon as no thread needs more."""
    global _users, _usual_limit
    with _lock:
        if _users == 0:
            _usual_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(_usual_limit + _FRAMES_PER_LEVEL * limits.NESTING)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                sys.setrecursionlimit(_usual_limit)
