"""The real Claude Code CLI, driven by a scripted model on loopback, with a scratch HOME and a dummy key."""

import json
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.outside import TOOLS, missing


def executable():
    """Only ever the pinned copy: one on PATH is somebody's own agent."""
    found = sorted(TOOLS.glob("claude-code/node_modules/@anthropic-ai/claude-code-*/claude"))
    return found[0] if found else missing("Claude Code", "run .ci/install-tools")


def bash(command):
    """A step of a script."""
    return "Bash", {"command": command}


class ScriptedModel(ThreadingHTTPServer):
    """Makes one `(tool, input)` call of `script` each turn, and keeps what the host said came of each."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = list(script)
        self.turns = 0
        self.results = {}
        self.heard = ""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def reply(self, request):
        self.heard += json.dumps(request["messages"])
        for message in request["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else []:
                if block["type"] == "tool_result":
                    self.results[block["tool_use_id"]] = _text_of(block["content"])
        # The host also makes side requests, such as for a title. Those offer no tools.
        if request.get("tools") and self.turns < len(self.script):
            name, arguments = self.script[self.turns]
            self.turns += 1
            block = {"type": "tool_use", "id": f"toolu_{self.turns}", "name": name, "input": {}}
            delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use"
        else:
            block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}, "end_turn"
        message = {
            "id": f"msg_{len(request['messages'])}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}},
            {"type": "message_stop"},
        ]


def _text_of(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        events = self.server.reply(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *arguments):
        pass


@dataclass
class Run:
    """`results` is what the model was told about each call of the script. `output` is the CLI's JSON summary.

    `heard` is every message that the model was sent, as JSON.
    """

    results: list[str]
    output: dict
    heard: str


def run(script, *, home, project, options=(), mode="default"):
    """Run a script headless in `project`. Assert on files: the CLI exits 0 after a denial."""
    temp = home / "tmp"
    temp.mkdir(exist_ok=True)
    with ScriptedModel(script) as model:
        environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(home),
            "TMPDIR": str(temp),
            "CLAUDE_CODE_TMPDIR": str(temp),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        finished = subprocess.run(
            [executable(), "-p", "go", "--output-format", "json", "--permission-mode", mode, *options],
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert len(model.results) == len(model.script), f"the script did not finish: {finished.stdout}"
    return Run(list(model.results.values()), json.loads(finished.stdout), model.heard)
