"""A machine of which nothing is known but how its paths are spelled."""

import re
import stat
from collections.abc import Callable
from typing import cast

from sayso.effects.world.budget import LookupFailed
from sayso.effects.world.places import SYSTEM_FOLDER, TEMP_FOLDERS, Machine, Places, within
from sayso.effects.world.probe import A, Probe, Question, Words
from sayso.effects.world.questions import CAN_ENTER, IS_FOLDER, MODE, SOME_HOME
from sayso.model.effect import Scope

# As patterns for a policy's targets, and as an expression.
ANY_HOME = ("/home/*", "/Users/*", "/root")
_HOME = re.compile(r"(/home/[^/]+|/Users/[^/]+|/root)(?=/|$)")
_GATE = re.compile(r"/(\.sayso|sayso\.toml|(site|dist)-packages/sayso)(/|$)", re.IGNORECASE)


class Blind(Probe):
    """Something is at every path, and no link. Only `folders`, those around them and the usual ones are folders."""

    blind = True

    def __init__(self, *folders: str) -> None:
        self._folders = (*folders, *TEMP_FOLDERS)

    def ask(self, question: Question[A], subject: str) -> A:
        if question in (MODE, IS_FOLDER, CAN_ENTER) and self._is_folder(subject):
            return cast(A, stat.S_IFDIR if question.name == MODE.name else True)
        return question.unseen(subject)

    def work_out(
        self, question: str, subject: str, look: Callable[[], Words], veil: Callable[[Words], Words] | None = None
    ) -> Words:
        raise LookupFailed("the caller's files cannot be seen from here")

    def _is_folder(self, path: str) -> bool:
        return _is_vital(path) or any(within(folder, path) for folder in self._folders)


class UnseenMachine(Machine):
    def __init__(self) -> None:
        super().__init__({}, (SOME_HOME + "/.sayso",), Blind())

    def is_vital(self, path: str) -> bool:
        return _is_vital(path)


class UnseenPlaces(Places):
    """Any home directory may be the agent's, and whatever has one of Sayso's names is Sayso's."""

    def scope(self, path: str) -> Scope:
        if _GATE.search(path):
            return "gate"
        scope = super().scope(path)
        return "home" if scope == "system" and _HOME.match(path) else scope

    def worktrees(self) -> list[str]:
        return []


def _is_vital(path: str) -> bool:
    return bool(SYSTEM_FOLDER.fullmatch(path) or _HOME.fullmatch(path))
