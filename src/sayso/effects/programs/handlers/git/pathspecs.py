"""From git's pathspecs to the real paths that they cover. What is not understood covers the whole repository."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from sayso.effects.call import Call
from sayso.effects.files.targets import paths_of
from sayso.effects.values import Value
from sayso.effects.world.places import within

_WILDCARD = re.compile(r"[*?\[\\]")
_EXCLUSIONS = (":!", ":^", ":(exclude)")


class Pathspecs:
    """They may cover too much, never too little. `exact` says that they cover no more than git would."""

    def __init__(self, call: Call, root: str, values: Sequence[Value]) -> None:
        self._parts: list[tuple[str, str | None]] = []
        included = [value for value in values if not value.text.startswith(_EXCLUSIONS)]
        self.exact = len(included) == len(values)
        if not included or call.has("--pathspec-from-file") or "GIT_ICASE_PATHSPECS" in call.variables:
            self._parts.append((root, None))
        for value in included:
            self._add(call, root, value)

    @property
    def roots(self) -> list[str]:
        return sorted({folder for folder, _ in self._parts})

    def covers(self, path: str) -> bool:
        return any(
            within(path, folder) and (glob is None or fnmatchcase(path[len(folder) + 1 :], glob + "*"))
            for folder, glob in self._parts
        )

    def among(self, paths: Iterable[str]) -> set[str]:
        return set(filter(self.covers, paths))

    def _add(self, call: Call, root: str, value: Value) -> None:
        text, glob = value.text, None
        if value.known and (wildcard := _WILDCARD.search(text)):
            folder = text[: text.rfind("/", 0, wildcard.start()) + 1]
            glob = (
                None if re.search(r"[\[\\]|\*\*|\.\.|//|/\./", text[len(folder) :]) else text[len(folder) :].rstrip("/")
            )
            value = value.saying(folder or ".")
        paths = None if text.startswith(":") else paths_of(call, value, follow=False)
        self.exact = self.exact and value.known and not _WILDCARD.search(text) and (paths is not None or text == ":/")
        if paths is None:
            self._parts.append((root, None))
        self._parts += [(path, glob) if within(path, root) else (root, None) for path in paths or ()]
