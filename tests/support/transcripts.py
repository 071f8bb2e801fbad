"""Small transcripts in the shapes that Claude Code and Codex write."""

import json

from tests.support.commands import sayso

TIME = "2026-03-01T09:30:00.000Z"
DECLINED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def use(name, arguments, result="", *, error=False, time=TIME, **fields):
    """One call of Claude Code's. `fields` go on the row of its result."""
    return name, arguments, result, error, time, fields


def bash(command, *args, **kwargs):
    return use("Bash", {"command": command}, *args, **kwargs)


def claude_code(cwd, *calls, session="one"):
    for number, (name, arguments, result, error, time, fields) in enumerate(calls):
        row = {"sessionId": session, "cwd": str(cwd), "timestamp": time}
        asked = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": arguments}
        told = {"type": "tool_result", "tool_use_id": asked["id"], "content": result, "is_error": error}
        yield row | {"type": "assistant", "message": {"content": [asked]}}
        yield row | {"type": "user", "message": {"content": [told]}} | fields


def codex(cwd, *payloads, **context):
    yield {"timestamp": TIME, "type": "session_meta", "payload": {"cwd": str(cwd), **context}}
    for payload in payloads:
        kind = "event_msg" if payload["type"] == "item_completed" else "response_item"
        yield {"timestamp": TIME, "type": kind, "payload": payload}


def function(name, call="c1", **arguments):
    return {"type": "function_call", "call_id": call, "name": name, "arguments": json.dumps(arguments)}


def custom(name, text, call="c1"):
    return {"type": "custom_tool_call", "call_id": call, "name": name, "input": text}


def output(text, call="c1"):
    return {"type": "function_call_output", "call_id": call, "output": text}


def item(kind, call="c1", **fields):
    return {"type": "item_completed", "item": {"type": kind, "id": call, **fields}}


def imported(*arguments):
    return json.loads(sayso("shadow", "import", "--json", *arguments).stdout)


def verdicts(found):
    """The counts that are not zero, with a question mark after an unsure verdict."""
    counts = {
        verdict + mark: count[kind]
        for verdict, count in found["verdicts"].items()
        for kind, mark in (("sure", ""), ("unsure", "?"))
    }
    return {name: count for name, count in counts.items() if count}
