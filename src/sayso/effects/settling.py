"""Squares a session's memory with the disk, once a call has really run."""

import os
from collections.abc import Iterable

from sayso.effects.memory import CAUTIONARY, Fact
from sayso.effects.world.questions import stamp_of

_ABOUT_A_PATH = frozenset({"created", "seen", "precious", "secret", "foreign"})


def settled(known: Iterable[tuple[str, str, str]], news: list[Fact], *, succeeded: bool) -> list[Fact]:
    """The changes to store. What has gone is forgotten, so that a later file of the same name is a stranger."""
    fresh = {(kind, subject) for kind, subject, _ in news}
    changes: list[Fact] = []
    for kind, subject, _ in known:
        if kind in _ABOUT_A_PATH and (kind, subject) not in fresh and not os.path.lexists(subject):
            changes.append((kind, subject, None))
    for kind, subject, value in news:
        if kind in CAUTIONARY or value is None:
            changes.append((kind, subject, value))
        elif kind == "seen":
            changes.append((kind, subject, stamp_of(subject) if succeeded else None))
        elif os.path.lexists(subject):
            changes.append((kind, subject, value))
    return changes
