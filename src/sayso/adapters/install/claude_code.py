"""Where Claude Code keeps its settings, and what Sayso puts there."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from sayso.adapters.hook.command import shell_command
from sayso.adapters.hook.relay import DEADLINE_SECONDS

MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
# The host's dialog opens, and the two moments by which its transcript holds a refusal.
_DIALOG_EVENTS = ("PermissionRequest", "UserPromptSubmit", "SessionEnd")
_WATCHING_SECONDS = 5


def settings_path(*, project: bool) -> Path:
    if project:
        # The command names this machine's paths, so it has no place in the file that a team shares.
        return Path.cwd() / ".claude" / "settings.local.json"
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute() / "settings.json"


def entries(
    *, guard_only: bool, hold: int | None = None, remote: bool = False, shadow: bool = False
) -> dict[str, object]:
    """Our hook for each event. Without a matcher, it sees every tool. `hold` is how long an ask may wait."""
    command = shell_command("claude-code", guard_only=guard_only, hold=hold, remote=remote, shadow=shadow)
    # Even a Python that cannot find our script exits with 2, which would block a call or discard the user's prompt.
    watching = {"type": "command", "command": f"{command} >/dev/null 2>&1 || true", "timeout": _WATCHING_SECONDS}
    if shadow:
        return dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure", *_DIALOG_EVENTS), watching)
    after = {"type": "command", "command": command, "timeout": 2 * DEADLINE_SECONDS}
    # Versions that do not know `onFailure` run the call after any exit status but 2.
    before = after | {"command": f"{command} || exit 2", "onFailure": "block"}
    if hold:
        # The hook has one deadline to decide and another to release, and must still answer before the host gives up.
        before["timeout"] = hold + 3 * DEADLINE_SECONDS
    dialogs = {} if hold else dict.fromkeys(_DIALOG_EVENTS, watching)
    return {"PreToolUse": before, "PostToolUse": after, "PostToolUseFailure": after, **dialogs}


def obstacles() -> Iterator[str]:
    """Settings that would keep Claude Code from calling the hook, when it starts in the current folder."""
    local = settings_path(project=True)
    managed = [Path(folder, "managed-settings.json") for folder in MANAGED_FOLDERS]
    for path in dict.fromkeys([settings_path(project=False), local.with_name("settings.json"), local, *managed]):
        settings = None
        with contextlib.suppress(OSError, ValueError, RecursionError):
            settings = json.loads(path.read_bytes())
        for switch in ("disableAllHooks", *(["allowManagedHooksOnly"] if path in managed else [])):
            if isinstance(settings, dict) and settings.get(switch):
                yield f'{path} sets "{switch}", so Claude Code will not call Sayso until that is removed.'
