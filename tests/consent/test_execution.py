"""What was approved runs, exactly so and at most once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from sayso import Action, Denied, Drift, Gate, InvalidPayload, NotApproved, OutcomeUnknown, Stale, ToolFailed
from sayso.consent import permits

NINE = Action.tool("ship", {"order": "A1", "boxes": 9})
FIVE = {"order": "A1", "boxes": 5}
TOKEN = "ghp_" + "a1B2" * 9


def approved(gate, action=NINE, edit=None, key=None):
    request = gate.submit(action, key=key)
    request = gate.edit(request.id, edit) if edit else request
    return gate.approve(request.id, digest=request.digest)


def never(**_):
    pytest.fail("it ran")


def test_after_an_edit_the_original_aborts_and_the_edit_runs(gate, ship):
    request = approved(gate, edit=FIVE)
    with pytest.raises(Drift, match="boxes is 5, not 9") as raised:
        gate.execute(request.id, ship, requested=NINE)
    assert (raised.value.fields, ship.calls) == (("boxes",), [])
    outcome = gate.execute(request.id, ship, requested=Action.tool("ship", FIVE))
    assert (outcome.result, ship.calls) == ("shipped 5", [("A1", 5)])
    assert "edited" in outcome.notice


def test_degrade_runs_only_the_approved_payload_and_records_what_it_refused(gate, ship, entries):
    request = approved(gate)
    more = Action.tool("ship", {"order": "A1", "boxes": 90, "rush": True})
    outcome = gate.execute(request.id, ship, requested=more, on_drift="degrade")
    assert ship.calls == [("A1", 9)]
    assert "boxes is 9, not 90; rush is left out" in outcome.notice
    [refused] = [entry for entry in entries() if entry.get("event") == "refused"]
    assert "boxes, rush" in refused["note"]


def test_invariant_4_the_approved_payload_is_the_only_payload(gate):
    action = Action.tool("ship", {"items": ["tea"]})
    request = approved(gate, action)
    action.args["items"].append("gold")
    request.action.args["items"].append("gold")
    assert gate.execute(request.id, lambda items: items).result == ["tea"]


def test_a_payload_changed_in_the_store_does_not_run(gate):
    request = approved(gate)
    with gate._core.store.write() as tx:
        assert tx.execute("UPDATE payloads SET body = replace(body, '\"boxes\": 9', '\"boxes\": 90')")
    with pytest.raises(NotApproved, match="permit"):
        gate.execute(request.id, never)


def test_invariant_5_at_most_once(gate, ship):
    request = approved(gate)

    def slowly(**args):
        time.sleep(0.05)
        return ship(**args)

    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(lambda _: gate.execute(request.id, slowly).result, range(8)))
    with Gate() as later:
        results.add(later.execute(request.id, ship).result)
    assert (results, ship.calls) == ({"shipped 9"}, [("A1", 9)])
    for too_late in (lambda: gate.reject(request.id), lambda: gate.edit(request.id, FIVE)):
        with pytest.raises(Stale):
            too_late()


@pytest.mark.parametrize("field", ["request", "payload", "scripts", "policy", "holder"])
def test_a_permit_is_good_for_its_binding_once_and_in_time(gate, field):
    binding = permits.Binding("local", "r", "p", "s", "d", "h")
    with gate._core.store.write() as tx:
        permit = permits.mint(tx, binding, 100.0)
        assert not permits.consume(tx, permit, replace(binding, **{field: "other"}), 1)
        assert not permits.consume(tx, permit, binding, 100)
        assert [permits.consume(tx, permit, binding, 1) for _ in range(2)] == [True, False]


def test_an_error_is_the_outcome_of_every_retry(gate):
    request = approved(gate)
    first, second = gate.execute(request.id, lambda **_: 1 / 0), gate.execute(request.id, never)
    assert first.error == second.error == "raised ZeroDivisionError: division by zero"
    with pytest.raises(ToolFailed):
        _ = second.result


@pytest.mark.parametrize("result", [None, {"a": [1]}, ("a", 1), b"\xff", "\ud800"])
def test_a_result_is_the_same_on_a_retry(gate, result):
    request = approved(gate)
    assert gate.execute(request.id, lambda **_: result).result == result == gate.execute(request.id, never).result


def test_a_result_that_cannot_be_stored_still_counts_as_the_one_run(gate):
    request, result = approved(gate), object()
    assert gate.execute(request.id, lambda **_: result).result is result
    assert "could not be stored" in gate.execute(request.id, never).error


def test_a_tool_that_does_not_fit_does_not_use_the_permit(gate, ship):
    request = approved(gate)
    with pytest.raises(InvalidPayload, match="boxes"):
        gate.execute(request.id, lambda order: None)
    assert gate.execute(request.id, ship).result == "shipped 9"


def test_the_tool_is_offered_the_key_and_the_agent_cannot_choose_it(gate):
    def tool(idempotency_key, **_):
        return idempotency_key

    assert gate.execute(approved(gate, key="ship-A1").id, tool).result == "ship-A1"
    with pytest.raises(InvalidPayload):
        gate.execute(approved(gate, Action.tool("ship", {"idempotency_key": "x"})).id, tool)


def interrupted(**_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("ran", [True, False])
def test_a_person_resolves_an_unknown_outcome(gate, ship, ran):
    request = approved(gate)
    with pytest.raises(KeyboardInterrupt):
        gate.execute(request.id, interrupted)
    with pytest.raises(OutcomeUnknown):
        gate.execute(request.id, ship)
    assert [each.state for each in gate.queue()] == ["unknown"]
    gate.resolve(request.id, ran=ran, result="found at the depot")
    assert gate.execute(request.id, ship).result == ("found at the depot" if ran else "shipped 9")
    assert len(ship.calls) == (not ran)


def test_an_idempotent_tool_is_retried_under_the_same_key(gate):
    keys = []

    def flaky(idempotency_key, **_):
        keys.append(idempotency_key)
        if len(keys) == 1:
            raise OutcomeUnknown("the reply was lost")

    gate.register("ship", idempotent=True)
    request = approved(gate)
    with pytest.raises(OutcomeUnknown, match=r"may be tried again.*the reply was lost"):
        gate.execute(request.id, flaky)
    assert gate.execute(request.id, flaky).request.state == "succeeded"
    assert keys == [request.id] * 2


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ('[[rule]]\nname = "other"\nwhen = { kind = "pay" }\nweight = 5\n', None),
        ('[[rule]]\nname = "sends-data"\nwhen = { kind = "send" }\nweight = 60\n', NotApproved),
        ('[[rule]]\nname = "shipping"\nwhen = { tool = "ship" }\nverdict = "ask"\n', NotApproved),
        ('[[rule]]\nname = "shipping"\nwhen = { tool = "ship" }\nverdict = "deny"\n', Denied),
    ],
)
def test_a_policy_that_got_worse_asks_again(gate, ship, policy, change, error):
    gate.register("ship", kind="send")
    request = approved(gate)
    policy(change)
    if error:
        with pytest.raises(error):
            gate.execute(request.id, ship)
        with pytest.raises((Stale, Denied)):
            gate.approve(request.id, digest=request.digest)
    else:
        gate.execute(request.id, ship)
    assert len(ship.calls) == (error is None)


def test_authority_that_was_withdrawn_no_longer_runs_anything(gate, policy):
    gate.register("ship", kind="read")
    request = gate.submit(NINE)
    assert request.state == "approved"
    policy('extends = "service"\n')
    with pytest.raises(NotApproved):
        gate.execute(request.id, never)


def test_an_allow_that_has_since_expired_no_longer_runs_anything(gate, policy, monkeypatch):
    ends = datetime.now(UTC) + timedelta(minutes=1)
    policy(f'extends = "service"\n[[allow]]\nname = "today"\nwhen = {{}}\nuntil = {ends.isoformat()}\n')
    gate.register("ship", kind="read")
    request = gate.submit(NINE)
    assert request.state == "approved"
    monkeypatch.setattr(time, "time", lambda: ends.timestamp() + 1)
    with pytest.raises(NotApproved):
        gate.execute(request.id, never)


def test_the_last_use_of_a_limited_allow_still_runs(gate, ship, policy):
    policy('extends = "service"\n[[allow]]\nname = "one"\nwhen = {}\nlimit = { count = 1, per = "day" }\n')
    gate.register("ship", kind="read")
    assert gate.execute(gate.submit(NINE).id, ship).result == "shipped 9"
    assert gate.submit(NINE).state == "pending"


@pytest.mark.parametrize(
    ("command", "files", "asks_again"),
    [
        ("rm -r data", {"data/more.csv": "new\n"}, True),
        ("rm -r data", {"elsewhere.csv": "new\n"}, False),
        ("git reset --hard", {"README.md": "edited\n"}, True),
        ("sh scripts/reset.sh", {"scripts/reset.sh": '#!/bin/sh\nrm -rf "$HOME/Documents"\ntouch more\n'}, True),
    ],
)
def test_a_loss_or_script_that_changed_asks_again(own_world, command, files, asks_again):
    with Gate() as gate:
        request = approved(gate, own_world.action(command))
        own_world.write(files)
        if asks_again:
            with pytest.raises(NotApproved, match="again") as raised:
                gate.execute(request.id, never)
            gate.approve(request.id, digest=raised.value.request.digest)
        assert gate.execute(request.id, lambda command: "only pretended").result == "only pretended"


def test_a_loss_that_shrank_does_not_ask_again(own_world):
    own_world.write({"data/more.csv": "new\n"})
    with Gate() as gate:
        request = approved(gate, own_world.action("rm -r data"))
        (own_world.project / "data/more.csv").unlink()
        assert gate.execute(request.id, lambda command: None).request.state == "succeeded"


def test_invariant_10_secrets_stay_out_of_a_requests_entries(gate, entries):
    action = Action.tool("login", {"password": "hunter2-hunter2", "note": TOKEN})
    request = approved(gate, action, key=TOKEN)
    other = Action.tool("login", {"password": "another-password", TOKEN: 1})
    gate.execute(request.id, lambda **args: int(args["password"]), requested=other, on_drift="degrade")
    gate.reject(gate.submit(action).id, f"not with hunter2-hunter2 or {TOKEN}")
    assert not [word for word in ("hunter2", "another-password", TOKEN) if word in json.dumps(entries())]
