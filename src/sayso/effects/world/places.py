"""Which place a path lies in: temp, the workspace, home, the system or the gate's own state."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from sayso.model.effect import Scope
from sayso.model.locations import PROJECT_POLICY

_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
_SYSTEM_FOLDER = re.compile(
    r"(/private)?(/(bin|boot|dev|etc|home|lib|lib32|lib64|libx32|media|mnt|nix|opt|proc|root|run|sbin|snap|srv|sys|usr"
    r"|var|Applications|Library|System|Users|Volumes|usr/(bin|sbin|lib|lib64|libexec|local|share|include)"
    r"|var/(lib|db)|System/Library"
    r"|(mnt/[a-z]|c)(/(Windows(/System32)?|Program Files|Users(/[^/]+)?))?))?/?"
)
_DISK = re.compile(
    r"/dev/(([shv]|xv)d[a-z]|nvme\d|mmcblk\d|r?disk|md\d|md/|dm-\d|loop\d|nbd\d|mapper/|block/|root$|k?mem$)"
)
_PACKAGE = str(Path(__file__).resolve().parents[2])
_LIBRARIES = tuple(os.path.realpath(path) for path in sys.path if path.endswith(("site-packages", "dist-packages")))
# What Sayso's interpreter loads before it decides anything. Any `.pth` file among its libraries counts too.
_STARTUP = (
    os.path.join(os.path.realpath(os.path.dirname(sys.executable)), os.path.basename(sys.executable)),
    os.path.join(os.path.realpath(sys.prefix), "pyvenv.cfg"),
    *(
        f"{folder}/{name}"
        for folder in _LIBRARIES
        for name in ("sitecustomize.py", "sitecustomize", "usercustomize.py", "usercustomize", "msgspec")
    ),
)


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it."""
    return path.startswith(folder) and (len(path) == len(folder) or path[len(folder)] == "/" or folder == "/")


def is_disk(path: str) -> bool:
    return _DISK.match(path) is not None


def git_root(folder: str) -> str | None:
    while folder:
        if os.access(folder + "/.git", os.F_OK):
            return folder
        folder = folder.rpartition("/")[0]
    return None


class Machine:
    """The fixed places of the machine that the agent runs on."""

    def __init__(self, environment: Mapping[str, str], gate_paths: tuple[str, ...]) -> None:
        self.environment = environment
        self._last_workspace: str | None = None
        self.home = os.path.realpath(environment.get("HOME") or os.path.expanduser("~"))
        named = os.path.realpath(environment.get("TMPDIR") or "/tmp")
        # A TMPDIR that holds the home or the system would make everything disposable.
        self.tmpdir = named if not self.is_vital(named) else os.path.realpath("/tmp")
        self.temp_folders = tuple({self.tmpdir, *map(os.path.realpath, _TEMP_FOLDERS)})
        self.gate_paths = tuple({spelling for path in gate_paths for spelling in (path, os.path.realpath(path))})

    def is_vital(self, path: str) -> bool:
        """Whether losing this folder is losing the root, a system directory or the home directory."""
        return within(self.home, path) or _SYSTEM_FOLDER.fullmatch(path) is not None

    def workspace_at(self, folder: str) -> str | None:
        """The workspace of a session that begins in `folder`, a real path."""
        root = git_root(folder)
        if root is not None and root == self._last_workspace:
            return root
        for candidate in (root, folder):
            if candidate and not self.is_vital(candidate) and candidate not in self.temp_folders:
                self._last_workspace = candidate
                return candidate
        return None


class Places:
    """The places of one machine and one workspace."""

    def __init__(self, machine: Machine, workspace: str | None, policy_files: tuple[str, ...]) -> None:
        self.machine = machine
        self.home = machine.home
        self.workspace = workspace
        self.gate_paths = [*machine.gate_paths, *policy_files, *map(os.path.realpath, policy_files)]
        # A checkout of Sayso itself is ordinary work.
        if "site-packages" in _PACKAGE or not (workspace and within(_PACKAGE, workspace)):
            self.gate_paths += [_PACKAGE, *_STARTUP]
        places: list[tuple[str, Scope]] = [(folder, "temp") for folder in machine.temp_folders]
        places.append((self.home, "home"))
        if workspace:
            places.append((workspace, "workspace"))
            self.gate_paths.append(f"{workspace}/{PROJECT_POLICY}")
        places.sort(key=lambda place: -len(place[0]))
        self._gate_prefixes = tuple({path.lower() + "/" for path in self.gate_paths})
        self._prefixes = [(folder.rstrip("/") + "/", scope) for folder, scope in places if folder != "/"]

    def scope(self, path: str) -> Scope:
        """The nearest place around a real path."""
        path += "/"
        # Lowered, since macOS would find the gate's files under any case.
        if path.lower().startswith(self._gate_prefixes):
            return "gate"
        if path.endswith(".pth/") and os.path.dirname(path[:-1]) in _LIBRARIES and _PACKAGE in self.gate_paths:
            return "gate"
        found: Scope = "system"
        for prefix, scope in self._prefixes:
            if path.startswith(prefix):
                found = scope
                break
        if found != "workspace" and any(path.startswith(tree + "/") for tree in self.worktrees()):
            return "workspace"
        return found

    def worktrees(self) -> list[str]:
        """The other checkouts of the workspace's repository."""
        if self.workspace is None:
            return []
        common = self.workspace + "/.git"
        if os.access(common + "/HEAD", os.F_OK) and not os.access(common + "/worktrees", os.F_OK):
            return []
        pointers = []
        if os.path.isfile(common):
            own = os.path.join(self.workspace, _first_line(common).removeprefix("gitdir: "))
            common, linked, _ = os.path.normpath(own).rpartition("/worktrees/")
            if not linked:
                return []
            pointers.append(common)
        for listed in Path(common).glob("worktrees/*/gitdir"):
            pointers.append(os.path.join(listed.parent, _first_line(str(listed))))
        trees = [os.path.realpath(os.path.dirname(path)) for path in pointers if path.endswith("/.git")]
        return [tree for tree in trees if not self.machine.is_vital(tree)]

    def short(self, path: str) -> str:
        """A path as a person would say it."""
        if self.workspace and path.startswith(self.workspace + "/"):
            return path[len(self.workspace) + 1 :]
        return "~" + path[len(self.home) :] if self.home != "/" and within(path, self.home) else path


def _first_line(path: str) -> str:
    try:
        return Path(path).read_text().partition("\n")[0] if os.path.isfile(path) else ""
    except (OSError, ValueError):
        return ""
