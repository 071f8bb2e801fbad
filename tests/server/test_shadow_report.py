import csv
import io
from datetime import UTC, datetime, timedelta

from sayso.gate import candidate
from sayso.policy.document import NO_AUTHORITY
from tests.support.server import FORCE_PUSH, code_of, pending
from tests.support.shadows import watched


def test_the_report_is_for_the_tenants_own_people(served, agent, person):
    watched(served.node.core("local").ledger, "rm notes", "allow", "asked", "refused")
    found = person.get("/v1/shadow/report").json()
    assert (found["ready"], found["false_passes"]["latest"][0]["summary"]) == (False, "rm notes")
    for query in ({"candidate": True}, {"since": "2999-01-01T00:00:00"}, {"since": "9999-12-31T23:59:59-12:00"}):
        assert person.get("/v1/shadow/report", params=query).json()["status"] == "no_evidence"
    assert served.client("user", "eve", "other").get("/v1/shadow/report").json()["decisions"] == 0
    assert agent.get("/v1/shadow/report").status_code == 403
    assert code_of(person.get("/v1/shadow/report", params={"since": "soon"}))[0] in (400, 422)


def test_a_looser_candidate_shows_the_false_pass_that_the_live_policy_cannot(served, agent, person):
    looser = '[[allow]]\nname = "all"\nwhen = { operation = "git.push.*" }\naccepts = %s'
    rules = [reason["rule"] for reason in agent.post("/v1/check", json=FORCE_PUSH).json()["reasons"]]
    candidate.start(served.node.core("local"), looser % [rule for rule in rules if rule != NO_AUTHORITY], by="ada")
    person.post(f"/v1/requests/{pending(agent)['id']}/reject", json={"reason": "no"}).raise_for_status()
    live, tried = (person.get("/v1/shadow/report", params={"candidate": on}).json() for on in (False, True))
    assert (live["status"], live["enforced"]) == ("no_evidence", 1)
    assert [one["summary"] for one in tried["false_passes"]["latest"]] == [FORCE_PUSH["command"]]


def test_activity_marks_what_was_not_enforced_and_does_not_count_it(served, person):
    ledger, now = served.node.core("local").ledger, datetime.now(UTC)
    watched(ledger, "real", "ask", "asked", "refused", rule="risky", shadow=False)
    watched(ledger, "watched", "deny", "asked", "ran")
    for hours in (0, 5, 100):
        watched(ledger, "late", "ask", rule="unheeded", time=now - timedelta(hours=hours))
    summary = person.get("/v1/activity/summary").json()
    totals = [sum(abs(bucket[verdict]) for bucket in summary["buckets"]) for verdict in ("allow", "ask", "deny")]
    assert (totals, summary["shadow"], summary["rules"]) == ([0, 1, 0], 3, [{"rule": "risky", "asks": 1}])
    *_, shadow, real = person.get("/v1/activity").json()["rows"]
    assert (shadow["shadow"], shadow["observed"], shadow["decider"]["kind"]) == (True, "approved", "nobody")
    assert (real["shadow"], real["observed"]) == (False, "refused")
    assert [one["event"] for one in real["history"]] == ["asked", "refused"]
    *_, shadow, real = csv.DictReader(io.StringIO(person.get("/v1/activity.csv").text))
    assert [(row["enforced"], row["observed"]) for row in (shadow, real)] == [("no", "approved"), ("yes", "refused")]
