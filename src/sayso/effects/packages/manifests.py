"""Tells the dependencies that a project declares from those that the agent session has put in its manifests."""

import json
from collections.abc import Iterable, Iterator

from sayso.effects.call import Call
from sayso.effects.packages import formats
from sayso.effects.packages.names import family_of
from sayso.effects.values import HOLE
from sayso.effects.world.places import git_root, within

_SAMPLE_FOLDERS = ("/testdata/", "/fixtures/", "/node_modules/")


def declared_python(call: Call) -> frozenset[str]:
    """The normalised names of the distributions that the project declares."""
    return declared(call, "python", "requirements", "conda")


def declared(call: Call, *families: str) -> frozenset[str]:
    """What the manifests around the working directory declare, without what the session added unasked."""
    return frozenset[str]().union(*(vouched_for(call, path) for path in manifests_around(call, *families)))


def manifests_around(call: Call, *families: str) -> Iterator[str]:
    """Nearest first. Lock files and settings are left out."""
    disk = call.survey.disk
    for folder in folders_around(call):
        names = sorted(disk.names_in(folder))
        if "requirements" in families and "requirements" in names:
            names += [f"requirements/{name}" for name in disk.names_in(folder + "/requirements")]
        for name in names:
            if name[0] != "." and "lock" not in name and family_of("/" + name) in families:
                yield f"{folder}/{name}"


def folders_around(call: Call) -> Iterator[str]:
    """The working directory, and the folders above it that are still part of the project."""
    folder, places = call.cwd, call.survey.places
    while HOLE not in folder and places.scope(folder) in ("workspace", "temp"):
        yield folder
        folder = folder.rpartition("/")[0]
        if not folder or folder in places.machine.temp_folders:
            return


def note_first_write(call: Call, path: str) -> None:
    """Keep what a manifest declares, before the session changes it."""
    memory = call.survey.memory
    if memory.recall("declared", path) is None and memory.recall("written", path) is None:
        before = call.survey.disk.read(path)
        text = before.text if before and before.known else ""
        scripts = [script_mark(name, body) for name, body in formats.scripts_in(text).items()]
        memory.note("declared", path, json.dumps([*sorted(formats.entries_in(path, text) or ()), *scripts]))


def script_mark(name: str, commands: list[str]) -> str:
    """Stands for a script among what a manifest declared."""
    return "script " + formats.digest(json.dumps([name, commands]))


def vouched_for(call: Call, path: str) -> frozenset[str]:
    """What a manifest held before the session changed it, and what a person has let the session install since."""
    survey, memory = call.survey, call.survey.memory
    installed = json.loads(memory.recall("installed", path) or "[]")
    if is_changed(call, path):
        return frozenset([*json.loads(memory.recall("declared", path) or "[]"), *installed])
    content = survey.disk.read(path)
    entries = formats.entries_in(path, content.text) if content and content.known else None
    return frozenset([*(entries or ()), *installed])


def is_changed(call: Call, path: str) -> bool:
    memory = call.survey.memory
    return (
        memory.recall("written", path) is not None
        or memory.recall_around("foreign", path) is not None
        or path in memory.links
    )


def additions(call: Call, path: str) -> frozenset[str] | None:
    """What the session has added to a manifest, or None if there is no telling."""
    if not is_changed(call, path):
        return frozenset()
    entries: set[str] = set()
    for version in call.survey.disk.versions(path):
        found = formats.entries_in(path, version.text) if version.known else None
        if found is None:
            return None
        entries |= found
    return frozenset(entries - vouched_for(call, path))


def changed_manifests(call: Call, *families: str) -> list[str]:
    """The manifests that the session wrote and that a build here may read, such as those of workspace members."""
    written = [path for path in call.survey.memory.subjects("written") if family_of(path) in families]
    if not written or HOLE in call.cwd:
        return written
    root = git_root(call.survey.probe, call.cwd) or call.cwd
    return [
        path
        for path in written
        if within(call.cwd, path.rpartition("/")[0].removesuffix("/.cargo"))
        or (within(path, root) and not any(folder in path[len(root) :] for folder in _SAMPLE_FOLDERS))
    ]


def note_installed(call: Call, path: str, entries: Iterable[str]) -> None:
    """Once this call has been approved and has run, these are no longer new."""
    memory = call.survey.memory
    memory.note(
        "installed", path, json.dumps(sorted({*json.loads(memory.recall("installed", path) or "[]"), *entries}))
    )
