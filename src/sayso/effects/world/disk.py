"""The file system as a command would find it: what is there, and what earlier commands will have put there."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from fnmatch import translate
from functools import lru_cache
from time import monotonic, time

from sayso.effects.memory import Memory
from sayso.effects.settling import stamp_of
from sayso.effects.values import HOLE, UNSEEN, Selection, Value
from sayso.effects.world.budget import Budget, LookupFailed
from sayso.effects.world.places import within
from sayso.model import limits

_MAGIC = re.compile(r"[*?]|\[.+\]")
_ESCAPED = re.compile(r"\[([*?\[])\]")
_CHARACTER_CLASS = re.compile(r"\[[^\]]*\[[:=.].*?[:=.]\][^\]]*\]")
_MOST_LINKS = 40
_MOST_FOLDERS = 256
_MOST_NAMES = 1000
# A change within the same tick of the file system's clock would not show.
_SETTLED_SECONDS = 2
# Where these lead depends on which process asks, and the gate is not the one that will.
_PER_PROCESS = re.compile(r"/proc/(self|thread-self|\d+)(/task/\d+)?|/dev/fd|/dev/std(in|out|err)")

_real_folders: dict[str, tuple[tuple[int, ...], str]] = {}
_listings: dict[str, tuple[tuple[int, int, int], tuple[str, ...]]] = {}


def listed(folder: str) -> tuple[str, ...] | None:
    """The names on disk, if they can be read. They are reused while the folder's change time shows no change."""
    try:
        status = os.stat(folder)
        stamp = (status.st_dev, status.st_ino, status.st_ctime_ns)
        known = _listings.get(folder)
        if known and known[0] == stamp:
            return known[1]
        is_settled = time() - status.st_ctime > _SETTLED_SECONDS
        names = tuple(os.listdir(folder))
    except (OSError, ValueError):
        return None
    # The kernel's own folders change without a new change time.
    if is_settled and len(names) <= _MOST_NAMES and not folder.startswith(("/proc", "/sys", "/dev")):
        if len(_listings) >= _MOST_FOLDERS:
            _listings.clear()
        _listings[folder] = stamp, names
    return names


def has_magic(pattern: str) -> bool:
    if "[" not in pattern:
        return "*" in pattern or "?" in pattern
    return _MAGIC.search(_ESCAPED.sub("", pattern)) is not None


def glob_matches(name: str, pattern: str) -> bool:
    return bool(_matcher(pattern)(name))


@lru_cache(1024)
def _matcher(pattern: str) -> Callable[[str], object]:
    """Bash's matching of one name, erring towards a match where Python's differs."""
    start, star, end = pattern.partition("*")
    if star and "*" not in end and "?" not in pattern and "[" not in pattern:
        # Most globs have a single star, and compiling one takes longer than all the rest of a check.
        shortest = len(start) + len(end)
        return lambda name: name.endswith(end) and name.startswith(start) and len(name) >= shortest
    return re.compile(translate(_CHARACTER_CLASS.sub("?", pattern).replace("[^", "[!"))).match


class Disk:
    """One action's view. Nothing in it outlives that action."""

    __slots__ = ("_modes", "_reads", "at_risk", "budget", "memory")

    def __init__(self, memory: Memory, budget: Budget) -> None:
        self.memory = memory
        self.budget = budget
        self._modes: dict[str, int] = {}
        self._reads: dict[str, bytes] = {}
        # The files in no commit that the action would destroy.
        self.at_risk: set[str] = set()

    def mode(self, path: str) -> int:
        """The `st_mode` of what is really on disk at a real path, or 0."""
        mode = self._modes.get(path)
        if mode is None:
            try:
                mode = os.lstat(path).st_mode
            except (OSError, ValueError):
                mode = 0
            self._modes[path] = mode
        return mode

    def source_of(self, path: str) -> str:
        """Where to look on disk for what will be at `path`, once pending moves and copies are done."""
        for copy, original in reversed(self.memory.copies.items()):
            if within(path, copy) and not self.mode(path):
                path = original + path[len(copy) :]
        return path

    def exists(self, path: str) -> bool:
        memory = self.memory
        return bool(self.mode(self.source_of(path))) or path in memory.contents or self._is_new_directory(path)

    def is_directory(self, path: str) -> bool:
        return stat.S_ISDIR(self.mode(self.source_of(path))) or self._is_new_directory(path)

    def _is_new_directory(self, path: str) -> bool:
        return not self.mode(path) and self.memory.recall("created", path) == "directory"

    def resolve(self, path: str, cwd: str, *, follow: bool = True) -> str | None:
        """The real path, or None if it cannot be known. `cwd` is real, or HOLE. `follow` is about the last part."""
        if len(path) > limits.PATH_BYTES:
            return None
        if path[:1] == "/":
            here = ""
        elif HOLE in cwd:
            return None
        elif path == ".":
            return cwd
        else:
            here = cwd.rstrip("/")
        pending = path.split("/")
        pending.reverse()
        unsettled = bool(self.memory.links or self.memory.copies)
        absent = False
        links = 0
        while pending:
            part = pending.pop()
            if part in ("", "."):
                continue
            if part == "..":
                here, absent = here.rpartition("/")[0], False
                continue
            step = f"{here}/{part}"
            if not absent and (follow or pending):
                if step.startswith(("/proc/", "/dev/")) and _PER_PROCESS.fullmatch(step):
                    rest = [name for name in reversed(pending) if name not in ("", ".")]
                    leaves = len(rest) > 1 and (rest[0] in ("cwd", "root", "fd") or step == "/dev/fd")
                    return None if leaves or ".." in rest or "cwd" in rest else "/".join([step, *rest])
                if unsettled or stat.S_ISLNK(mode := self.mode(step)):
                    target = self.link_at(step)
                    if target is not None:
                        links += 1
                        if links > _MOST_LINKS or HOLE in target:
                            return None
                        here = "" if target.startswith("/") else here
                        pending.extend(reversed(target.split("/")))
                        continue
                else:
                    absent = not mode
            here = step
        return here or "/"

    def real_folder(self, path: str) -> str | None:
        """`resolve` for a working directory, which is reused for a moment while it leads to the same folder."""
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return self.resolve(path, "/")
        identity = (status.st_dev, status.st_ino, status.st_ctime_ns, int(monotonic()))
        known = _real_folders.get(path)
        if known and known[0] == identity and not self.memory.links:
            self._modes[known[1]] = status.st_mode
            return known[1]
        real = self.resolve(path, "/")
        if real is not None and not self.memory.links:
            if len(_real_folders) >= _MOST_FOLDERS:
                _real_folders.clear()
            _real_folders[path] = identity, real
        return real

    def link_at(self, path: str) -> str | None:
        """Where a link leads: None if `path` is no link, and HOLE if that depends on what runs first."""
        pending = self.memory.links.get(path)
        if pending is not None:
            return HOLE if self.mode(path) else pending
        source = self.source_of(path)
        if source in self.memory.links:
            return self.memory.links[source]
        if not stat.S_ISLNK(self.mode(source)):
            return None
        try:
            return os.readlink(source)
        except OSError:
            return HOLE

    def names_in(self, folder: str) -> list[str]:
        names = [*(listed(self.source_of(folder)) or ())]
        memory = self.memory
        pending = [*memory.contents, *memory.links, *memory.copies, *memory.subjects("created")]
        if not pending:
            return names
        prefix = folder.rstrip("/") + "/"
        return list({*names, *(path[len(prefix) :].partition("/")[0] for path in pending if path.startswith(prefix))})

    def glob(self, pattern: str, cwd: str, *, hidden: bool = False) -> list[str]:
        """The words that a pattern expands to. Literal `*`, `?` and `[` are written in brackets."""
        found = ["/" if pattern.startswith("/") else ""]
        parts = [part for part in pattern.split("/") if part]
        with self.budget.lookup():
            for number, part in enumerate(parts, 1):
                tail = "/" if number < len(parts) or pattern.endswith("/") else ""
                if not has_magic(part):
                    found = [prefix + _ESCAPED.sub(r"\1", part) + tail for prefix in found]
                    continue
                folders = self._folders_under(found, cwd) if part == "**" else found
                found = [*folders] if part == "**" and tail else []
                for prefix in folders:
                    self.budget.remaining()
                    folder = self.resolve(prefix or ".", cwd)
                    if folder is None:
                        raise LookupFailed("the folder to expand it in is not known")
                    found += [
                        prefix + name + tail
                        for name in filter(_matcher(part), self.names_in(folder))
                        if hidden or name[0] != "." or part[0] == "."
                    ]
                if len(found) > limits.EXPANDED_WORDS:
                    raise LookupFailed(f"it matches more than {limits.EXPANDED_WORDS:,} paths")
            if pattern.endswith("/") or not has_magic(parts[-1]):
                found = [word for word in found if self._names_something(word, cwd)]
        return sorted({word for word in found if word})

    def _names_something(self, word: str, cwd: str) -> bool:
        path = self.resolve(word, cwd, follow=False)
        return path is None or (self.is_directory(path) if word.endswith("/") else self.exists(path))

    def _folders_under(self, prefixes: list[str], cwd: str) -> list[str]:
        """`**` descends in zsh, and in bash once `globstar` is on, so it is always taken to."""
        folders = list(prefixes)
        for prefix in prefixes:
            if root := self.resolve(prefix or ".", cwd):
                for path, is_directory, _ in self.walk(root, lambda folder: "/." in folder[len(root or "") :]):
                    if is_directory and "/." not in path[len(root) :]:
                        folders.append(prefix + path[len(root) :].lstrip("/") + "/")
        return folders

    def walk(self, root: str, skips: Callable[[str], bool] | None = None) -> Iterator[tuple[str, bool, int]]:
        """Each real path under `root`, whether it is a folder, and its depth. Call it inside a look-up."""
        pending = [(root.rstrip("/"), 1)]
        while pending:
            folder, depth = pending.pop()
            self.budget.remaining()
            try:
                with os.scandir(folder or "/") as listing:
                    entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
            except (OSError, ValueError):
                continue
            for name, is_directory in entries:
                path = f"{folder}/{name}"
                yield path, is_directory, depth
                if is_directory and not (skips and skips(path)):
                    pending.append((path, depth + 1))

    def select(self, selection: Selection, cwd: str, skips: Callable[[str], bool] | None = None) -> list[str]:
        """Every path that a search may print."""
        printed = []
        admits = selection.admits
        with self.budget.lookup():
            for root in selection.roots:
                real = None if HOLE in root else self.resolve(root, cwd, follow=selection.follows_links)
                if real is None:
                    raise LookupFailed("where the search starts is not known")
                entries = [(real, self.is_directory(real), 0)]
                if entries[0][1]:
                    entries += self.walk(real, skips)
                    pending = {*self.memory.inside("precious", real), *self.memory.copies} - {real}
                    below = [path for path in pending if within(path, real)]
                    entries += [(path, self.is_directory(path), path[len(real) :].count("/")) for path in below]
                    if any(self.is_directory(path) and not self.mode(path) for path in [real, *below]) and (
                        below or real in self.memory.copies
                    ):
                        raise LookupFailed("the folders that it searches are still to be moved")
                for path, is_directory, depth in entries:
                    self.budget.remaining()
                    if selection.follows_links and depth and stat.S_ISLNK(self.mode(path)) and os.path.isdir(path):
                        raise LookupFailed("the search follows a link to another folder")
                    spelled = root.rstrip("/") + path[len(real.rstrip("/")) :] if depth else root
                    if admits is None or admits(spelled, is_directory, depth):
                        printed.append(spelled)
        return printed

    def versions(self, path: str) -> list[Value]:
        """Everything that a file may hold when it is read. Empty if there will be no such file."""
        versions = []
        for version in self.memory.contents.get(path, (None,)):
            if version is None:
                source = self.source_of(path)
                versions += self.versions(source) if source != path and source in self.memory.contents else []
                version = self.read(source)
            if version is not None:
                versions.append(version)
        return versions

    def digest_of_reads(self) -> str:
        """Covers every script, recipe and manifest that was looked through."""
        digest = hashlib.sha256()
        for path, raw in sorted(self._reads.items()):
            digest.update(hashlib.sha256(os.fsencode(path)).digest() + hashlib.sha256(raw).digest())
        return "sha256:" + digest.hexdigest()

    def read(self, path: str) -> Value | None:
        """What is on disk now. A file that is binary, huge or not a plain file holds unknown text."""
        mode = self.mode(path)
        if not mode:
            return None
        if stat.S_ISREG(mode):
            try:
                with open(path, "rb") as file:
                    raw = file.read(limits.COMMAND_BYTES + 1)
            except OSError:
                raw = b"\0"
            self._reads[path] = raw if len(raw) <= limits.COMMAND_BYTES else str(stamp_of(path)).encode()
            if len(raw) <= limits.COMMAND_BYTES and b"\0" not in raw:
                return Value(raw.decode(errors="replace"))
        return Value(HOLE, None, UNSEEN)
