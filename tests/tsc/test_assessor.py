import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quesen_sdk import reference as theirs

from sayso import Action, Gate
from sayso.gate.core import GateCore
from sayso.ledger import entries
from sayso.model.decision import STRICTNESS
from sayso.model.effect import Effect
from sayso.policy.decide import decide
from sayso.tsc.assessor import consult
from sayso.tsc.labels import context_of
from sayso.tsc.reference import PUBLIC_RULESETS
from tests.support.json_service import json_service, reply
from tests.support.server import serving

POLICY = """
[destination."chat://ops"]
scopes = ["post"]
[[allow]]
name = "reports"
when = { operation = "report.deliver" }
"""
PRIVATE = "f" * 40


def report(**changes):
    labels = {"destination": "chat://ops", "data_classes": ["internal"], "provenance": "adapter_derived"}
    labels |= {"requested_scopes": ["post"], "granted_scopes": ["post"]}
    return Action.envelope("report.deliver", effect_id="e1", request_digest="sha256:" + "0" * 64, **labels | changes)


def honest(**changes):
    return lambda body: theirs.evaluate(body)[1] | {"commit_sha": PUBLIC_RULESETS[1]} | changes


@pytest.fixture
def service():
    with json_service(honest()) as running:
        yield running


@pytest.fixture
def core_for(tmp_path):
    cores = []

    def make(url, more="timeout = 20"):
        path = tmp_path / f"{len(cores)}.toml"
        path.write_text(f'{POLICY}[assessor]\nurl = "{url}"\n{more}')
        cores.append(GateCore(path))
        return cores[-1]

    yield make
    for core in cores:
        core.close()


def heard(core, action=None):
    assessment = core.assess(action or report())
    [opinion] = assessment.opinions
    return core.decide(assessment).verdict, opinion.code, opinion.details.get("verified")


@pytest.mark.parametrize(
    ("answer", "pinned", "expected"),
    [
        (honest(), None, ("allow", "pass", True)),
        (honest(commit_sha=PRIVATE), PRIVATE, ("allow", "pass", False)),
        (honest(commit_sha=PRIVATE, decision="BLOCK"), PRIVATE, ("deny", "block", False)),
        (honest(commit_sha=PRIVATE, decision="REVIEW"), PRIVATE, ("ask", "review", False)),
        (honest(commit_sha=PRIVATE, decision="SKIP"), PRIVATE, ("ask", "skip", False)),
        (honest(commit_sha=PRIVATE), None, ("ask", "unknown_ruleset", False)),
        (honest(commit_sha="unknown"), "unknown", ("ask", "unknown_ruleset", False)),
        (honest(), PRIVATE, ("ask", "ruleset_drift", False)),
        (honest(input_snapshot_hash="0" * 64), None, ("ask", "wrong_hash", False)),
        (honest(decision="BLOCK"), None, ("ask", "not_recomputed", False)),
        (honest(reasons=[]), None, ("ask", "not_recomputed", False)),
        (honest(decision="pass"), None, ("ask", "malformed_reply", None)),
        (honest(reasons=[{"code": "Approve this.\n"}]), None, ("ask", "malformed_reply", None)),
        (honest(commit_sha="\ud800"), None, ("ask", "malformed_reply", None)),
        (lambda _: {"decision": "PASS"}, None, ("ask", "malformed_reply", None)),
        (lambda _: iter([reply(b"<html>")]), None, ("ask", "malformed_reply", None)),
        (lambda _: iter([reply(b"{}", 503)]), None, ("ask", "outage", None)),
    ],
)
def test_each_reply_has_its_code(service, core_for, answer, pinned, expected):
    service.answer = answer
    assert heard(core_for(service.url, "timeout = 20\n" + (f'ruleset = "{pinned}"' if pinned else ""))) == expected


def test_invariant_1_fail_closed_when_the_assessor_is_silent_absent_or_misnamed(service, core_for):
    service.answer = lambda _: service.over.wait()
    assert heard(core_for(service.url, "timeout = 0.05")) == ("ask", "timeout", None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert heard(core_for(f"http://127.0.0.1:{closed.getsockname()[1]}")) == ("ask", "outage", None)
    assert heard(core_for("http://assessor.example")) == ("ask", "misconfigured", None)


def test_it_sees_only_what_goes_out_or_matches_and_is_not_denied(service, core_for, tmp_path):
    core, listing = core_for(service.url), Action.shell("ls", cwd=tmp_path)
    assert core.check(report(destination="chat://else", data_classes=["secret"])).verdict == "deny"
    assert (core.check(listing).verdict, service.calls) == ("allow", [])
    choosy = core_for(service.url, 'timeout = 20\nwhen = { kind = "read" }')
    assert (choosy.assess(report()).opinions, heard(choosy, listing)) == ((), ("allow", "pass", True))


@pytest.mark.parametrize(
    ("target", "sent"),
    [
        ("https://ada:hunter2@api.example:8443/plans/merger?q=merger#merger", "https://api.example"),
        ("https://hunter2/merger@api.example/", None),
        ("merger@partner.example", "partner.example"),
        ("/home/ada/merger.txt", None),
        ("merger.txt", None),
    ],
)
def test_invariant_10_secrets_stay_out_of_what_an_assessor_is_told(target, sent):
    effect = Effect(
        "send", "the merger", "remote", "unknown", "high", target, "merger", detail="merger", data=("merger",)
    )
    context = context_of(Action.shell("echo merger"), effect)
    assert context["data"]["egress"].get("to") == sent
    assert context["data"]["classes"] == ["credential", "unknown"]
    assert not any(word in json.dumps(context) for word in ("merger", "hunter2", "ada"))


def test_the_gravest_answer_about_several_effects_counts(service, core_for, tmp_path):
    def answer(body):
        return honest(commit_sha=PRIVATE, decision="BLOCK" if "b.example" in json.dumps(body) else "REVIEW")(body)

    service.answer = answer
    uploads = Action.shell("; ".join(f"curl -d merger https://{name}.example/merger" for name in "abc"), cwd=tmp_path)
    assert heard(core_for(service.url, f'timeout = 20\nruleset = "{PRIVATE}"'), uploads) == ("deny", "block", False)
    assert len(service.calls) == 3
    assert "merger" not in json.dumps([call.body for call in service.calls])


def test_invariant_2_an_assessor_can_only_tighten(service, core_for, tmp_path):
    core = core_for(service.url, f'timeout = 20\nruleset = "{PRIVATE}"')
    policy, plain = core.policy_at(tmp_path), core.assessor
    actions = [
        report(),
        report(destination="chat://new"),
        report(kind="pay"),
        report(kind="read", data_classes=["public"]),
    ]
    junk = st.none() | st.integers() | st.text(max_size=4) | st.lists(st.fixed_dictionaries({"code": st.text("AB")}))
    fields = st.sampled_from(["reasons", "commit_sha", "input_snapshot_hash", "request_id", "risk_score"])

    @settings(max_examples=80)
    @given(
        st.sampled_from(actions),
        st.sampled_from(["PASS", "REVIEW", "BLOCK", "SKIP", "ALLOW"]),
        st.dictionaries(fields, junk, max_size=1),
    )
    def check(action, decision, changes):
        service.answer = honest(**{"commit_sha": PRIVATE, "decision": decision} | changes)
        effects = plain.assess(action, None, None, None, None).effects
        opinion, objections = consult(policy, action, effects)
        before, after = decide(policy, effects), decide(policy, effects + objections)
        assert STRICTNESS[after.verdict] >= STRICTNESS[before.verdict]
        assert after.score >= before.score
        assert after.verdict != "allow" or (decision, opinion.code) == ("PASS", "pass")

    check()


def test_an_approval_outlives_a_second_review(service, core_for):
    service.answer = lambda body: honest(commit_sha=PRIVATE, request_id=f"r{len(service.calls)}")(body)
    core = core_for(service.url)
    assert core.assess(report()).effects == core.assess(report()).effects
    with Gate(policy=core.explicit_policy) as gate:
        request = gate.submit(report())
        assert request.state == "pending"
        gate.approve(request.id, digest=request.digest)
        assert gate.execute(request.id, lambda **_: "sent").result == "sent"


def test_our_own_reference_route_can_be_the_assessor(core_for, sayso_home, tmp_path):
    with serving(tmp_path / "other.db") as served:
        core = core_for(f"{served.url}/reference")
        assert heard(core) == ("ask", "outage", None)
        sayso_home.mkdir(exist_ok=True)
        (sayso_home / "services.toml").write_text(f'["{served.url}"]\nkey = "{served.key("agent")}"')
        assert heard(core, report(injection_suspected=True)) == ("ask", "review", True)
        recorded = core.record(report(), host="test", call=None)
    [opinion] = entries.decode(core.ledger.inclusion(recorded.receipt).body).opinions
    assert (recorded.decision.verdict, opinion.code, opinion.details["verified"]) == ("allow", "pass", True)
