"""Finds the policy's binding for a destination, and matches its patterns."""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from sayso.model.definitions import Destination

_LONGEST_LABEL = 512


class Place(Struct, frozen=True):
    """`binding` is the one that this caller may use. Without one, it may still be known to be `production`."""

    binding: Destination | None = None
    production: bool = False


def place_of(destination: str | None, destinations: Mapping[str, Destination], caller: str | None) -> Place:
    """By the binding of that very name, or else of the longest pattern that matches.

    Many providers ignore case, so another case must not slip from a strict binding to a wider one. It is bound by none.
    """
    if destination is None:
        return Place()
    folded = destination.casefold()
    names = [name for name in destinations if matches(name.casefold(), folded)]
    if not names:
        return Place()
    best = max(names, key=lambda name: ("*" not in name, len(name), matches(name, destination), name))
    found = destinations[best]
    may_use = found.callers is None or caller in [name.casefold() for name in found.callers]
    return Place(found if may_use and matches(best, destination) else None, found.production)


def matches(pattern: str, label: str) -> bool:
    return len(label) <= _LONGEST_LABEL and _compiled(pattern).fullmatch(label) is not None


@lru_cache(1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    """A star is one plain word. It cannot reach into another host, path, query or address, nor be `..`."""
    before, *parts = pattern.split("*")
    source = re.escape(before)
    for part in parts:
        # At the end of a host, a dot would let `hooks-*` become `hooks-1.elsewhere.example`.
        dotted = "/" in before.split("://", 1)[-1] or any(mark in part.partition("/")[0] for mark in ".@")
        source += (r"(?!\.)[A-Za-z0-9._+=~-]+" if dotted else r"[A-Za-z0-9_+=~-]+") + re.escape(part)
        before += part
    return re.compile(source)
