"""From `submit` to one of the three answers."""

import pickle
import re
import threading
import time

import pytest
from click.testing import CliRunner

from sayso import Action, Denied, Gate, InvalidPayload, KeyConflict, NotApproved, SaysoError, Stale
from sayso.cli.main import main
from sayso.consent.records import Terms
from sayso.gate.desk import Desk
from sayso.identity.principals import PROGRAM
from sayso.ledger.log import Ledger
from sayso.model.errors import StoreError

NINE = Action.tool("ship", {"order": "A1", "boxes": 9})
FIVE = {"order": "A1", "boxes": 5}
SCHEMA = {"type": "object", "properties": {"boxes": {"type": "integer", "minimum": 1}}, "required": ["boxes", "cost"]}


@pytest.mark.parametrize(
    ("command", "state"), [("true", "approved"), ("rm notes.md", "pending"), ("rm -rf ~", "denied")]
)
def test_the_verdict_gives_the_first_state(own_world, command, state):
    with Gate() as gate:
        assert gate.submit(own_world.action(command)).state == state


def test_a_pending_request_survives_a_restart(gate):
    request = gate.submit(NINE, key="ship-A1")
    gate.close()
    with Gate() as later:
        assert later.queue() == [request] == [later.submit(NINE, key="ship-A1")]


@pytest.mark.parametrize("boxes", [5, 9.0, "9", True])
def test_a_key_is_for_one_payload(gate, boxes):
    first = gate.submit(NINE, key="k")
    with pytest.raises(KeyConflict) as raised:
        gate.submit(Action.tool("ship", {"order": "A1", "boxes": boxes}), key="k")
    assert pickle.loads(pickle.dumps(raised.value)).request == first


def test_a_tools_key_holds_from_any_directory_and_after_an_edit(gate, monkeypatch, tmp_path):
    request = gate.edit(gate.submit(NINE, key="k").id, FIVE)
    monkeypatch.chdir(tmp_path)
    assert gate.submit(NINE, key="k") == request == gate.submit(Action.tool("ship", FIVE), key="k")


def test_a_commands_key_does_not_hold_in_another_directory(gate, monkeypatch, tmp_path):
    gate.submit(Action.shell("frobnicate"), key="k")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyConflict):
        gate.submit(Action.shell("frobnicate"), key="k")


@pytest.mark.parametrize("args", [{"order": "A1"}, {"order": "A1", "boxes": "9"}, {**FIVE, "rush": 1}, {"order": {1}}])
def test_an_invalid_payload_never_reaches_a_person(gate, ship, args):
    gate.register("ship", ship)
    with pytest.raises(InvalidPayload):
        gate.submit(Action.tool("ship", args))
    assert gate.queue() == []


def test_an_edit_is_validated_even_by_a_process_without_the_tool(gate):
    gate.register("ship", SCHEMA, derive={"cost": lambda args: 3 * args["boxes"]})
    request = gate.submit(NINE)
    with Gate() as reviewer, pytest.raises(InvalidPayload, match=r"\$\.boxes: 0 is less than"):
        reviewer.edit(request.id, {"boxes": 0})
    assert gate.get(request.id) == request


def test_a_float_is_no_integer_even_under_a_schema(gate):
    gate.register("ship", SCHEMA, derive={"cost": lambda args: 1})
    with pytest.raises(InvalidPayload, match="integer"):
        gate.submit(Action.tool("ship", {"boxes": 2.0}))


def test_derived_fields_replace_what_was_claimed(gate):
    gate.register("ship", SCHEMA, derive={"cost": lambda args: 3 * args["boxes"]})
    request = gate.submit(Action.tool("ship", {"boxes": 9, "cost": "free"}))
    assert request.action.args == {"boxes": 9, "cost": 27}
    assert gate.edit(request.id, {"boxes": 5, "cost": 27}).action.args == {"boxes": 5, "cost": 15}


def test_a_derived_field_that_nobody_saw_never_runs(gate):
    gate.register("ship", SCHEMA, derive={"cost": lambda args: 3 * args["boxes"]})
    request = gate.submit(NINE)
    with Gate() as reviewer:
        reviewer.approve(request.id, digest=reviewer.edit(request.id, {"boxes": 5, "cost": 1}).digest)
    with pytest.raises(NotApproved, match="cost") as raised:
        gate.execute(request.id, lambda **_: pytest.fail("ran"))
    gate.approve(request.id, digest=raised.value.request.digest)
    assert gate.execute(request.id, lambda **args: args).result == {"boxes": 5, "cost": 15}


def test_an_edit_makes_the_old_digest_stale_and_voids_an_approval(gate, ship):
    request = gate.submit(NINE)
    gate.approve(request.id, digest=request.digest)
    assert gate.edit(request.id, FIVE).state == "pending"
    with pytest.raises(Stale):
        gate.approve(request.id, digest=request.digest)
    with pytest.raises(NotApproved):
        gate.execute(request.id, ship)
    assert ship.calls == []


def test_an_edit_is_shown_again_even_if_the_policy_allows_it(own_world):
    with Gate() as gate:
        edited = gate.edit(gate.submit(own_world.action("rm notes.md")).id, {"command": "true"})
        assert (edited.state, edited.decision.verdict) == ("pending", "allow")


def test_invariant_3_deny_is_final_for_edits_and_approvals(own_world):
    with Gate() as gate:
        request = gate.edit(gate.submit(own_world.action("rm notes.md")).id, {"command": "rm -rf ~"})
        assert request.state == "denied"
        for attempt in (
            lambda: gate.approve(request.id, digest=request.digest),
            lambda: gate.edit(request.id, {"command": "true"}),
            lambda: gate.execute(request.id, lambda command: pytest.fail("ran")),
        ):
            with pytest.raises(Denied, match="no-wipes"):
                attempt()


def test_a_reviewer_decides_an_edit_under_the_requesters_policy(gate, tmp_path):
    (tmp_path / "p.toml").write_text('[[rule]]\nname = "not-b2"\nwhen = { target = "B2" }\nverdict = "deny"\n')
    with Gate(tmp_path / "p.toml") as program:
        program.register("ship", kind="send", target="order")
        request = program.submit(NINE)
    assert gate.edit(request.id, {"order": "B2"}).state == "denied"


@pytest.mark.parametrize("state", ["rejected", "cancelled", "expired"])
@pytest.mark.parametrize("approved_first", [False, True])
def test_invariant_6_reject_has_no_side_effects(gate, ship, entries, monkeypatch, state, approved_first):
    request = gate.submit(NINE, expires_in=60)
    if approved_first:
        gate.approve(request.id, digest=request.digest)
    if state == "expired":
        later = time.time() + 61
        monkeypatch.setattr(time, "time", lambda: later)
    else:
        gate.reject(request.id, "too many") if state == "rejected" else gate.cancel(request.id)
    with pytest.raises(NotApproved, match={"rejected": "too many"}.get(state, state)) as raised:
        gate.execute(request.id, ship)
    with pytest.raises(NotApproved):
        gate.approve(request.id, digest=request.digest)
    assert (raised.value.request.state, ship.calls, gate.queue()) == (state, [], [])
    assert entries()[-1]["event"] == state
    assert not {"started", "finished"} & {entry.get("event") for entry in entries()}


def test_a_request_may_never_expire():
    with Gate(expires_in=None) as gate:
        assert gate.submit(NINE).expires is None


@pytest.mark.parametrize("by", [PROGRAM, ""])
def test_invariant_7_nobody_approves_their_own_work(gate, by):
    request, docket = gate.submit(NINE), Desk(gate._core).docket
    with pytest.raises(NotApproved):
        docket.approve(request.id, request.digest, by=by)
    with pytest.raises(NotApproved):
        docket.edit(request.id, FIVE, by=by)
    with pytest.raises(SaysoError, match="identity"):
        docket.submit(NINE, Terms("", "test"))
    assert gate.queue() == [request]


@pytest.mark.parametrize("step", ["submit", "approve", "edit", "reject", "execute"])
def test_invariant_9_a_change_of_state_and_its_entry_commit_together(gate, ship, entries, monkeypatch, step):
    request = gate.submit(NINE)
    request = gate.approve(request.id, digest=request.digest) if step == "execute" else request
    steps = {
        "submit": lambda: gate.submit(NINE),
        "approve": lambda: gate.approve(request.id, digest=request.digest),
        "edit": lambda: gate.edit(request.id, FIVE),
        "reject": lambda: gate.reject(request.id),
        "execute": lambda: gate.execute(request.id, ship),
    }
    before, append = (gate.queue(), entries()), Ledger.append

    def full_at_the_step(ledger, tx, entry):
        if type(entry).__name__ == "Step":
            raise StoreError("the disk is full")
        return append(ledger, tx, entry)

    monkeypatch.setattr(Ledger, "append", full_at_the_step)
    with pytest.raises(StoreError):
        steps[step]()
    assert (gate.get(request.id), ship.calls, (gate.queue(), entries())) == (request, [], before)


def test_a_waiting_caller_wakes_at_the_decision(gate):
    request = gate.submit(NINE)
    assert gate.wait(request.id, 0.01).state == "pending"
    threading.Timer(0.05, gate.reject, [request.id]).start()
    assert gate.wait(request.id).state == "rejected"


@pytest.mark.parametrize("request_id", ["absent", "../x", "a\0", "\ud800", None])
def test_an_unknown_id_is_a_clear_error(gate, request_id):
    with pytest.raises(SaysoError, match="no request"):
        gate.get(request_id)


def test_the_log_tells_a_requests_story(gate, ship):
    request = gate.edit(gate.submit(NINE).id, FIVE)
    gate.approve(request.id, digest=request.digest)
    gate.execute(request.id, ship)
    listed = CliRunner().invoke(main, ["log", "--request", request.id]).stdout
    assert re.findall(rf"{request.id} (\w+)", listed) == ["finished", "started", "approved", "edited", "submitted"]
    assert "approved by local:owner" in CliRunner().invoke(main, ["log", "show", "2"]).stdout
    assert request.digest in CliRunner().invoke(main, ["log", "show", "4"]).stdout
    assert CliRunner().invoke(main, ["log", "verify"]).exit_code == 0
