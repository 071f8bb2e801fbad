"""What `grep` and its kin share: which files a search opens, and whether it would show a line of one."""

import hashlib
import stat
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sayso.effects.call import Call
from sayso.effects.files import reading
from sayso.effects.programs.handlers.filters import computed
from sayso.effects.programs.handlers.patterns import Dialect, may_match
from sayso.effects.values import COMPUTED, EMPTY, FOREIGN, HOLE, LOCAL, NAME, SPLITS, UNSEEN, Selection, Value, taint_of
from sayso.effects.world.budget import LookupFailed
from sayso.model import limits

_KEEP_THE_NUMBER_FIRST = frozenset({"-n", "--line-number", "-e", "-E", "-F", "-P", "-i", "-w", "-x", "-v", "-m", "-a"})

Shows = Literal["lines", "names", "counts", "nothing"]
# Whether it looks in a file, given the real folder where it started and the names that lead down from there.
Opens = Callable[[str, list[str]], bool]


class Search(Struct):
    """No `patterns` means that any line may be selected. Without `files` it reads its input."""

    files: Sequence[Value]
    patterns: Sequence[Value]
    dialects: Sequence[Dialect]
    fold: bool
    shows: Shows
    recursive: bool
    follows_links: bool
    opens: Opens

    @property
    def prints(self) -> reading.Prints:
        asked = ascii([[pattern.text for pattern in self.patterns], list(self.dialects), self.fold])
        return reading.Prints("matches " + hashlib.sha256(asked.encode()).hexdigest()[:32], self.matches)

    def matches(self, content: str) -> bool:
        return not self.patterns or any(
            may_match(pattern, content, dialect, fold=self.fold)
            for pattern in self.patterns
            for dialect in self.dialects
        )


def patterns_and_files(call: Call, patterns: list[Value], *, given: bool) -> tuple[list[Value], list[Value]]:
    """The first operand is the pattern unless a flag has `given` one. A pattern that splits names files too."""
    files = call.operands
    if not given:
        patterns, files = files[:1], files[1:]
    return patterns, [*(value for value in patterns if SPLITS in value.taint and value.found), *files]


def note_line_numbers(call: Call, files: Sequence[Value]) -> None:
    """With `-n` and a single source, each line that it prints starts with a number."""
    if not call.has("-n", "--line-number") or not call.flags.keys() <= _KEEP_THE_NUMBER_FIRST or len(files) > 1:
        return
    if any(SPLITS in value.taint or COMPUTED in value.taint for value in call.args):
        return
    paths = [call.path(file) for file in files]
    if all(path and not call.survey.disk.is_directory(path) for path in paths):
        call.output = replace(computed(call), lead="number")


def run_search(call: Call, search: Search) -> None:
    if search.shows == "lines":
        for file in search.files:
            _show_lines(call, search, file)
        return
    for file in search.files:
        reading.inspect(call, file)
    call.excused |= call.stdin.taint
    taint = taint_of(search.files) - {SPLITS} | call.stdin.taint & FOREIGN | {LOCAL}
    if search.shows == "nothing" or (search.shows == "names" and not search.files and not call.stdin.text):
        call.output = EMPTY
    elif search.shows == "names":
        selection = _selection(call, search)
        call.output = Value(HOLE, None, taint if selection else taint | UNSEEN, selection)
    elif not search.recursive and len(search.files) < 2 and all(file.known for file in search.files):
        call.output = Value(NAME + "\n", None, taint)
    else:
        call.output = Value(HOLE, None, taint | UNSEEN)


def _show_lines(call: Call, search: Search, file: Value) -> None:
    if file.found:
        reading.search(call, file, prints=search.prints)
    elif search.recursive:
        opens = partial(_opens, call, search, file)
        reading.search(call, file, opens=opens, prints=search.prints, follows_links=search.follows_links)
    else:
        reading.read(call, file, whole=False)


def _opens(call: Call, search: Search, folder: Value, path: str) -> bool:
    root = call.path(folder)
    if root is None or path.endswith("/*") or not path.startswith(root.rstrip("/") + "/"):
        return True
    return search.opens(root, path[len(root) :].lstrip("/").split("/"))


def _selection(call: Call, search: Search) -> Selection | None:
    """The files whose names it may print."""
    files = search.files
    if len(files) == 1 and files[0].found and files[0].text == HOLE and not search.recursive:
        given, admits = files[0].found, files[0].found.admits

        def narrowed(path: str, is_directory: bool, depth: int) -> bool:
            admitted = not is_directory and (admits is None or admits(path, is_directory, depth))
            return admitted and _may_hold_match(call, search, path)

        return Selection(given.roots, narrowed, given.names, False, given.follows_links)
    if not files or not all(file.known and file.text != "-" for file in files):
        return None

    def listed(path: str, is_directory: bool, depth: int) -> bool:
        if is_directory or (depth and not search.recursive):
            return False
        if depth:
            folder, *names = path.rsplit("/", depth)
            root = call.path(Value(folder or "/"))
            if root and not search.opens(root, names):
                return False
        return _may_hold_match(call, search, path)

    # A link that is named on the line is always followed.
    follows = search.follows_links or any(call.path(file) != call.path(file, follow=False) for file in files)
    return Selection(tuple(file.text for file in files), listed, follows_links=follows)


def _may_hold_match(call: Call, search: Search, spelled: str) -> bool:
    disk, path = call.survey.disk, call.path(Value(spelled))
    if not search.patterns or path is None or path in call.survey.memory.contents:
        return True
    if not stat.S_ISREG(disk.mode(path)):
        return not stat.S_ISDIR(disk.mode(path))
    try:
        with disk.budget.lookup():
            disk.budget.remaining()
            question = "file " + search.prints.question
            return disk.probe.work_out(question, path, lambda: () if _file_matches(search, path) else None) is not None
    except LookupFailed:
        return True


def _file_matches(search: Search, path: str) -> bool:
    try:
        with open(path, "rb") as file:
            raw = file.read(limits.COMMAND_BYTES + 1)
    except OSError:
        return True
    # Some programs decode a file that starts with a byte order mark.
    if len(raw) > limits.COMMAND_BYTES or raw.startswith((b"\xff\xfe", b"\xfe\xff")):
        return True
    return search.matches(raw.decode(errors="replace"))
