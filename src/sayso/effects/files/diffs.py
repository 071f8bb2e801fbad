"""Reads unified, context and git diffs: which files they name, and what those hold afterwards."""

import codecs
import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_CONTEXT_RANGE = re.compile(r"(\*\*\*|---) \d+(,\d+)? (\*\*\*\*|----)")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_GIT_NAMES = re.compile(rf"diff --git ({_QUOTED}|\S+) ({_QUOTED}|\S+)$")
_CARRIED = re.compile(r"(rename|copy) (from|to|old|new) (.*)")
_EPOCH = re.compile(r"\s(1970-01-01|1969-12-31)\s|\s19(69|70)$")
# What patch would also act on: an indented or quoted diff, an ed script, or a diff in the normal format.
_OTHER_FORMAT = re.compile(
    r"([ \tX]+|(- )+)(--- |\+\+\+ |\*\*\* |@@ -|diff --git |Index:)|[ \tX]*\d+(,\d+)?[acd][\d,]*$"
)


class UnreadableDiff(ValueError):
    """The text may make patch do more than is understood here."""


class Hunk(Struct, frozen=True):
    old_start: int
    new_start: int
    old: list[str]
    new: list[str]


class Change(Struct):
    """`old` is None for a new file and `new` for a deleted one. `hunks` is None if the lines were not worked out."""

    old: str | None = None
    new: str | None = None
    index: str | None = None
    origin: Literal["rename", "copy"] | None = None
    is_link: bool = False
    is_binary: bool = False
    hunks: list[Hunk] | None = []

    @property
    def may_create(self) -> bool:
        return self.old is None or not self.hunks or not self.hunks[0].old

    def reversed(self) -> "Change":
        if self.origin == "copy":
            return Change(old=self.new)
        hunks = self.hunks and [Hunk(hunk.new_start, hunk.old_start, hunk.new, hunk.old) for hunk in self.hunks]
        return replace(self, old=self.new, new=self.old, hunks=hunks)


def changes_in(text: str) -> list[Change]:
    return _Reader(text).read()


def patched(text: str, change: Change) -> str | None:
    """The new content, if every hunk fits exactly: at the line that it states, or in one place only."""
    if change.hunks is None or change.is_binary:
        return None
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    result: list[str] = []
    done = 0
    for hunk in change.hunks:
        size = len(hunk.old)
        start = hunk.old_start - 1 if size else hunk.old_start
        if lines[start : start + size] != hunk.old:
            fits = [at for at, line in enumerate(lines) if line == hunk.old[0] and lines[at : at + size] == hunk.old]
            if len(fits) != 1:
                return None
            start = fits[0]
        if not done <= start <= len(lines):
            return None
        result += lines[done:start] + hunk.new
        done = start + size
    return "".join(result + lines[done:])


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n")[::-1]
        self._changes: list[Change] = []
        # Between `diff --git` and the names or lines that belong to it.
        self._in_git_header = False
        self._index: str | None = None

    def read(self) -> list[Change]:
        while self._lines:
            line = self._lines.pop().removesuffix("\r")
            following = self._lines[-1] if self._lines else ""
            if line.startswith("diff --git "):
                self._begin_git(line)
            elif _CONTEXT_RANGE.match(line) or line.startswith("********"):
                self._current().hunks = None
            elif (line[:4], following[:4]) in (("--- ", "+++ "), ("*** ", "--- ")):
                self._names(line[4:], self._lines.pop()[4:].removesuffix("\r"))
            elif header := _HUNK.match(line):
                self._hunk(header)
            elif line.startswith("Index:"):
                self._index = line[6:].strip()
            elif line.startswith(("--- ", "+++ ", "*** ", "@@ -")) or _OTHER_FORMAT.match(line):
                raise UnreadableDiff(line)
            elif self._in_git_header:
                self._git_header(line)
        if any(change.old is None and change.new is None for change in self._changes):
            raise UnreadableDiff("a change names no file")
        return self._changes

    def _current(self) -> Change:
        if not self._changes:
            raise UnreadableDiff("lines come before any name")
        return self._changes[-1]

    def _begin_git(self, line: str) -> None:
        change = Change()
        both = line.removeprefix("diff --git ")
        first, second = both[: len(both) // 2], both[len(both) // 2 + 1 :]
        if names := _GIT_NAMES.match(line):
            change.old, change.new = _unquoted(names[1]), _unquoted(names[2])
        elif first.partition("/")[2] == second.partition("/")[2]:
            change.old, change.new = first, second
        self._changes.append(change)
        self._in_git_header = True

    def _git_header(self, line: str) -> None:
        change = self._current()
        if carried := _CARRIED.match(line):
            change.origin = "rename" if carried[1] == "rename" else "copy"
            # These lines leave out the leading folder that the others have.
            name, is_old = _unquoted(carried[3]), carried[2] in ("from", "old")
            stated = (change.old if is_old else change.new) or f"a/{name}"
            if name not in (stated, stated.partition("/")[2]):
                raise UnreadableDiff(line)
            change.old, change.new = (stated, change.new) if is_old else (change.old, stated)
        elif line.startswith("new file mode"):
            change.old = None
        elif line.startswith("deleted file mode"):
            change.new = None
        elif line.startswith(("GIT binary patch", "Binary files")):
            change.is_binary = True
        change.is_link |= re.match(r"(index|old|new|deleted) .* 0*12\d{4}\b", line) is not None

    def _names(self, old: str, new: str) -> None:
        named = Change(_name(old), _name(new), self._index)
        if not self._in_git_header:
            self._changes.append(named)
        else:
            change = self._current()
            if change.old is None and change.new is None:
                change.old, change.new = named.old, named.new
            elif (change.old, change.new) != (named.old, named.new):
                # Programs differ over which lines to believe.
                change.hunks = None
                self._changes.append(replace(named, is_link=change.is_link))
        self._in_git_header, self._index = False, None

    def _hunk(self, header: re.Match[str]) -> None:
        if self._index is not None:
            raise UnreadableDiff("only an Index line names the file")
        change = self._current()
        hunk = Hunk(int(header[1]), int(header[3]), [], [])
        old_size, new_size = int(header[2] or 1), int(header[4] or 1)
        while self._lines and (len(hunk.old) < old_size or len(hunk.new) < new_size):
            line = self._lines[-1] or " "
            if line[0] not in " +-":
                break
            self._lines.pop()
            ending = "\n"
            if self._lines and self._lines[-1].startswith("\\"):
                self._lines.pop()
                ending = ""
            if line[0] != "+":
                hunk.old.append(line[1:] + ending)
            if line[0] != "-":
                hunk.new.append(line[1:] + ending)
        # A hunk that is miscounted may have swallowed the next file's names, or have lines left over.
        fits = (len(hunk.old), len(hunk.new)) == (old_size, new_size)
        if not fits and any(line.startswith("++ ") for line in hunk.new):
            raise UnreadableDiff(header[0])
        if not fits or (self._lines and re.match(r"\+| |-(?!-)", self._lines[-1])):
            change.hunks = None
        elif change.hunks is not None:
            change.hunks.append(hunk)
        self._in_git_header = False


def _name(field: str) -> str | None:
    """A name ends at a tab. Without one, a blank may end it or be part of it."""
    if quoted := re.match(_QUOTED, field):
        name, rest = _unquoted(quoted[0]), field[quoted.end() :]
    else:
        name = field.partition("\t")[0].strip()
        if "\t" not in field and (dated := re.match(r"(\S+) +(\d{4}-\d\d-\d\d|[A-Z][a-z]{2} [A-Z][a-z]{2}) ", name)):
            name = dated[1]
        elif "\t" not in field and len(name.split()) > 1:
            raise UnreadableDiff(field)
        rest = field[len(name) :]
    return None if name == "/dev/null" or _EPOCH.search(rest) else name


def _unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    try:
        text = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
    except UnicodeError as failure:
        raise UnreadableDiff(name) from failure
    if not text.isprintable():
        raise UnreadableDiff(name)
    return text
