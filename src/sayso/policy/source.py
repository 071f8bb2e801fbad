"""Finds the policy that is in force in a workspace, and keeps it fresh."""

import os
from typing import get_args

from msgspec import Struct

from sayso.model.errors import PolicyError
from sayso.model.locations import PROJECT_POLICY, sayso_home
from sayso.policy import files
from sayso.policy.compiled import Policy
from sayso.policy.document import DEFAULT_PRESET, Preset
from sayso.policy.files import Snapshot
from sayso.policy.layer import Layer, parse
from sayso.policy.merge import merge
from sayso.policy.mistakes import suggestion
from sayso.policy.trust import pin_for, pin_path

PRESETS: tuple[Preset, ...] = get_args(Preset)
USER_POLICIES = ("policy.toml", "policy.json")
_WORKSPACES = 256


class _Loaded(Struct, frozen=True):
    policy: Policy
    snapshots: tuple[Snapshot, ...]


class PolicySource:
    """`explicit` is a file or the name of a preset, and takes the place of the user's file. Safe across threads."""

    def __init__(self, explicit: str | os.PathLike[str] | None = None) -> None:
        self.home = sayso_home()
        self._preset = DEFAULT_PRESET
        self._required = False
        self._user_paths: tuple[str, ...] = ()
        if explicit is None:
            self._user_paths = tuple(os.path.join(self.home, name) for name in USER_POLICIES)
        elif explicit in PRESETS:
            self._preset = PRESETS[PRESETS.index(explicit)]
        elif "\0" in os.fspath(explicit):
            raise PolicyError("the name of a policy file cannot hold a NUL character")
        else:
            self._required = True
            self._user_paths = (named(explicit),)
        self._by_workspace: dict[str | None, _Loaded] = {}
        self._by_content: dict[tuple[tuple[str, bytes], ...], Policy] = {}

    def current(self, workspace: str | None) -> Policy:
        """The same object for as long as its files say the same. A broken file raises; the old policy is not used."""
        loaded = self._by_workspace.get(workspace)
        if loaded is not None:
            for snapshot in loaded.snapshots:
                if not snapshot.is_current():
                    break
            else:
                return loaded.policy
        loaded = self._load(workspace)
        if len(self._by_workspace) >= _WORKSPACES:
            self._by_workspace.clear()
        self._by_workspace[workspace] = loaded
        return loaded.policy

    def text(self) -> str:
        """The user's policy, as a server stores it: empty for the default preset. A broken file raises."""
        layers = self.current(None).layers
        return layers[0].text if layers else "" if self._preset == DEFAULT_PRESET else f'extends = "{self._preset}"\n'

    def preview(self, project: Layer, *, trusted: bool) -> Policy:
        """The policy that this project file would give."""
        user = self._user_layer([files.read(path) for path in self._user_paths])
        return merge(user, project, trusted=trusted, preset=self._preset)

    def _load(self, workspace: str | None) -> _Loaded:
        users = [files.read(path) for path in self._user_paths]
        project = pin = None
        if workspace is not None:
            project = files.read(os.path.join(workspace, PROJECT_POLICY))
            if project.content is not None:
                pin = files.read(pin_path(self.home, workspace))
        snapshots = tuple(snapshot for snapshot in (*users, project, pin) if snapshot)
        content = tuple((snapshot.path, snapshot.content) for snapshot in snapshots if snapshot.content is not None)
        policy = self._by_content.get(content)
        if policy is None:
            policy = self._build(self._user_layer(users), project, pin)
            if len(self._by_content) >= _WORKSPACES:
                self._by_content.clear()
            self._by_content[content] = policy
        return _Loaded(policy, self._watched(users) + snapshots[len(users) :])

    def _watched(self, users: list[Snapshot]) -> tuple[Snapshot, ...]:
        """While Sayso's home is absent, so are both of the user's files, and one look tells."""
        home = Snapshot(self.home)
        if len(users) > 1 and all(user.content is None for user in users) and home.is_current():
            return (home,)
        return tuple(users)

    def _build(self, user: Layer | None, project: Snapshot | None, pin: Snapshot | None) -> Policy:
        if project is None or project.content is None or (user and _same_file(user.path, project.path)):
            return merge(user, preset=self._preset)
        trusted = pin is not None and pin.content == pin_for(project.content)
        return merge(user, parse(project.content, project.path), trusted=trusted, preset=self._preset)

    def _user_layer(self, candidates: list[Snapshot]) -> Layer | None:
        layers = [parse(snapshot.content, snapshot.path) for snapshot in candidates if snapshot.content is not None]
        if len(layers) > 1:
            raise PolicyError(f"both {layers[0].path} and {layers[1].path} exist; keep one of them")
        if self._required and not layers:
            path = self._user_paths[0]
            name = os.path.basename(path)
            cure = "check the path" if "." in name else f"for a preset, {suggestion(name, PRESETS)}"
            raise PolicyError(f"{path}: there is no such policy file; {cure}")
        return layers[0] if layers else None


def named(explicit: str | os.PathLike[str]) -> str:
    """A preset or a file, spelled so that it means the same from any directory."""
    return os.fspath(explicit) if explicit in PRESETS else os.path.abspath(os.path.expanduser(explicit))


def _same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
