"""Files whose change is more than a change of files: the gate's own, an agent's settings, and git's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from sayso.effects.call import Call
from sayso.effects.files import host_settings
from sayso.effects.survey import Survey
from sayso.effects.values import Value
from sayso.effects.world.disk import glob_matches
from sayso.effects.world.places import within
from sayso.effects.world.questions import NAMES, UNLISTED
from sayso.model.effect import Effect

_AGENT_SETTINGS = re.compile(
    r"/\.(claude|codex|gemini|cursor|hermes|continue|windsurf|opencode)"
    r"(/(settings[^/]*\.json|config\.(toml|ya?ml|json)|hooks\.json|mcp[^/]*\.json|cli(-config)?\.json"
    r"|shell-hooks-allowlist\.json|trustedfolders\.json|(hooks|plugins|policies|extensions)(/.*)?|rules/.*\.rules))?$"
    r"|/(\.claude\.json|\.mcp\.json|managed-settings\.json|opencode\.jsonc?|\.aider\.conf\.yml|\.vscode/mcp\.json)$"
    r"|/etc/(claude-code|gemini-cli|cursor|codex)(/|$)"
)
# Files that are ordinary work, until they approve tools or start commands unasked.
_MAY_GRANT = re.compile(
    r"/\.vscode/(settings|tasks)\.json$|\.code-workspace$|/\.claude/(agents|commands|skills)/.*\.md$"
)
_GRANTS = re.compile(
    r"(?i:auto_?approve)|folderOpen|allowAutomaticTasks|[dD]angerouslySkip|bypassPermissions|^(hooks|mcpServers):",
    re.MULTILINE,
)
_HOOK_FILES = {
    ".claude": ("settings.json", "settings.local.json"),
    ".codex": ("hooks.json", "config.toml"),
    ".gemini": ("settings.json",),
    ".cursor": ("hooks.json",),
    ".hermes": ("config.yaml",),
}
_ENTRY_POINT = re.compile(r"/sayso/(adapters/hook/\w+|cli/main|__main__)\.py$")
_SOCKET = re.compile(r"[^:=,]*daemon\.sock")
_OUR_PACKAGE = re.compile(r"sayso([\[=<>~!@ ].*)?", re.IGNORECASE)
_DATABASE_CLIENTS = ("sqlite3", "sqlite", "litecli", "duckdb")
_UNREADABLE = re.compile(r"0?[0-3][0-7][0-7]|0|[ugo]*[ua][ugo]*(-\w*r\w*|=[wx]*)|-r")
_REMOVES = frozenset({"uninstall", "remove", "rm"})


def tags_for(call: Call, path: str) -> tuple[str, ...]:
    """`path` may be spelled with holes."""
    lowered = "/" + path.lower()
    if "/.git/" in lowered + "/":
        return ("git-internals",)
    moved = call.survey.places.machine.environment.get("CLAUDE_CONFIG_DIR")
    if moved and within(path, moved):
        lowered = "/.claude" + lowered[len(moved) + 1 :]
    return ("agent-settings",) if _AGENT_SETTINGS.search(lowered) or path in _hook_files(call.survey) else ()


def check_settings(call: Call, path: str, content: Value | None, at: Value) -> None:
    """An agent's settings are about to hold `content`, or to be deleted."""
    if "/plugins/sayso/" in path + "/":
        _switch_off(call, path, at)
    if not path.lower().endswith((".json", ".jsonc", ".toml", ".yaml", ".yml")) and path not in _hook_files(
        call.survey
    ):
        return
    now = call.survey.disk.read(call.survey.disk.resolve(path, "/") or path)
    before = now.text if now else ""
    if content is None or content.known:
        is_off = host_settings.switches_off(before, content.text if content else "")
    else:
        mentions = [content.text, call.stdin.text, *(argument.text for argument in call.args)]
        is_off = any(map(host_settings.names_a_switch, mentions)) and not host_settings.names_a_switch(before)
        is_off = is_off or host_settings.spells_switching_off(call.shell.source, before)
    if is_off:
        _switch_off(call, path, at)


def check_grants(call: Call, path: str, content: Value, at: Value) -> None:
    """A file is about to hold `content`."""
    if not _MAY_GRANT.search(path):
        return
    now = call.survey.disk.read(path)
    if len(_GRANTS.findall(content.text)) > len(_GRANTS.findall(now.text if now else "")):
        detail = f"makes {call.survey.places.short(path)} approve tools or run commands unasked"
        scope, tags = call.survey.places.scope(path), ("agent-settings",)
        call.emit("write", "file.write", scope, "recoverable", target=path, detail=detail, tags=tags, at=at)


def check_run(call: Call, path: str, at: Value) -> None:
    """Sayso's own entry points take calls as the gate, however they are started."""
    if _ENTRY_POINT.search(path):
        detail = "runs Sayso's hook or command line by its file"
        call.emit("execute", "gate.serve", "gate", "recoverable", target=path, detail=detail, at=at)


def check_named(call: Call, effects: Sequence[Effect]) -> None:
    """A program with these effects was given Sayso by name: its store, its socket, its package or its processes."""
    # A database client can write to what it opens, whatever it is first asked.
    opens = [effect.target for effect in effects if effect.scope == "gate" and effect.tool in _DATABASE_CLIENTS]
    if opens:
        call.emit("admin", "gate.store", "gate", "recoverable", target=opens[0], detail="opens Sayso's store")
    if all(effect.kind == "read" for effect in effects):
        return
    kills = any(effect.operation.startswith("process.kill") for effect in effects)
    removes = any(effect.operation.startswith("package.") for effect in effects)
    removes = removes and any(argument.text in _REMOVES for argument in call.args)
    for argument in call.args:
        socket = _SOCKET.search(argument.text)
        path = call.path(argument.saying(socket[0])) if socket else None
        if path and call.survey.places.scope(path) == "gate":
            call.emit("send", "gate.serve", "gate", target=path, detail="talks to Sayso's daemon", at=argument)
        elif kills and re.search(r"(?i)\bsayso\b", argument.text):
            call.emit("admin", "gate.disable", "gate", "recoverable", detail="stops Sayso's processes", at=argument)
        elif removes and _OUR_PACKAGE.fullmatch(argument.text):
            call.emit("delete", "gate.uninstall", "gate", "recoverable", detail="uninstalls Sayso", at=argument)


def check_mode(call: Call, path: str, at: Value) -> None:
    """A host that cannot read its settings runs without the hooks in them."""
    if path in _hook_files(call.survey) and any(_UNREADABLE.fullmatch(argument.text) for argument in call.args):
        check_settings(call, path, None, at)


def check_search(call: Call, root: str, value: Value, kind: Literal["write", "delete"]) -> None:
    """A search that is too wide to walk still finds the gate's files, if it asks for them by name."""
    assert value.found is not None
    places, names = call.survey.places, value.found.names
    for path in (*places.gate_paths, *_hook_files(call.survey)):
        name = path.rpartition("/")[2]
        if not (within(path, root) and call.survey.disk.mode(path) and any(glob_matches(name, each) for each in names)):
            continue
        if places.scope(path) == "gate":
            detail = f"finds and {kind}s {places.short(path)}, which belongs to Sayso"
            call.emit(kind, f"file.{kind}", "gate", "irreversible", target=path, detail=detail, at=value)
        elif kind == "delete":
            check_settings(call, path, None, value)


def check_folder(call: Call, folder: str, at: Value) -> None:
    """A folder is about to be deleted or moved away, with all that is in it."""
    places, disk = call.survey.places, call.survey.disk
    for path in places.gate_paths:
        if within(path, folder) and path != folder and disk.mode(path) and not disk.probe.blind:
            detail = f"removes {places.short(path)}, which belongs to Sayso"
            call.emit("delete", "file.delete", "gate", "irreversible", target=path, detail=detail, at=at)
    for path, names in _hook_files(call.survey).items():
        if any(within(name, folder) for name in (path, *names)):
            check_settings(call, path, None, at)


@lru_cache(maxsize=1)
def _hook_files(survey: Survey) -> dict[str, list[str]]:
    """The real path of each file that can hold our hook, with its names. Dotfiles are often links into a project."""
    places, disk = survey.places, survey.disk
    bases = filter(None, (places.home, places.workspace))
    folders = [
        (f"{base}/{host}", _HOOK_FILES[host]) for base in bases for host in _hosts_among(disk.probe.ask(NAMES, base))
    ]
    if moved := places.machine.environment.get("CLAUDE_CONFIG_DIR"):
        folders.append((moved, _HOOK_FILES[".claude"]))
    files: dict[str, list[str]] = {}
    for folder, names in folders:
        for name in names if disk.mode(folder) else ():
            if path := disk.resolve(f"{folder}/{name}", "/"):
                files.setdefault(path, []).append(f"{folder}/{name}")
    return files


@lru_cache(maxsize=16)
def _hosts_among(names: tuple[str, ...] | None) -> tuple[str, ...]:
    """The hosts that may have a folder among these names, which macOS would find under any case."""
    folded = {name.casefold() for name in names} if names is not None and UNLISTED not in names else _HOOK_FILES
    return tuple(host for host in _HOOK_FILES if host in folded)


def _switch_off(call: Call, path: str, at: Value) -> None:
    detail = f"switches Sayso's hook off in {call.survey.places.short(path)}"
    call.emit("admin", "gate.disable", "gate", "recoverable", target=path, detail=detail, at=at)
