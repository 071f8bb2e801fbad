"""What docs/library.md promises of requests, whether the gate is local or connected."""

import asyncio
import pickle
import threading

import pytest

from sayso import Action, Decision, Denied, Drift, InvalidPayload, KeyConflict, NotApproved, Request, SaysoError, Stale
from tests.support.gates import POLICY, approve, reaches

FIVE = {"order": "A1", "boxes": 5}


def test_a_request_is_held_approved_and_run(gate, person, ship, shipped, nine):
    request = gate.submit(nine)
    assert (type(request), request.state, request.key, request.action.args) == (Request, "pending", None, nine.args)
    assert person.queue() == gate.queue() == [request]
    with pytest.raises(NotApproved) as refusal:
        gate.execute(request.id, ship)
    assert pickle.loads(pickle.dumps(refusal.value)).request == request
    assert approve(person, request).state == "approved"
    outcome = gate.execute(request.id, ship)
    assert (outcome.result, outcome.notice, outcome.request.state) == ("shipped 9", None, "succeeded")
    assert (shipped, person.queue()) == ([("A1", 9)], [])


def test_check_uses_the_declared_effect_and_makes_no_request(gate, ship, nine):
    decision = gate.check(nine)
    assert (type(decision), decision.verdict, decision.effects[0].kind) == (Decision, "ask", "send")
    assert gate.check(Action.tool("ship", {"order": "gift"})).verdict == "deny"
    assert gate.queue() == []


def test_invariant_3_deny_is_final(gate, person, ship, shipped):
    request = gate.submit(Action.tool("ship", {"order": "gift"}))
    assert request.state == "denied"
    with pytest.raises(Denied, match="Gifts are not for agents"):
        approve(person, request)
    with pytest.raises(Denied):
        gate.execute(request.id, ship)
    assert shipped == []


def test_invariant_6_reject_has_no_side_effects(gate, person, ship, shipped, approved):
    assert person.reject(approved.id, "not today").reason == "not today"
    with pytest.raises(NotApproved, match="not today"):
        gate.execute(approved.id, ship)
    assert shipped == []


def test_a_request_can_be_cancelled_only_before_it_starts(gate, ship, nine, approved):
    assert gate.cancel(gate.submit(nine).id).state == "cancelled"
    gate.execute(approved.id, ship)
    with pytest.raises(Stale) as refusal:
        gate.cancel(approved.id)
    assert refusal.value.request.state == "succeeded"


def test_a_request_that_nobody_answers_expires(site, person, nine):
    gate = site.agent(expires_in=0.2)
    assert gate.submit(nine, expires_in=None).expires is None
    request = gate.submit(nine)
    assert gate.wait(request.id).state == "expired"
    with pytest.raises(NotApproved, match="expired"):
        approve(person, request)


@pytest.mark.parametrize("key", ["ship-A1", "naïve\nkey \udc80" * 200], ids=["plain", "odd"])
def test_a_key_names_one_payload_from_any_directory(gate, ship, nine, key, monkeypatch):
    request = gate.submit(nine, key=key)
    assert request.key == key
    monkeypatch.chdir("/")
    assert gate.submit(nine, key=key) == request
    with pytest.raises(KeyConflict) as conflict:
        gate.submit(Action.tool("ship", FIVE), key=key)
    assert conflict.value.request == request
    assert gate.submit(nine).id != gate.submit(nine).id


@pytest.mark.parametrize("key", [None, "ship-A1"])
def test_a_tool_is_given_the_key_or_else_the_id(gate, person, key):
    request = approve(person, gate.submit(Action.tool("echo"), key=key))
    assert gate.execute(request.id, lambda idempotency_key: idempotency_key).result == (key or request.id)


@pytest.mark.parametrize("args", [{"order": 1}, {}, {"order": "A1", "boxes": float("nan")}, {"order": object()}])
def test_a_payload_that_does_not_fit_reaches_nobody(gate, person, ship, nine, args):
    with pytest.raises(InvalidPayload):
        gate.submit(Action.tool("ship", args))
    assert person.queue() == []
    with pytest.raises(InvalidPayload):
        person.edit(gate.submit(nine).id, args)


@pytest.mark.parametrize("request_id", ["nothing", "", "../keys", "a?wait=1", None])
def test_an_unknown_request(gate, request_id):
    with pytest.raises(SaysoError) as error:
        gate.get(request_id)
    assert error.value.code == "unknown_request"


def test_an_edit_voids_the_approval_and_the_digest(gate, person, ship, approved):
    edited = person.edit(approved.id, FIVE)
    assert (edited.state, edited.action.args, edited.original) == ("pending", FIVE, approved.action)
    with pytest.raises(Stale):
        approve(person, approved)
    assert person.edit(approved.id, {"order": "gift"}).state == "denied"


def test_invariant_4_the_approved_payload_is_the_only_payload(gate, person, ship, shipped, nine):
    request = approve(person, person.edit(gate.submit(nine).id, FIVE))
    with pytest.raises(Drift, match="boxes is 5, not 9") as drift:
        gate.execute(request.id, ship, requested=nine)
    assert (drift.value.fields, drift.value.request.state, shipped) == (("boxes",), "approved", [])
    for _ in range(2):
        outcome = gate.execute(request.id, ship, requested=nine, on_drift="degrade")
        assert (outcome.result, shipped) == ("shipped 5", [("A1", 5)])
        assert "boxes is 5, not 9" in outcome.notice


def test_a_deny_rule_added_after_the_approval_stops_the_run(site, gate, ship, shipped, approved):
    site.publish(POLICY.replace('"gift"', '"A1"'))
    with pytest.raises(Denied):
        gate.execute(approved.id, ship)
    assert shipped == []


def test_a_tool_that_declares_a_graver_effect_is_asked_again(gate, ship, shipped, approved):
    gate.register("ship", ship, kind="pay", reversibility="irreversible", target="order")
    with pytest.raises(NotApproved, match="again"):
        gate.execute(approved.id, ship)
    assert shipped == []


@pytest.mark.parametrize("way", ["sync", "async"])
def test_waiting_ends_with_the_answer_or_the_timeout(gate, person, ship, nine, way):
    wait = gate.wait if way == "sync" else lambda *args: asyncio.run(gate.wait_async(*args))
    request = gate.submit(nine)
    assert wait(request.id, 0.05).state == "pending"
    answer = threading.Timer(0.1, approve, (person, request))
    answer.start()
    assert wait(request.id).state == "approved"
    answer.join()


def test_closing_waits_for_a_run_and_the_gate_reopens(gate, approved):
    assert gate.execute(approved.id, lambda order, boxes: gate.close() or boxes).result == 9
    reaches(gate, approved, "succeeded")
