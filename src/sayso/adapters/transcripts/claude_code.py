"""Claude Code's transcripts: a call is a block of an assistant's message, and its result a block of a later one."""

import re
from typing import Any

from msgspec import Struct, convert

from sayso.adapters.transcripts.calls import Call, Outcome, folder_of, moment_of, text_of
from sayso.model.action import Action

# The same words follow a refusal, the interruption of a running call, and the cancelling of the calls beside it.
_STOPPED = ("The user doesn't want to ", "[Request interrupted by user")
_FEEDBACK = "To tell you how to proceed, the user said:"
_BLOCKED = re.compile(r"Permission (to use|for this) |Claude requested permissions |PreToolUse:|Hook PreToolUse:")
_CREATED = "File created successfully at: "


class _Message(Struct):
    content: str | list[dict[str, Any]]


class _Permission(Struct):
    decision: str = ""
    source: str = ""


class _Row(Struct, rename="camel"):
    message: _Message
    timestamp: str
    cwd: str | None = None
    permission_decision: _Permission | None = None
    tool_denial_kind: str | None = None
    tool_denial_by_person: bool = False
    tool_call_ended: str | None = None


class _Use(Struct):
    id: str
    name: str
    input: dict[str, Any]


class _Result(Struct):
    tool_use_id: str
    content: Any = ""
    is_error: bool | None = None


class ClaudeCodeReader:
    def __init__(self) -> None:
        self.began: str | None = None
        self._calls: dict[str, Call] = {}
        self._awaited: dict[str, Call] = {}

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "sessionId" in record or record.get("type") in ("summary", "file-history-snapshot")

    def take(self, record: dict[str, Any]) -> None:
        if record.get("type") not in ("user", "assistant"):
            return
        row = convert(record, _Row)
        self.began = self.began or folder_of(row.cwd)
        for block in row.message.content if isinstance(row.message.content, list) else ():
            if block.get("type") == "tool_use":
                use = convert(block, _Use)
                action, steps = _translate(use, folder_of(row.cwd))
                # A fork copies the time with the call, and some models number their calls from one in each session.
                call = Call(id=f"{use.id} {row.timestamp}", time=moment_of(row.timestamp), action=action, steps=steps)
                self._calls.setdefault(call.id, call)
                self._awaited[use.id] = self._calls[call.id]
            elif block.get("type") == "tool_result":
                result = convert(block, _Result)
                if awaited := self._awaited.pop(result.tool_use_id, None):
                    _settle(awaited, row, result)

    def calls(self) -> list[Call]:
        return list(self._calls.values())


def _translate(use: _Use, cwd: str) -> tuple[Action, tuple[Action, ...]]:
    """It is judged as the hook would see it, but a command is shown bare."""
    action, command = Action.tool(use.name, use.input, cwd=cwd), use.input.get("command")
    return (
        (Action.shell(command, cwd=cwd), (action,)) if use.name == "Bash" and isinstance(command, str) else (action, ())
    )


def _settle(call: Call, row: _Row, result: _Result) -> None:
    text = text_of(result.content)
    call.outcome = _outcome_of_error(row, text) if result.is_error else "ran"
    if (permission := row.permission_decision) and permission.decision == "accept":
        call.approved = {"user_temporary": True, "user_permanent": True, "config": False}.get(permission.source)
    path = call.action.args.get("file_path")
    if call.action.name == "Write" and call.outcome == "ran" and text.startswith(_CREATED) and isinstance(path, str):
        call.created = path


def _outcome_of_error(row: _Row, text: str) -> Outcome:
    """`toolDenialKind` is "user-rejected" even where there is no user, so it shows only that the call was stopped."""
    permission = row.permission_decision
    if row.tool_call_ended == "stopped_during_run" or text.startswith("Exit code "):
        return "ran"
    if row.tool_denial_by_person or (permission and permission.source == "user_reject"):
        return "refused"
    if permission and permission.decision == "reject":
        return "stopped" if permission.source.startswith("user") else "blocked"
    if text.startswith(_STOPPED):
        # Only a permission dialog takes a reason.
        return "refused" if _FEEDBACK in text and permission is None else "stopped"
    return "blocked" if row.tool_denial_kind or _BLOCKED.match(text) else "failed"
