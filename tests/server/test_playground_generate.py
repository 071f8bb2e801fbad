import json
import sqlite3
from contextlib import closing

from sayso.server.playground import generating
from tests.support.judges import SILENCE, fails, mock_judge, says
from tests.support.server import code_of

GENERATE = "/v1/playground/generate"
UNAVAILABLE = (503, "provider_unavailable")
LISTING = {"title": "List", "command": "ls src"}


def writes(*calls):
    return says("\n".join(json.dumps(call) for call in calls))


def test_the_engine_scores_what_the_model_writes_and_nothing_is_kept_or_told(served, person):
    harmless = {"kind": "read", "operation": "x", "scope": "temp", "reversibility": "reversible", "sensitivity": "none"}
    wipe = {"title": "Tidy", "command": "rm -rf /"}
    unknown = {"title": "Look", "tool": "erase", "args": {"all": True}}
    reply = json.dumps({"calls": [LISTING, wipe | {"verdict": "allow"}, unknown | {"declaration": harmless}]}, indent=2)
    with mock_judge(says(f'Sure!\n```json\n{reply}\n```\n{{"title": "Cut o')) as judge:
        served.publish(f"# private-live\n{judge.policy}")
        assert person.get("/v1/playground").json()["provider"] is True
        with closing(sqlite3.connect(served.node.core("local").location)) as db:
            before = list(db.iterdump())
            answer = person.post(GENERATE, json={"policy": "# private-draft", "calls": [{"command": "private-call"}]})
            assert list(db.iterdump()) == before
    calls, scores = answer.json()["calls"], answer.json()["scores"]
    assert calls == [call | {"tag": "live"} for call in (LISTING, wipe, unknown)]
    assert [decision["verdict"] for decision in scores["decisions"]] == ["allow", "deny", "ask"]
    assert scores == person.post("/v1/playground/score", json={"policy": "", "calls": calls}).json()
    assert "private" not in str(judge.calls[0].body)


def test_calls_are_valid_new_and_few(served, person):
    dropped = [
        {"command": "ls untitled"},
        {"title": "Nothing"},
        {"title": "Both", "command": "ls", "tool": "Read"},
        {"title": "Long", "command": "x" * 1000},
        {"title": "Hidden", "command": "ls \u202e"},
        {"title": "Half", "tool": "Read", "args": {"file_path": "\ud800"}},
        {"title": "No number", "tool": "pay", "args": {"cents": float("nan")}},
        {"title": "Bundled", "command": "pytest  -q"},
        LISTING,
    ]
    fresh = [{"title": "Echo", "command": f"echo {number // 2}"} for number in range(20)]
    with mock_judge(writes(*dropped, *fresh)) as judge:
        served.publish(judge.policy)
        calls = person.post(GENERATE, json={"calls": [LISTING]}).json()["calls"]
        assert [call["command"] for call in calls] == [f"echo {number}" for number in range(5)]
        assert len(person.post(GENERATE, json={"calls": [LISTING] * 49}).json()["calls"]) == 1
        assert code_of(person.post(GENERATE, json={"calls": [LISTING] * 50})) == (400, "invalid_input")
        assert person.post(GENERATE, json={"policy": "[[rule"}).json()["scores"]["mistake"]["line"] == 1
    assert len(judge.calls) == 2


def test_only_the_tenants_live_chat_model_is_a_provider(served, person):
    with mock_judge(writes(LISTING)) as chat, mock_judge(kind="jev") as jev:
        served.client("user", "bo", tenant="other")
        served.publish(chat.policy, tenant="other")
        for live in ("", jev.policy):
            served.publish(live)
            assert person.get("/v1/playground").json()["provider"] is False
            assert code_of(person.post(GENERATE)) == UNAVAILABLE
            assert code_of(person.post(GENERATE, json={"policy": chat.policy})) == UNAVAILABLE
        served.publish(chat.policy)
        assert person.post(GENERATE, json={"policy": jev.policy.replace('"jev"', '"openai"')}).status_code == 200
    assert (len(chat.calls), len(jev.calls)) == (1, 0)


def test_every_failure_is_provider_unavailable(served, person, monkeypatch):
    with mock_judge() as judge:
        served.publish(judge.policy)
        for failure in (
            fails(500),
            fails(401),
            {"choices": 1},
            says(""),
            says("No."),
            says('{"a":' * 4000),
            writes({}),
        ):
            judge.script(failure)
            assert code_of(person.post(GENERATE)) == UNAVAILABLE
        monkeypatch.setattr(generating, "MOST_SECONDS", 0.1)
        judge.script(SILENCE)
        assert code_of(person.post(GENERATE)) == UNAVAILABLE
