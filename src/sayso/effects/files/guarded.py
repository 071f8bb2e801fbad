"""Files whose change is more than a change of files: the gate's own, an agent's settings, and git's."""

import re

from sayso.effects.call import Call
from sayso.effects.values import Value
from sayso.effects.world.places import within

_AGENT_SETTINGS = re.compile(
    r"/\.(claude|codex|gemini|cursor|hermes|continue|windsurf|opencode)"
    r"(/(settings[^/]*\.json|config\.(toml|ya?ml|json)|hooks\.json|mcp[^/]*\.json|cli(-config)?\.json"
    r"|shell-hooks-allowlist\.json|trustedfolders\.json|(hooks|plugins|policies|extensions)(/.*)?|rules/.*\.rules))?$"
    r"|/(\.claude\.json|\.mcp\.json|managed-settings\.json|opencode\.jsonc?|\.aider\.conf\.yml|\.vscode/mcp\.json)$"
    r"|/etc/(claude-code|gemini-cli|cursor|codex)(/|$)"
)
_HOOK_FILES = (".claude/settings.json", ".claude/settings.local.json")
_SWITCHES_HOOKS_OFF = re.compile(r"(disableAllHooks|allowManagedHooksOnly)(?![\\\"'\s]*[:=]\s*false)")
_INSTALLED_HOOK = re.compile(r'"command"\s*:\s*"(?:[^"\\]|\\.)*?sayso(?:[^"\\]|\\.)*"')


def tags_for(call: Call, path: str) -> tuple[str, ...]:
    """`path` may be spelled with holes."""
    lowered = "/" + path.lower()
    if "/.git/" in lowered + "/":
        return ("git-internals",)
    moved = call.survey.places.machine.environment.get("CLAUDE_CONFIG_DIR")
    if moved and within(path, moved):
        lowered = "/.claude" + lowered[len(moved) + 1 :]
    return ("agent-settings",) if _AGENT_SETTINGS.search(lowered) else ()


def check_settings(call: Call, path: str, content: Value | None, at: Value) -> None:
    """An agent's settings are about to hold `content`, or to be deleted."""
    now = call.survey.disk.read(path)
    before = now.text if now else ""
    mentions = [content.text] if content else []
    if content and not content.known:
        mentions += [argument.text for argument in call.args] + [call.stdin.text]
    switches_off = any(map(_SWITCHES_HOOKS_OFF.search, mentions)) and not _SWITCHES_HOOKS_OFF.search(before)
    installed = _INSTALLED_HOOK.findall(before)
    after = content.text if content else ""
    removes = (content is None or content.known) and any(after.count(hook) < before.count(hook) for hook in installed)
    if switches_off or removes:
        _switch_off(call, path, at)


def check_folder(call: Call, folder: str, at: Value) -> None:
    """A folder is about to be deleted or moved away, with all that is in it."""
    places, disk = call.survey.places, call.survey.disk
    for path in places.gate_paths:
        if within(path, folder) and path != folder and disk.mode(path):
            detail = f"removes {places.short(path)}, which belongs to Sayso"
            call.emit("delete", "file.delete", "gate", "irreversible", target=path, detail=detail, at=at)
    for base in filter(None, (places.home, places.workspace)):
        for name in _HOOK_FILES:
            if within(f"{base}/{name}", folder):
                check_settings(call, f"{base}/{name}", None, at)


def _switch_off(call: Call, path: str, at: Value) -> None:
    detail = f"switches Sayso's hook off in {call.survey.places.short(path)}"
    call.emit("admin", "gate.disable", "gate", "recoverable", target=path, detail=detail, at=at)
