"""Asks git about a repository, with everything that could run the project's code switched off."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache, cached_property

from msgspec import Struct

from sayso.effects.world.budget import Budget, LookupFailed

_HARMLESS_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "protocol.allow": "never",
    "log.showSignature": "false",
    "status.submoduleSummary": "false",
}
_FILTER_SETTINGS = {"clean": "", "smudge": "", "process": "", "required": "false"}
_MOST_PATHSPECS = 500


class Status(Struct, frozen=True):
    """Real paths. `changed` differ from HEAD, staged or not; `unstaged` differ from the index.

    An entry of `untracked` or `ignored` may be a whole folder, even one around the paths that were asked about.
    """

    tracked: set[str]
    changed: set[str]
    unstaged: set[str]
    untracked: set[str]
    ignored: set[str]


@cache
def _git() -> str | None:
    # The usual places come first, since PATH may lead into the project.
    search = ["/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", *filter(os.path.isabs, os.get_exec_path())]
    return shutil.which("git", path=os.pathsep.join(search))


class Repository:
    """One action's view of the repository at `root`."""

    def __init__(self, root: str, home: str, budget: Budget) -> None:
        self.root = root
        self._home = home
        self._budget = budget
        self._answers: dict[tuple[str, ...], str | None] = {}

    def ask(self, *arguments: str) -> str | None:
        """The output of a git command that only reads, or None if it fails. Raises LookupFailed when out of time.

        Text from the action must come after `--` or `--end-of-options`.
        """
        if arguments not in self._answers:
            filters = {key.rpartition(".")[0] for key in self.settings if key.startswith("filter.")}
            off = {f"{name}.{key}": value for name in filters for key, value in _FILTER_SETTINGS.items()}
            self._answers[arguments] = self._run(arguments, _HARMLESS_SETTINGS | off)
        return self._answers[arguments]

    @cached_property
    def settings(self) -> dict[str, list[str]]:
        """Git's configuration, with every value of each key."""
        listed = self._run(("config", "--list", "-z"), {})
        if listed is None:
            raise LookupFailed("git could not read the repository's settings")
        settings: dict[str, list[str]] = {}
        for entry in filter(None, listed.split("\0")):
            key, _, value = entry.partition("\n")
            settings.setdefault(key, []).append(value)
        return settings

    def status(self, paths: Iterable[str] = ()) -> Status:
        """The state of everything at or under these real paths, or of the whole repository."""
        specs = sorted({":(literal)" + path[len(self.root) + 1 :] if path != self.root else "." for path in paths})
        specs = specs if len(specs) <= _MOST_PATHSPECS else []
        options = ("--porcelain", "-z", "--no-renames", "--ignored=matching", "-uall", "--ignore-submodules=dirty")
        with self._budget.lookup():
            listed = self.ask("ls-files", "-z", "-v", "--", *specs)
            reported = self.ask("status", *options, "--", *specs)
        if listed is None or reported is None:
            raise LookupFailed("git could not report the state of the files")
        status = Status(set(), set(), set(), set(), set())
        for entry in filter(None, listed.split("\0")):
            path = f"{self.root}/{entry[2:]}"
            status.tracked.add(path)
            # Git does not look at a file that it was told to assume unchanged, or to skip.
            if entry[0] != "H" and os.path.lexists(path):
                status.changed.add(path)
                status.unstaged.add(path)
        for entry in filter(None, reported.split("\0")):
            code, path = entry[:2], f"{self.root}/{entry[3:].rstrip('/')}"
            if code == "??":
                status.untracked.add(path)
            elif code == "!!":
                status.ignored.add(path)
            else:
                status.changed.add(path)
                if code[1] != " ":
                    status.unstaged.add(path)
        return status

    def _run(self, arguments: tuple[str, ...], settings: dict[str, str]) -> str | None:
        git = _git()
        if git is None:
            raise LookupFailed("git is not installed")
        environment = {
            "HOME": self._home,
            "PATH": os.defpath,
            "LC_ALL": "C",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": str(len(settings)),
        }
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        with self._budget.lookup():
            try:
                done = subprocess.run(
                    [git, "--no-pager", "-C", self.root, *arguments],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=self._budget.remaining(),
                )
            except subprocess.TimeoutExpired as error:
                raise LookupFailed("git took too long to answer") from error
            except (OSError, ValueError) as error:
                raise LookupFailed(f"git could not be run: {error}") from error
        return os.fsdecode(done.stdout) if done.returncode == 0 else None
