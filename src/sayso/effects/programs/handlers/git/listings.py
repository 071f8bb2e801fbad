"""The paths that git prints. Git is asked which they are only if a later command needs to know."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal

from sayso.effects.call import Call
from sayso.effects.programs.handlers.git import state
from sayso.effects.values import HOLE, LOCAL, Selection, Value


def listing(call: Call, specs: Sequence[Value], which: Literal["tracked", "changed", "any"]) -> Value:
    if any(not spec.known or spec.text.startswith(":") or ".." in spec.text for spec in specs):
        root = state.root_of(call)
        specs = [Value(os.path.relpath(root, call.cwd))] if root else []
    globs = [spec.text.removeprefix("./") for spec in specs if re.search(r"[*?\[]", spec.text)]
    only_globs = bool(globs) and len(globs) == len(specs) and not any("[" in glob for glob in globs)
    roots = (".",) if globs or not specs else tuple(spec.text for spec in specs)
    folders = call.has("--directory")

    @cache
    def candidates() -> set[str] | None:
        if which == "any" or state.root_of(call) is None or state.steps(call, "track", "switch", "unsettle", "init"):
            return None
        repository = state.repository_of(call)
        if which == "tracked":
            return repository.tracked()
        status = repository.status()
        return status.changed | status.tracked.intersection(call.survey.memory.contents)

    def admits(path: str, is_directory: bool, depth: int) -> bool:
        path = path.removeprefix("./")
        if (is_directory and not folders) or "/.git/" in f"/{path}/" or path == ".":
            return False
        if only_globs and not any(fnmatchcase(path, glob) for glob in globs):
            return False
        known = candidates()
        return known is None or os.path.normpath(os.path.join(call.cwd, path)) in known

    names = tuple(globs) if only_globs and all(re.fullmatch(r"\*\.\w+", glob) for glob in globs) else ()
    return Value(HOLE, None, frozenset({LOCAL}), Selection(roots, admits, names))
