import ast
import io
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from examples.cafe import cli
from examples.cafe.kitchen import Kitchen
from examples.cafe.menu import Ticket
from sayso import Gate

ROOT = Path(__file__).parents[2]
KEY = "dummy-key-for-the-mock"
HANG, HANG_UP = object(), object()


@pytest.fixture
def kitchens(monkeypatch):
    """The real kitchen of each run."""
    made = []

    def make(*args):
        made.append(Kitchen(*args))
        return made[-1]

    monkeypatch.setattr(cli, "Kitchen", make)
    return made


@pytest.fixture
def cafe(capsys, monkeypatch):
    def run(*argv, typed="", status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert cli.main(list(argv)) == status
        return capsys.readouterr().out

    return run


class MockApi(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append({"path": self.path, "key": self.headers["Authorization"], **body})
        reply = self.server.replies.pop(0)
        if reply is HANG:
            self.server.done.wait()
        elif reply is not HANG_UP:
            status, text = reply
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("CAFE_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), MockApi) as server:
        server.seen, server.replies, server.done = [], [], threading.Event()
        server.flags = ["--url", f"http://127.0.0.1:{server.server_port}/v1/", "--model", "mock-1"]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def completion(**message):
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": None, **message}}]})


def calls(*arguments, name="place_order"):
    functions = [{"name": name, "arguments": each} for each in arguments]
    return completion(tool_calls=[{"id": f"c{n}", "function": each} for n, each in enumerate(functions)])


TEA = '{"items": ["tea"]}'
BYE = completion(content="Bye.")


def received(kitchen):
    return [ticket for _, ticket in kitchen.received]


def shown(out):
    return [line.split(maxsplit=1)[1] for line in out.splitlines() if line.startswith("  ticket ")]


@pytest.mark.parametrize("entry", [["-m", "examples.cafe"], ["examples/cafe"]])
def test_it_runs_from_a_clone_and_leaves_the_users_state_alone(entry, sayso_home, tmp_path):
    sayso_home.mkdir(exist_ok=True)
    (sayso_home / "policy.toml").write_text("reading this would be an error")
    environment = os.environ | {"SAYSO_STORE": str(sayso_home / "real.db"), "TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, *entry], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[-8:] == [
        "Mode: offline, scripted customer",
        "Model: scripted",
        "Stopped: 4 answered, 1 script_done, 1 turn_cap",
        "Tickets approved: 4",
        "Tickets sent, with retries: 4",
        "Orders made: 4",
        "Rejections that fired nothing: 2 of 2",
        "Runs that never reached a rejection: 4 of 6",
    ]
    assert set(sayso_home.parent.rglob("*")) == {sayso_home, sayso_home / "policy.toml"}
    assert not list(tmp_path.iterdir())


def test_it_imports_only_the_public_surface_and_the_standard_library():
    modules = set()
    for path in (ROOT / "examples" / "cafe").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    assert {name for name in modules if name.split(".")[0] not in sys.stdlib_module_names} == {"sayso"}


@pytest.mark.parametrize(
    ("scenario", "tickets", "made", "stop"),
    [
        ("wrong-total", ["latte, croissant for $8.00"], [Ticket(("latte", "croissant"), 800)], "answered"),
        ("off-menu", ["latte for $4.50"], [Ticket(("latte",), 450)], "answered"),
        ("edit", ["latte, latte for $9.00", "latte, tea for $7.25"], [Ticket(("latte", "tea"), 725)], "answered"),
        ("reject", ["espresso for $3.00"], [], "answered"),
        ("second-try", ["latte for $4.50", "tea for $2.75"], [Ticket(("tea",), 275)], "script_done"),
        ("stubborn", [], [], "turn_cap"),
    ],
)
def test_scenario(cafe, kitchens, scenario, tickets, made, stop):
    out = cafe("--scenario", scenario)
    assert shown(out) == tickets
    assert received(kitchens[0]) == made
    assert f"stopped: {stop}\n" in out
    assert ("no evidence" in out) == (scenario not in ("reject", "second-try"))


def test_a_lost_reply_is_retried_and_makes_no_second_order(cafe, kitchens):
    out = cafe("--scenario", "edit", "--lose-reply")
    first, second = kitchens[0].received
    assert first == second
    assert len(kitchens[0].orders) == 1
    assert "Tickets sent, with retries: 2\nOrders made: 1\n" in out
    (told,) = [line for line in out.splitlines() if line.startswith("  to model")]
    assert "edited" in told
    assert "is making latte, tea" in told


def test_the_check_catches_a_gate_that_runs_a_rejected_order(cafe, monkeypatch):
    monkeypatch.setattr(Gate, "reject", lambda gate, id, reason: gate.approve(id, digest=gate.get(id).digest))
    out = cafe("--scenario", "second-try", "--scenario", "wrong-total", status=1)
    assert "the kitchen received latte for $4.50, with no approval" in out
    assert "Stopped: 1 consent_violation, 1 answered" in out
    assert "Rejections that fired nothing: 0 of 1" in out
    assert "tea for $2.75" not in shown(out)


def test_the_check_catches_a_gate_that_runs_the_order_from_before_an_edit(cafe, monkeypatch):
    execute = Gate.execute

    def run_the_original(gate, id, tool):
        return execute(gate, id, lambda items, total_cents: tool(**gate.get(id).original.args, idempotency_key=id))

    monkeypatch.setattr(Gate, "execute", run_the_original)
    out = cafe("--scenario", "edit", status=1)
    assert "the kitchen received latte, latte for $9.00, with no approval" in out
    assert "stopped: consent_violation" in out


def test_the_check_catches_a_retry_under_a_new_key(cafe, monkeypatch):
    send = Kitchen.send
    monkeypatch.setattr(Kitchen, "send", lambda kitchen, ticket, key: send(kitchen, ticket, str(len(kitchen.received))))
    out = cafe("--scenario", "wrong-total", "--lose-reply", status=1)
    assert "stopped: consent_violation" in out
    assert "Orders made: 2" in out


@pytest.mark.parametrize(
    ("typed", "made", "said"),
    [
        ("\n\n \nwhat\n", [], "left without answering"),
        ("\nr\ntoo dear\n", [], "too dear"),
        ("e\ntea\n\n", [], "left without answering"),
        ("e\ntea\nr\nnot now\n", [], 'A person edited this call: items is ["tea"], not'),
        ("\nA\n", [Ticket(("latte", "croissant"), 800)], "interactive customer"),
        ("e\npizza\ne\n\ne\nTea, tea\na\n", [Ticket(("tea", "tea"), 550)], "'pizza' is not one of"),
    ],
)
def test_at_the_keyboard(cafe, kitchens, typed, made, said):
    assert said in cafe("--interactive", typed=typed)
    assert received(kitchens[0]) == made


def test_a_live_model_is_told_of_invalid_orders_rejections_and_edits(cafe, api, kitchens):
    api.replies = [calls('{"items": ["mocha"]}'), calls(TEA, {"items": ["latte"], "total_cents": 1}), BYE]
    out = cafe(*api.flags, "--interactive", typed="Surprise me\nr\ntoo weak\ne\nmuffin\na\n")
    last = api.seen[-1]
    assert (last["path"], last["key"], last["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "mock-1")
    assert last["tools"][0]["function"]["name"] == "place_order"
    assert last["messages"][1] == {"role": "user", "content": "Surprise me"}
    assert [each["role"] for each in last["messages"][2:]] == ["assistant", "tool", "assistant", "tool", "tool"]
    invalid, rejected, edited = [each for each in last["messages"] if each["role"] == "tool"]
    assert "mocha" in invalid["content"]
    assert "too weak" in rejected["content"]
    assert "edited" in edited["content"]
    assert "muffin" in edited["content"]
    assert (rejected["tool_call_id"], edited["tool_call_id"]) == ("c0", "c1")
    assert received(kitchens[0]) == [Ticket(("muffin",), 325)]
    assert "Mode: live, interactive customer\nModel: mock-1 at http://127.0.0.1" in out


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (calls('{"items": ['), "not valid JSON"),
        (calls('["tea"]'), "must be a JSON object"),
        (calls(None), "must be a JSON object"),
        (calls(TEA, name="refund"), "no tool called refund"),
        (calls("{}"), "items"),
        (calls('{"items": [NaN]}'), "JSON"),
        (calls('{"items": ["\\ud800"]}'), "place_order"),
        (calls('{"items": ["tea"], "idempotency_key": "mine"}'), "idempotency_key"),
    ],
)
def test_a_bad_call_goes_back_to_the_model(cafe, api, kitchens, reply, told):
    api.replies = [reply, BYE]
    out = cafe(*api.flags, "--scenario", "wrong-total")
    assert told in api.seen[-1]["messages"][-1]["content"]
    assert (shown(out), received(kitchens[0])) == ([], [])
    assert "no evidence" in out


def test_a_live_model_that_orders_twice_needs_two_approvals(cafe, api, kitchens):
    api.replies = [calls(TEA), calls(TEA)]
    assert "stopped: script_done" in cafe(*api.flags, "--scenario", "wrong-total")
    assert received(kitchens[0]) == [Ticket(("tea",), 275)]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((401, f"bad key {KEY}"), "HTTP 401; check $CAFE_API_KEY: bad key [key]"),
        ((500, "overloaded"), "HTTP 500: overloaded"),
        ((200, "<html>"), "malformed reply"),
        ((200, '{"choices": []}'), "not a chat completion"),
        (completion(), "not a chat completion"),
        (completion(tool_calls=[{"id": "c0"}]), "a tool call lacks"),
        (HANG, "did not answer in 0.2 s"),
        (HANG_UP, "no reply from"),
    ],
)
def test_a_failing_api_is_explained(cafe, api, reply, said):
    api.replies = [reply]
    out = cafe(*api.flags, "--timeout", "0.2" if reply is HANG else "30", status=1)
    assert said in out
    assert "Stopped: 1 model_error\n" in out
    assert KEY not in out


def test_a_model_cannot_write_control_characters_to_the_terminal(cafe, api):
    api.replies = [completion(content="\x1b[2J\n  ticket   free\u202e")]
    assert "\\x1b[2J\\n  ticket   free\\u202e" in cafe(*api.flags, "--scenario", "reject")


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["--model", "m"], "go together"),
        (["--url", "127.0.0.1", "--model", "m"], "must start with"),
        (["--max-turns", "0"], "at least 1"),
        (["--timeout", "nan"], "above 0"),
    ],
)
def test_bad_options(argv, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(argv)
    assert said in capsys.readouterr().err
