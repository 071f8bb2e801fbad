"""Translates between Claude Code's hook payloads and the gate."""

import json
from functools import partial
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec.structs import replace

from sayso.adapters.claude_code_dialogs import endings
from sayso.adapters.hook.request import Request
from sayso.gate.explain import brief, demands
from sayso.gate.holding import Caller, HostCall, Keeper, Refused, Released
from sayso.model.action import Action
from sayso.model.decision import Decision, Verdict, needs_of
from sayso.model.errors import InvalidInput

HOST = "claude-code"

# The host's dialog is the whole point of these tools, and an allow would skip it.
_DIALOG_TOOLS = frozenset({"AskUserQuestion", "ExitPlanMode"})
_AFTER_DENIAL = (
    "Do not retry it or reach the same result another way. Carry on with the work that does not need it, "
    "and tell the user what you wanted to do and why: only they can do it themselves or change the policy."
)
_HOW = (
    "Do not retry it or reach the same result another way. Tell the user that it can be approved only in Sayso's "
    f"console (`sayso serve`), once the hook holds calls for that: `sayso install {HOST} --hold`, or `--server URL`."
)


class _Call(msgspec.Struct, frozen=True):
    hook_event_name: Literal["PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest"]
    tool_name: str
    tool_input: dict[str, Any]
    cwd: Annotated[str, msgspec.Meta(pattern="^/")]
    session_id: str | None = None
    tool_use_id: str | None = None
    permission_mode: str | None = None


_PauseEvent = Literal["UserPromptSubmit", "Stop", "SessionEnd"]


class _Pause(msgspec.Struct, frozen=True):
    """A moment between turns, by which the transcript says how the dialogs ended."""

    hook_event_name: _PauseEvent
    session_id: str
    transcript_path: str | None = None


def answer(request: Request, keeper: Keeper, caller: Caller) -> bytes:
    """What the hook prints. Printing nothing leaves the call to the host's own permission checks."""
    call = _read(request.payload)
    if isinstance(call, _Pause):
        keeper.onlooker.close_dialogs(call.session_id, partial(endings, call.transcript_path), caller)
        return b""
    action = Action.tool(
        call.tool_name, call.tool_input, cwd=call.cwd, session=call.session_id, workspace=request.project or None
    )
    host_call = HostCall(action, HOST, call.tool_use_id or None, request.environment)
    succeeded = call.hook_event_name == "PostToolUse"
    match call.hook_event_name:
        case "PermissionRequest":
            keeper.onlooker.report_dialog(host_call, caller)
        case "PreToolUse" if request.shadow:
            keeper.onlooker.shadow(host_call, caller)
        case "PreToolUse":
            if output := _output(keeper.decide(host_call, request.hold, caller), call, request.guard_only):
                return json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse"} | output}).encode() + b"\n"
        case _ if request.shadow:
            keeper.onlooker.report_run(host_call, caller, succeeded=succeeded)
        case _:
            keeper.report_run(host_call, succeeded=succeeded)
    return b""


def _output(result: Decision | Released | Refused, call: _Call, guard_only: bool) -> dict[str, Any]:
    match result:
        case Refused(reason):
            return _permission("deny", reason)
        case Released(request, None):
            return _allow(call, guard_only, f"A person approved this call (Sayso request {request}).")
        case Released(request, edited, notice):
            allow = _allow(replace(call, tool_input=edited), guard_only, f"A person edited Sayso request {request}.")
            return allow | {"updatedInput": edited, "additionalContext": notice}
        case Decision(verdict="allow"):
            return _allow(call, guard_only, "Sayso's policy allows this.")
        case Decision(verdict="ask") if needs_of(result):
            # Anyone at the keyboard can answer the host's dialog, alone and with no passkey.
            return _permission("deny", f"Sayso needs more than this dialog: {brief(result)} {demands(result)}\n{_HOW}")
        case Decision(verdict="ask"):
            return _permission("ask", f"Sayso needs a person's approval: {brief(result)}")
        case Decision():
            return _permission("deny", f"Sayso's policy denies this call: {brief(result)}\n{_AFTER_DENIAL}")


def _allow(call: _Call, guard_only: bool, reason: str) -> dict[str, Any]:
    return {} if guard_only or _is_for_the_host_to_allow(call) else _permission("allow", reason)


def _permission(verdict: Verdict, reason: str) -> dict[str, Any]:
    return {"permissionDecision": verdict, "permissionDecisionReason": reason}


def _read(payload: bytes) -> _Call | _Pause:
    try:
        # JavaScript writes half a surrogate pair when it cuts a string, and of the two decoders only `json` reads that.
        event = json.loads(payload)
        if isinstance(event, dict) and event.get("hook_event_name") in get_args(_PauseEvent):
            return msgspec.convert(event, _Pause)
        return msgspec.convert(event, _Call)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InvalidInput(
            f"the hook's input is not a Claude Code tool call ({error}); `sayso install {HOST}` sets the hook up"
        ) from error


def _is_for_the_host_to_allow(call: _Call) -> bool:
    """Plan mode and the sandbox are limits that the user set in the host, which neither policy nor approval lifts."""
    return (
        call.tool_name in _DIALOG_TOOLS
        or call.permission_mode == "plan"
        or bool(call.tool_input.get("dangerouslyDisableSandbox"))
    )
