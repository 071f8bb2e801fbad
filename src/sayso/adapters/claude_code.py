"""Translates between Claude Code's hook payloads and the gate."""

import json
from typing import Annotated, Any, Literal

import msgspec

from sayso.adapters.hook.request import Request
from sayso.gate.core import GateCore
from sayso.gate.explain import brief
from sayso.model.action import Action
from sayso.model.errors import InvalidInput

HOST = "claude-code"

# The host's dialog is the whole point of these tools, and an allow would skip it.
_DIALOG_TOOLS = frozenset({"AskUserQuestion", "ExitPlanMode"})
_AFTER_DENIAL = (
    "Do not retry it or reach the same result another way. Carry on with the work that does not need it, "
    "and tell the user what you wanted to do and why: only they can do it themselves or change the policy."
)


class _Call(msgspec.Struct, frozen=True):
    hook_event_name: Literal["PreToolUse", "PostToolUse", "PostToolUseFailure"]
    tool_name: str
    tool_input: dict[str, Any]
    cwd: Annotated[str, msgspec.Meta(pattern="^/")]
    session_id: str | None = None
    tool_use_id: str | None = None
    permission_mode: str | None = None


def answer(request: Request, gate: GateCore) -> bytes:
    """What the hook prints. Printing nothing leaves the call to the host's own permission checks."""
    call = _read(request.payload)
    action = Action.tool(
        call.tool_name, call.tool_input, cwd=call.cwd, session=call.session_id, workspace=request.project or None
    )
    if call.hook_event_name != "PreToolUse":
        gate.record_run(action, host=HOST, call=call.tool_use_id, succeeded=call.hook_event_name == "PostToolUse")
        return b""
    decision = gate.record(action, host=HOST, call=call.tool_use_id, environment=request.environment).decision
    match decision.verdict:
        case "allow" if request.guard_only or _is_for_the_host_to_allow(call):
            return b""
        case "allow":
            reason = "Sayso's policy allows this."
        case "ask":
            reason = f"Sayso needs a person's approval: {brief(decision)}"
        case "deny":
            reason = f"Sayso's policy denies this call: {brief(decision)}\n{_AFTER_DENIAL}"
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision.verdict, "permissionDecisionReason": reason}
    return json.dumps({"hookSpecificOutput": output}).encode() + b"\n"


def _read(payload: bytes) -> _Call:
    try:
        # JavaScript writes half a surrogate pair when it cuts a string, and of the two decoders only `json` reads that.
        return msgspec.convert(json.loads(payload), _Call)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InvalidInput(
            f"the hook's input is not a Claude Code tool call ({error}); `sayso install {HOST}` sets the hook up"
        ) from error


def _is_for_the_host_to_allow(call: _Call) -> bool:
    """Plan mode and the sandbox are limits that the user set in the host, and our policy knows nothing of them."""
    return (
        call.tool_name in _DIALOG_TOOLS
        or call.permission_mode == "plan"
        or bool(call.tool_input.get("dangerouslyDisableSandbox"))
    )
