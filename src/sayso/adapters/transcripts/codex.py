"""Codex's rollouts: what the model asked for, what it was told, and events about what the host did."""

import json
import re
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, convert

from sayso.adapters.transcripts.calls import Call, Outcome, folder_of, moment_of, text_of
from sayso.adapters.transcripts.codex_tools import patch_of, translate

# Each is a whole result, so that a command which prints such words is not taken as refused.
_REFUSED = re.compile(
    r"(exec command |patch )?rejected by user|user rejected MCP tool call"
    r'|exec_command failed[^\n]*Rejected\(\\?"rejected by user\\?"\)[" }]*'
)
_ABORTED = re.compile(r"(Wall time: [^\n]*\n)?aborted( by user[^\n]*)?|user cancelled MCP tool call")
_RAN = re.compile(r'Chunk ID: |Exit code: |Wall time|Script (completed|running)|Success\. |\{"output":')
_BLOCKED = re.compile(r"[^\n]*(blocked by|[Rr]ejected|approval policy)")
_EVENT_OUTCOMES: dict[str, Outcome] = {"completed": "ran", "failed": "failed", "declined": "stopped"}


class _Row(Struct):
    timestamp: str
    payload: dict[str, Any]


class _Context(Struct):
    cwd: str
    originator: str = ""
    approval_policy: Any = None
    approvals_reviewer: str | None = None


class _Request(Struct):
    call_id: str
    name: str
    namespace: str | None = None
    arguments: str | None = None
    input: str | None = None


class _Item(Struct):
    id: str
    status: str = ""
    command: list[str] = []
    cwd: str | None = None
    exit_code: int | None = None
    changes: dict[str, dict[str, Any]] = {}
    server: str = ""
    tool: str = ""
    arguments: dict[str, Any] | None = None


class CodexReader:
    def __init__(self) -> None:
        self.began: str | None = None
        self._cwd: str | None = None
        self._is_headless = False
        self._asks_a_person = True
        self._calls: list[Call] = []
        self._by_id: dict[str, Call] = {}
        self._declined: set[str] = set()
        # The script whose calls are being recorded one by one, until the first of them takes its place.
        self._script: Call | None = None

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "payload" in record and record.get("type") in ("session_meta", "turn_context", "response_item")

    def take(self, record: dict[str, Any]) -> None:
        kind = record.get("type")
        if kind in ("session_meta", "turn_context"):
            self._enter(convert(record.get("payload"), _Context))
        elif kind in ("response_item", "event_msg"):
            row = convert(record, _Row)
            self._follow(row.payload, moment_of(row.timestamp))

    def calls(self) -> list[Call]:
        return self._calls

    def _enter(self, context: _Context) -> None:
        self._cwd = folder_of(context.cwd)
        self.began = self.began or self._cwd
        self._is_headless |= context.originator == "codex_exec"
        self._asks_a_person = context.approval_policy != "never" and context.approvals_reviewer in (None, "user")

    def _follow(self, payload: dict[str, Any], time: datetime) -> None:
        match payload:
            case {"type": "function_call" | "custom_tool_call"}:
                request = convert(payload, _Request)
                arguments = {"input": request.input} if request.arguments is None else json.loads(request.arguments)
                server = request.namespace or ""
                name = f"{server.removesuffix('__')}__{request.name}" if server.startswith("mcp__") else request.name
                call = self._add(request.call_id, time, name, convert(arguments, dict[str, Any]))
                self._script = call if name == "exec" else self._script
            case {"type": "local_shell_call", "call_id": str(identifier), "action": dict(action)}:
                self._add(identifier, time, "local_shell", action)
            case {"type": "web_search_call"}:
                action = convert(payload.get("action") or {}, dict[str, Any])
                self._add(str(payload.get("id") or time), time, "web_search", action).outcome = "ran"
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(identifier)}:
                if identifier in self._by_id:
                    self._settle(self._by_id[identifier], text_of(payload.get("output")).strip())
            case {"type": "item_completed", "item": {"type": "CommandExecution" | "FileChange" | "McpToolCall"}}:
                self._complete(payload["item"]["type"], convert(payload["item"], _Item), time)
            case {"type": "task_complete" | "turn_aborted"}:
                self._script = None
            case {"type": str(kind)} if kind.endswith("_call") and kind != "tool_search_call":
                self._add(str(payload.get("call_id") or payload.get("id") or time), time, kind, {})

    def _add(self, identifier: str, time: datetime, name: str, arguments: dict[str, Any]) -> Call:
        action, steps = translate(name, arguments, folder_of(self._cwd))
        call = self._by_id[identifier] = Call(id=identifier, time=time, action=action, steps=steps)
        self._calls.append(call)
        return call

    def _complete(self, kind: str, item: _Item, time: datetime) -> None:
        call = self._by_id.get(item.id)
        if call is None:
            if not item.id.startswith("exec-"):
                return  # Only a script's calls are the agent's without being asked for by name.
            if self._script is not None:
                self._calls.remove(self._script)
                self._script = None
            call = self._add(item.id, time, *_request_behind(kind, item))
        call.outcome = "ran" if item.exit_code is not None else _EVENT_OUTCOMES.get(item.status, "unknown")
        if item.status == "declined":
            self._declined.add(item.id)

    def _settle(self, call: Call, text: str) -> None:
        was_aborted, was_declined = _ABORTED.fullmatch(text), call.id in self._declined
        if _REFUSED.fullmatch(text) or (was_aborted and was_declined):
            # Codex says "by user" of its own refusals too, where there is nobody to ask.
            call.outcome = "refused" if self._asks_a_person and not self._is_headless else "blocked"
        elif was_declined:
            call.outcome = "blocked"
        elif call.outcome != "unknown":
            return
        elif was_aborted:
            call.outcome = "stopped"
        else:
            call.outcome = "ran" if _RAN.match(text) else "blocked" if _BLOCKED.match(text) else "failed"


def _request_behind(kind: str, item: _Item) -> tuple[str, dict[str, Any]]:
    if kind == "CommandExecution":
        folder = item.cwd
        if folder and folder.startswith("file://"):
            folder = unquote(folder.removeprefix("file://"))
        return "shell", {"command": item.command, "workdir": folder}
    if kind == "FileChange":
        return "apply_patch", {"input": patch_of(item.changes)}
    return f"mcp__{item.server}__{item.tool}", item.arguments or {}
