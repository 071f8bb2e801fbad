"""Git can replace the gate's own files and an agent's settings too, and meets the same rules as any other write."""

from collections.abc import Iterable, Sequence

from sayso.effects.call import Call
from sayso.effects.files import guarded
from sayso.effects.programs.handlers.git import state
from sayso.effects.values import UNKNOWN, Value
from sayso.effects.world.budget import LookupFailed
from sayso.effects.world.places import within
from sayso.effects.world.repository import Repository

_AGENT_FILES = (".claude", ".codex", ".gemini", ".cursor", ".mcp.json", "opencode.json", ".vscode/mcp.json")


def is_guarded(call: Call, path: str) -> bool:
    return call.survey.places.scope(path) == "gate" or "agent-settings" in guarded.tags_for(call, path)


def present(call: Call, root: str) -> list[str]:
    """The files and folders of a repository that may hold something guarded."""
    candidates = {*call.survey.places.gate_paths, *(f"{root}/{name}" for name in _AGENT_FILES)}
    return sorted(path for path in candidates if within(path, root) and call.survey.disk.mode(path))


def check_restored(call: Call, repository: Repository, path: str, source: Value | None) -> None:
    """The file goes back to how it is in `source`, or in the index. If it is not there, it goes."""
    if is_guarded(call, path):
        text = repository.content_of(source.text if source else "", path)
        check(call, path, None if text is None else Value(text))


def check_named(call: Call, values: Sequence[Value]) -> None:
    for path in filter(None, map(call.path, values)):
        check(call, path, UNKNOWN)


def check_removed(call: Call, paths: Iterable[str]) -> None:
    for path in paths:
        check(call, path, None)
        guarded.check_folder(call, path, call.program)


def check(call: Call, path: str, content: Value | None) -> None:
    if not is_guarded(call, path):
        return
    places, tags = call.survey.places, guarded.tags_for(call, path)
    detail = f"{'replaces' if content else 'removes'} {places.short(path)}"
    call.emit("write", "file.write", places.scope(path), "recoverable", target=path, detail=detail, tags=tags)
    if "agent-settings" in tags:
        guarded.check_settings(call, path, content, call.program)


def check_switch(call: Call, target: Value) -> None:
    """Another commit's policy or settings are not the agent's doing, so a person is asked and may say yes."""
    root = state.root_of(call)
    watched = present(call, root) if root else []
    if not watched or not target.known:
        return
    try:
        repository = state.repository_of(call)
        commit = repository.object_of(target.text) or repository.object_of("origin/" + target.text)
        changed = repository.differences(commit, watched) if commit else set()
    except LookupFailed as failure:
        call.unknown(f"may replace the gate's policy or an agent's settings: {failure}", "lookup.failed")
        return
    for path in sorted(changed):
        if is_guarded(call, path):
            detail = f"replaces {call.survey.places.short(path)} with the version in {target.shown}"
            scope, tags = state.scope_of(call), ("agent-settings",)
            call.emit("write", "file.write", scope, "recoverable", target=path, detail=detail, tags=tags)
