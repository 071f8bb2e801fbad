"""Codex's tools, as the calls that the gate knows."""

import os
import re
import shlex
from typing import Any

from msgspec import convert

from sayso.model.action import Action

Translation = tuple[Action, tuple[Action, ...]]

_SHELL_TOOLS = frozenset({"exec_command", "shell", "shell_command", "local_shell", "container.exec"})
_SHELLS = frozenset({"bash", "sh", "zsh"})
_COUNTERPARTS = {
    **dict.fromkeys(("update_plan", "request_user_input", "tool_search", "wait", "wait_agent"), "TodoWrite"),
    **dict.fromkeys(("close_agent", "list_agents", "get_goal", "create_goal", "update_goal"), "TodoWrite"),
    **dict.fromkeys(("spawn_agent", "send_input", "send_message", "resume_agent", "followup_task"), "Agent"),
    **dict.fromkeys(("list_mcp_resources", "list_mcp_resource_templates"), "ListMcpResourcesTool"),
    "read_mcp_resource": "ReadMcpResourceTool",
}
_HEADER = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to): (.+)")
_HEREDOC = re.compile(r"\s*apply_?patch\s*<<-?\s*(['\"])(\w+)\1\n(?P<patch>.*?)\n\2(?:\n|\Z)", re.DOTALL)


def translate(name: str, arguments: dict[str, Any], cwd: str) -> Translation:
    """The call as people are shown it, and the steps to judge in its place."""
    if name in _SHELL_TOOLS:
        folder = convert(arguments.get("workdir") or arguments.get("working_directory") or cwd, str)
        command = convert(arguments.get("cmd", arguments.get("command")), str | list[str])
        return _from_command(command, os.path.join(cwd, folder))
    if name == "apply_patch":
        return _from_patch(convert(arguments.get("input"), str), cwd)
    action = Action.tool(name, arguments, cwd=cwd)
    if name == "web_search":
        url = arguments.get("url")
        return action, (Action.tool("WebFetch", {"url": url}, cwd=cwd) if url else Action.tool("WebSearch", cwd=cwd),)
    if name == "view_image":
        return action, (Action.tool("Read", {"file_path": arguments.get("path")}, cwd=cwd),)
    # It only waits for output, or presses Ctrl-C. Whatever else is typed into a program is not understood.
    if name == "write_stdin" and arguments.get("chars") in (None, "", "\x03"):
        return action, (Action.tool("BashOutput", cwd=cwd),)
    return action, (Action.tool(_COUNTERPARTS[name], cwd=cwd),) if name in _COUNTERPARTS else ()


def patch_of(changes: dict[str, dict[str, Any]]) -> str:
    """The patch behind the record of a file change."""
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {convert(change.get('type'), str).capitalize()} File: {path}")
        lines += [f"*** Move to: {change['move_path']}"] if change.get("move_path") else []
        if change["type"] == "add":
            lines += ["+" + line for line in convert(change.get("content"), str).removesuffix("\n").split("\n")]
        elif change["type"] == "update":
            diff = convert(change.get("unified_diff"), str).split("\n")
            lines += [line for line in diff if line.startswith(("@@", " ", "+", "-"))]
    return "\n".join([*lines, "*** End Patch"])


def _from_command(command: str | list[str], cwd: str) -> Translation:
    match command:
        case ["apply_patch" | "applypatch", patch]:
            return _from_patch(patch, cwd)
        case [shell, "-c" | "-lc", script] if os.path.basename(shell) in _SHELLS:
            text = script
        case _:
            text = command if isinstance(command, str) else shlex.join(command)
    if (heredoc := _HEREDOC.match(text)) and not text[heredoc.end() :].strip():
        return _from_patch(heredoc["patch"], cwd)
    return Action.shell(text, cwd=cwd), ()


def _from_patch(patch: str, cwd: str) -> Translation:
    """A patch that cannot be read has no steps, and so is a tool that the gate does not know."""
    sections: list[tuple[str, str, list[str]]] = []
    is_readable = True
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Codex may find a header behind spaces, so a line that could be one is taken as one.
        if header := _HEADER.fullmatch(line.strip()):
            sections.append((header[1], header[2], []))
        elif line.startswith("***"):
            is_readable &= line.strip() in ("*** Begin Patch", "*** End Patch", "*** End of File")
        elif sections:
            sections[-1][2].append(line)
    steps = []
    updated = None
    for verb, path, lines in sections:
        file = os.path.join(cwd, path)
        if verb == "Add File":
            content = "".join(line[1:] + "\n" for line in lines if line.startswith("+"))
            steps.append(Action.tool("Write", {"file_path": file, "content": content}, cwd=cwd))
        elif verb == "Delete File":
            steps.append(Action.shell(shlex.join(["rm", "--", file]), cwd=cwd))
        else:
            if verb == "Move to":
                is_readable &= updated is not None
                steps.append(Action.shell(shlex.join(["mv", "--", updated or file, file]), cwd=cwd))
            if edits := _edits(lines):
                steps.append(Action.tool("MultiEdit", {"file_path": file, "edits": edits}, cwd=cwd))
        updated = file if verb == "Update File" else None
    shown = Action.tool("apply_patch", {"files": [f"{verb}: {path}" for verb, path, _ in sections]}, cwd=cwd)
    return shown, tuple(steps) if is_readable else ()


def _edits(lines: list[str]) -> list[dict[str, str]]:
    hunks: list[list[str]] = [[]]
    for line in "\n".join(lines).rstrip("\n").split("\n") if lines else ():
        if line.startswith("@@"):
            hunks.append([])
        else:
            hunks[-1].append(line)
    return [{"old_string": _side(hunk, "+"), "new_string": _side(hunk, "-")} for hunk in hunks if hunk]


def _side(hunk: list[str], without: str) -> str:
    return "".join(line[1:] + "\n" for line in hunk if not line.startswith(without))
