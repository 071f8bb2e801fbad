"""Verdicts that nobody enforces, and a policy on trial, through the library and over HTTP."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from sayso import Action, Gate
from sayso.cli.main import main
from sayso.gate import candidate
from sayso.gate.assessor import Assessor
from sayso.gate.core import GateCore
from sayso.ledger.search import Filter
from sayso.model.errors import Conflict, InvalidInput, NotFound
from tests.support import gates, hooks
from tests.support.server import FORCE_PUSH, code_of, serving

ONE_A_DAY = """
[[allow]]
name = "pings"
when = { operation = "tool.ping" }
accepts = ["sends-data"]
limit = { count = 1, per = "day" }
"""
NO_NOTES = '[[rule]]\nname = "no-notes"\nwhen = { target = "*/notes.txt" }\nverdict = "deny"\n'
PING = Action.tool("ping", {})


def entries(kind, store=None):
    core = GateCore(None, store)
    found = [json.loads(body) for _, body in reversed(core.ledger.find(Filter(), 1000))]
    core.close()
    return [entry for entry in found if entry["type"] == kind]


def sayso(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(params=["local", "connected"])
def gate(request, sayso_home):
    if request.param == "local":
        hooks.write_policy(sayso_home, gates.POLICY + ONE_A_DAY)
        with Gate() as gate:
            yield gate
        return
    with serving() as served, Gate.connect(served.url, served.key("agent")) as gate:
        served.publish(gates.POLICY + ONE_A_DAY)
        yield gate


def test_a_shadow_verdict_is_joined_with_one_answer(gate):
    envelope = Action.envelope("report.send", effect_id="r-1", request_digest="sha256:" + "0" * 64)
    seen = gate.shadow(envelope)
    assert seen.decision.verdict == gate.check(envelope).verdict != "allow"
    for event in ("asked", "refused", "refused"):
        gate.observe(seen.receipt, event)
    with pytest.raises(Conflict):
        gate.observe(seen.receipt, "approved")
    with pytest.raises(InvalidInput):
        gate.observe(seen.receipt, "maybe")
    for absent in (-1, 999, 2**70):
        with pytest.raises(NotFound):
            gate.observe(absent, "asked")
    assert [(entry["shadow"], entry["effect_id"]) for entry in entries("receipt")] == [(True, "r-1")]
    assert [(entry["receipt"], entry["event"]) for entry in entries("observed")] == [
        (seen.receipt, "asked"),
        (seen.receipt, "refused"),
    ]
    assert (gate.queue(), entries("step")) == ([], [])


def test_limits_are_simulated_and_the_real_ones_are_left_alone(gate):
    gate.register("ping", kind="send", reversibility="reversible")
    assert [gate.shadow(PING).decision.verdict for _ in range(2)] == ["allow", "ask"]
    assert entries("receipt")[1]["lapsed"] == ["pings"]
    assert [gate.submit(PING).state for _ in range(2)] == ["approved", "pending"]


def test_a_function_in_shadow_always_runs_with_the_callers_own_arguments(gate, caplog):
    @gate.guard(kind="pay", target="what", shadow=True)
    def buy(what: str, extras: list[str]):
        return extras

    @gate.guard(kind="pay", target="what", shadow=True)
    async def buy_later(what: str):
        return what

    extras, unstorable = ["bow"], iter("ab")
    assert buy("gift", extras) is extras
    assert asyncio.run(buy_later("gift")) == "gift"
    assert [(entry["verdict"], entry["shadow"]) for entry in entries("receipt")] == [("deny", True)] * 2
    assert list(buy("gift", unstorable)) == ["a", "b"]
    assert "buy runs with no shadow verdict" in caplog.text


def test_what_a_shadowed_call_would_have_made_eases_nothing(tmp_path):
    (folder := tmp_path / "work").mkdir()
    with Gate() as gate:
        gate.shadow(Action.shell("echo a > draft.txt", cwd=folder, session="s"))
        with gate._core.store.read() as tx:
            assert "created" not in {kind for (kind,) in tx.all("SELECT kind FROM session_facts")}
            assert tx.all("SELECT 1 FROM expected_calls") == []


def test_only_the_asker_or_a_person_reports_on_a_shadow_receipt_and_only_an_admin_starts_a_trial(store_location):
    with serving(store_location) as served:
        agent, other, person = served.client("agent"), served.client("agent", "other"), served.client("user")
        admin, stranger = served.client("superadmin"), served.client("user", tenant="acme")
        assert code_of(person.put("/v1/shadow/candidate", json={"text": ""}))[0] == 403
        assert code_of(admin.put("/v1/shadow/candidate", json={"text": "nonsense"})) == (400, "invalid_policy")
        text = '[[rule]]\nname = "never"\nwhen = { operation = "git.push*" }\nverdict = "deny"\n'
        digest = admin.put("/v1/shadow/candidate", json={"text": text}).json()["digest"]
        answer = agent.post("/v1/shadow", json=FORCE_PUSH | {"id": 7}).json()
        assert (answer["id"], answer["verdict"]) == (7, "ask")
        enforced = agent.post("/v1/requests", json=FORCE_PUSH).json()
        assert enforced["state"] == "pending"

        def observe(client, receipt, **body):
            return client.post(f"/v1/shadow/{receipt}/observed", json={"event": "approved"} | body).status_code

        assert [observe(client, answer["receipt"]) for client in (other, stranger)] == [404, 404]
        assert observe(person, enforced["receipt"]) == 404
        assert observe(person, answer["receipt"], time="2001-01-01T00:00:00Z") == 204
        assert admin.delete("/v1/shadow/candidate").status_code == 204
        agent.post("/v1/shadow", json=FORCE_PUSH)
    first, second, last = entries("receipt", store_location)
    assert first["candidate"] == second["candidate"] == {"verdict": "deny", "score": first["score"], "digest": digest}
    assert "candidate" not in last
    assert [entry["time"] for entry in entries("observed", store_location)] == [first["time"]]


def test_a_candidate_is_recorded_from_start_to_stop_under_its_own_definitions(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (file := tmp_path / "next.toml").write_text('[define]\nsecret_files = ["notes.txt"]\n')
    assert json.loads(sayso("shadow", "status", "--json")) == {"candidate": None}
    digest = json.loads(sayso("shadow", "start", file, "--json"))["candidate"]["digest"]
    sayso("shadow", "start", file)
    assert digest[:19] in sayso("shadow", "status")
    with Gate() as gate:
        assert gate.submit(Action.shell("cat notes.txt", cwd=tmp_path)).state == "approved"
        sayso("shadow", "stop")
        gate.submit(Action.shell("cat notes.txt", cwd=tmp_path))
    during, after = entries("receipt")
    assert (during["candidate"]["verdict"], during["candidate"]["digest"]) == ("ask", digest)
    assert "candidate" not in after
    assert [(entry["event"], entry["details"]["digest"]) for entry in entries("change")] == [
        ("candidate.started", digest),
        ("candidate.stopped", digest),
    ]


def test_a_candidate_heeds_the_projects_file_and_has_limits_of_its_own(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "sayso.toml").write_text(NO_NOTES)
    with Gate() as gate:
        candidate.start(gate._core, ONE_A_DAY, by="ada")
        gate.register("ping", kind="send", reversibility="reversible")
        for action in (PING, PING, Action.shell("touch notes.txt", cwd=tmp_path)):
            gate.submit(action)
    verdicts = [(entry["verdict"], entry["candidate"]["verdict"]) for entry in entries("receipt")]
    assert verdicts == [("ask", "allow"), ("ask", "ask"), ("deny", "deny")]


def test_a_crashing_candidate_changes_nothing_live(tmp_path, monkeypatch):
    monkeypatch.setattr(Assessor, "assess_under", lambda *_: 1 / 0)
    with Gate() as gate:
        candidate.start(gate._core, NO_NOTES, by="ada")
        assert gate.submit(Action.shell("touch notes.txt", cwd=tmp_path)).state == "approved"
    assert "candidate" not in entries("receipt")[0]


def test_run_in_shadow_runs_what_is_denied_and_what_cannot_be_judged(sayso_home, tmp_path):
    hooks.write_policy(sayso_home, NO_NOTES)
    sayso("run", "--shadow", "--cwd", tmp_path, "touch notes.txt; exit 7", status=7)
    (receipt,), (ran,) = entries("receipt"), entries("ran")
    assert (receipt["verdict"], receipt["shadow"], ran["receipt"], ran["succeeded"]) == ("deny", True, 0, False)
    hooks.write_policy(sayso_home, "nonsense")
    assert "was not recorded" in sayso("run", "--shadow", "--cwd", tmp_path, "touch other.txt")
    assert (tmp_path / "notes.txt").exists()
    assert (tmp_path / "other.txt").exists()
    sayso("run", "--shadow", "--key", "k", "true", status=2)
