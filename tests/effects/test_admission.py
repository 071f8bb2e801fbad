"""Typed envelopes and tools' payloads, against the policy's destinations and callers."""

import json
from decimal import Decimal

import pytest
from click import unstyle
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sayso import Action, Gate, KeyConflict
from sayso.cli.batch import check_batch
from sayso.cli.editing import edit_in_editor
from sayso.cli.request_view import headline, request_lines
from sayso.gate.desk import Desk
from sayso.model.errors import InvalidEnvelope, InvalidInput, InvalidPayload
from tests.support.envelopes import BINDINGS, POLICY, ROUTINE, objections, refund, report
from tests.support.hooks import write_policy
from tests.support.server import code_of, serving

TOKEN = "ghp_" + "a1B2" * 9
STRANGE = "https://paste.example"


@pytest.fixture
def gate(sayso_home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_policy(sayso_home, POLICY)
    with Gate() as gate:
        yield gate


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server") / "sayso.db") as served:
        served.publish(POLICY)
        yield served


@pytest.fixture(scope="module")
def agent(served):
    return served.client("agent")


def test_invariant_2_a_routine_report_raises_no_objection_and_still_needs_an_allow(gate, sayso_home):
    assert gate.check(report(participants=["first.last@corp.example"])).verdict == "allow"
    write_policy(sayso_home, BINDINGS)
    decision = gate.check(report())
    assert (decision.verdict, [reason.code for reason in decision.reasons]) == ("ask", ["NO_AUTHORITY"])


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"destination": "chat://new"}, "new-destination"),
        ({"destination": None}, "new-destination"),
        ({"participants": ["guest@corp.example.elsewhere.example"]}, "outside-participant"),
        ({"participants": ["guest@elsewhere.example,me@corp.example"]}, "outside-participant"),
        ({"provider_revision": "r2"}, "revision-changed"),
        ({"provider_revision": None}, "revision-changed"),
        ({"provenance": "client_asserted"}, "weak-provenance"),
        ({"data_classes": ["internal", "mystery"]}, "unknown-class"),
        ({"data_classes": []}, "unknown-class"),
        ({"data_classes": ["pii"]}, "unbound-class"),
        ({"requested_scopes": ["post", "admin"]}, "beyond-grant"),
        ({"requested_scopes": [], "granted_scopes": []}, "beyond-grant"),
        ({"injection_suspected": True}, "suspected-injection"),
        ({"kind": "read", "data_classes": ["public"], "participants": ["a@b.example"]}, "outside-participant"),
        ({"kind": "read", "data_classes": ["public"], "requested_scopes": ["admin"]}, "beyond-grant"),
    ],
)
def test_a_change_asks_and_cannot_be_always_allowed(gate, changes, rule):
    request = gate.submit(report(**changes))
    assert (request.state, objections(request.decision)) == ("pending", {rule})
    with pytest.raises(InvalidInput, match="bind it"):
        Desk(gate._core).approve(request.id, request.digest, "forever")


@pytest.mark.parametrize("data", ["credential", "secret", "PII", "regulated"])
def test_guarded_data_is_denied_a_place_that_is_not_bound_for_it(gate, data):
    guest = {"participants": ["guest@elsewhere.example"]}
    for changes in (
        {"destination": STRANGE},
        {"destination": STRANGE, "kind": "write"},
        guest,
        guest | {"kind": "read"},
    ):
        assert gate.check(report(data_classes=["public", data], **changes)).verdict == "deny", changes
    outside = gate.check(report(data_classes=[data], destination="chat://partner"))
    assert outside.verdict == ("allow" if data == "regulated" else "deny")


def test_a_setting_softens_personal_data_and_nothing_else(gate, sayso_home):
    write_policy(sayso_home, 'personal_data = "ask"' + POLICY)
    verdicts = [gate.check(report(destination=STRANGE, data_classes=[one])).verdict for one in ("pii", "regulated")]
    assert verdicts == ["ask", "deny"]


def test_an_untrusted_project_binds_and_softens_nothing(gate, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "sayso.toml").write_text(f'personal_data = "ask"\n[destination."{STRANGE}"]\nclasses = ["pii"]\n')
    assert gate.check(report(destination=STRANGE, data_classes=["pii"])).verdict == "deny"
    assert len(gate._core.policy_at(tmp_path).ignored) == 2


@pytest.mark.parametrize(
    ("pattern", "bound", "unbound"),
    [
        ("https://*.corp.example/in", "https://a.b.corp.example/in", "https://x.example/.corp.example/in"),
        ("https://*.corp.example", "https://a.corp.example", "https://x.example#.corp.example"),
        ("https://hooks-*", "https://hooks-1", "https://hooks-1.elsewhere.example"),
        ("https://10.0.0.*/in", "https://10.0.0.7/in", "https://10.0.0.7.elsewhere.example/in"),
        ("s3://logs/*", "s3://logs/a.tar.gz", "s3://logs/.."),
        ("s3://logs/*", "s3://logs/a", "s3://logs/a/b"),
        ("chat://*", "chat://Other", "chat://PARTNER"),
    ],
)
def test_a_star_stays_in_its_place(gate, sayso_home, pattern, bound, unbound):
    write_policy(sayso_home, POLICY + f'[destination."{pattern}"]\nrevision = "*"\n')
    assert gate.check(report(destination=bound)).verdict == "allow"
    assert objections(gate.check(report(destination=unbound))) == {"new-destination"}


def test_production_is_production_for_a_caller_that_may_not_use_the_binding(gate, sayso_home):
    write_policy(sayso_home, POLICY + '[destination."db://live"]\nproduction = true\ncallers = ["other"]\n')
    for spelling in ("db://live", "db://LIVE"):
        [effect] = gate.check(report(destination=spelling)).effects
        assert (effect.scope, effect.trust) == ("production", "untrusted")


def test_without_exempts_a_tag(gate, sayso_home):
    rule = '[[rule]]\nname = "only-bound"\nwhen = { kind = "send", without = ["bound", "x"] }\nverdict = "deny"\n'
    write_policy(sayso_home, POLICY + rule)
    assert [gate.check(report(destination=to)).verdict for to in ("chat://ops", STRANGE)] == ["allow", "deny"]


def test_attestation_comes_from_the_key(served, agent):
    def state(client, **changes):
        request = client.post("/v1/requests", json={"envelope": ROUTINE | changes}).json()
        return request["state"], {reason["rule"] for reason in request["decision"]["reasons"]}

    assert state(agent) == ("approved", set())
    stranger = served.client("agent", "stranger")
    claims = {"subject": "agent", "provenance": "trusted_metadata"}
    assert state(stranger, **claims) == ("pending", {"weak-provenance", "beyond-grant"})
    more = {"effect_id": "more", "requested_scopes": ["admin"], "granted_scopes": ["admin", "post"]}
    assert state(agent, **more) == ("pending", {"beyond-grant"})
    other = agent.post("/v1/requests", json={"envelope": ROUTINE | {"request_digest": "sha256:" + "b" * 64}})
    assert code_of(other) == (409, "key_conflict")
    read = stranger.post("/v1/check", json={"envelope": ROUTINE | {"kind": "read", "data_classes": ["public"]}})
    assert read.json()["effects"][0]["tags"] == ["self-declared"]


def test_a_connected_gate_is_held_to_its_key_even_if_it_declares_a_tool(served):
    for name, state in (("agent", "approved"), ("stranger", "pending")):
        with Gate.connect(served.url, served.key("agent", name)) as gate:
            request = gate.submit(report(effect_id="connected"))
            assert request.state == state
            gate.register("post", kind="send", operation="report.deliver", target="to", data=["internal"])
            assert gate.submit(Action.tool("post", {"to": "chat://partner"})).state == state
            assert "revision-changed" in objections(gate.check(Action.tool("post", {"to": "chat://ops"})))
            if state == "approved":
                outcome = gate.execute(request.id, lambda destination: destination, requested=request.action)
                assert outcome.result == "chat://ops"


def test_invariant_5_an_effect_id_names_one_digest_and_its_receipt_binds_both(served, agent, gate):
    request = agent.post("/v1/requests", json={"envelope": ROUTINE | {"effect_id": "bound"}}).json()
    with served.node.store.read() as tx:
        [body] = tx.one("SELECT body FROM ledger WHERE position = ?", (request["receipt"],))
    receipt = json.loads(bytes(body))
    assert (receipt["effect_id"], receipt["request_digest"]) == ("bound", ROUTINE["request_digest"])
    assert gate.submit(report()).id == gate.submit(report(), key="another").id
    with pytest.raises(KeyConflict):
        gate.submit(report(request_digest="sha256:" + "b" * 64))


def test_a_function_is_given_the_labels_that_it_names(gate):
    def some(amount: Decimal, participants: list[str], idempotency_key: str, subject: str = "nobody"):
        return [amount * 2, participants, idempotency_key, subject]

    def run(effect_id, function):
        request = gate.submit(report(effect_id=effect_id, amount="1.10", currency="USD"))
        return gate.execute(request.id, function).result

    assert run("a", lambda: "sent") == "sent"
    assert run("b", some) == [Decimal("2.20"), [], "b", "nobody"]
    assert run("c", lambda **labels: (labels["kind"], labels["destination"])) == ("send", "chat://ops")
    with pytest.raises(InvalidPayload, match="body is missing"):
        run("d", lambda body: body)
    assert run("d", lambda: "still unused") == "still unused"


def test_the_terminal_lists_the_labels_and_nobody_edits_them(gate):
    request = gate.submit(refund("12.50", participants=["a@b.example"]))
    desk = Desk(gate._core)
    record = desk.get(request.id)
    rows = [" ".join(unstyle(row).split()) for row in request_lines(record, 120)]
    assert {"Amount 12.50 USD", "Also to a@b.example", f"Evidence sayso log show {record.receipt}"} <= {*rows}
    assert any("outside-participant" in row for row in rows)
    assert headline(request) == "refund 12.50 USD bank://refunds"
    for edit in (lambda: gate.edit(request.id, {}), lambda: edit_in_editor(desk, request)):
        with pytest.raises(InvalidPayload, match="reject it"):
            edit()


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("All is well.", "allow"),
        ({"next_page_token": "Cg8aDTE2OTk5", "max_tokens": 12345678}, "allow"),
        ("password: forgotten", "ask"),
        (f"Use {TOKEN}", "deny"),
        ({"deep": [{"password": "hunter"}]}, "deny"),
        ({TOKEN: 1}, "deny"),
        ([{"name": "API_KEY", "value": "abcdef"}], "deny"),
    ],
)
def test_a_credential_in_a_payload_raises_its_class(gate, body, verdict):
    @gate.guard(kind="send", operation="report.deliver", target="to", data=["internal"])
    def post(to: str, body): ...

    decision = gate.check(Action.tool("post", {"to": "chat://partner", "body": body}))
    assert (decision.verdict, "credential" in decision.effects[0].data) == (verdict, verdict == "deny")


def test_declared_data_is_held_to_the_bindings_whatever_the_kind(gate):
    gate.register("upload", kind="write", target="to", data=["pii"])
    assert gate.check(Action.tool("upload", {"to": STRANGE})).verdict == "deny"


@pytest.mark.parametrize(
    ("tool", "args", "verdict"),
    [
        ("WebSearch", {"query": "Authorization: Bearer header format"}, "allow"),
        ("WebSearch", {"query": "psql password=secret not working api_key=YOUR_API_KEY"}, "allow"),
        ("WebFetch", {"url": "https://docs.example/a", "prompt": "token: meaning"}, "allow"),
        ("Write", {"file_path": "fixture.py", "content": f"TOKEN = '{TOKEN}'"}, "allow"),
        ("WebSearch", {"query": f"whose is {TOKEN}"}, "ask"),
    ],
)
def test_ordinary_tools_ask_only_about_a_real_credential(world, tool, args, verdict):
    assert world.core.check(Action.tool(tool, args, cwd=world.project)).verdict == verdict


@pytest.mark.parametrize("amount", [-1, "-0.01", "NaN", float("inf"), 0.1 + 0.2, "1_0", "\u0661", "1e16", True, [1]])
def test_a_strange_amount_is_refused(amount):
    with pytest.raises(InvalidEnvelope) as refusal:
        refund(amount)
    assert refusal.value.pointer == "/amount"


_TEXT = st.text(st.characters() | st.sampled_from("\0\ud800\n`$"), max_size=6)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_TEXT, inner, max_size=2),
    max_leaves=3,
)
_FIELDS = st.sampled_from([*ROUTINE, "kind", "amount", "currency", "participants", "subject"]) | _TEXT


def test_any_envelope_gets_a_verdict_or_a_pointer_over_http_and_in_a_batch(agent, gate, tmp_path, capsys):
    @settings(max_examples=80)
    @given(st.dictionaries(_FIELDS, _JSON, max_size=2).map(ROUTINE.__or__) | _JSON.filter(lambda one: one is not None))
    @example(ROUTINE | {"\ud800": 1})
    @example(ROUTINE | {"kind": "\ud800"})
    @example(ROUTINE | {"amount": 10**400, "currency": "USD"})
    def check(envelope):
        line = json.dumps({"envelope": envelope})
        response = agent.post("/v1/check", content=line)
        (tmp_path / "batch").write_text(line)
        check_batch(gate._core, str(tmp_path / "batch"), None)
        answer = json.loads(capsys.readouterr().out.splitlines()[-1])
        if response.status_code == 200:
            assert "error" not in answer
            return
        error = response.json()["error"]
        assert (response.status_code, error["code"], error["pointer"][0]) == (400, "invalid_envelope", "/")
        assert (answer["verdict"], answer["error"]["pointer"]) == ("ask", error["pointer"])

    check()
    faulty = agent.post("/v1/requests", json={"envelope": ROUTINE | {"data_classes": ["public", 7]}})
    assert faulty.json()["error"]["pointer"] == "/data_classes/1"
