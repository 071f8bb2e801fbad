"""Things that go wrong around a run must not repeat it, lose its approval or hide an edit."""

import asyncio
import functools
import os
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from sayso import Action, Denied, Drift, Gate, NotApproved, OutcomeUnknown, SaysoError, Stale, ToolFailed
from sayso.consent.execution import Runs
from sayso.model.errors import StoreError
from sayso.store.database import open_store
from tests.support.requests import events
from tests.support.stores import set_patience, sqlite_only

NINE = Action.tool("ship", {"order": "A1", "boxes": 9})
FIVE = {"order": "A1", "boxes": 5}


def approve(gate, request):
    return gate.approve(request.id, digest=request.digest)


def held(call, *args):
    with pytest.raises(NotApproved) as raised:
        call(*args)
    return raised.value.request


def lose_the_reply(**_):
    raise OutcomeUnknown("the reply was lost")


@pytest.fixture
def other_writer(store_location, monkeypatch):
    """It takes the store at `lock()`, and keeps it until `unlock()`."""
    set_patience(monkeypatch, store_location, 0.05)
    with closing(open_store(store_location)) as store, ExitStack() as stack:
        yield SimpleNamespace(lock=lambda: stack.enter_context(store.write()), unlock=stack.close)


def test_a_cancellation_before_the_call_keeps_the_approval(gate):
    armed, inside, go_on = threading.Event(), threading.Event(), threading.Event()

    def slow_total(args):
        if armed.is_set():
            inside.set()
            go_on.wait(30)
        return 1

    async def cancel_midway():
        task = asyncio.create_task(gate.execute_async(request.id, lambda **_: pytest.fail("it ran")))
        await asyncio.to_thread(inside.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        go_on.set()

    gate.register("ship", derive={"total": slow_total})
    request = approve(gate, gate.submit(NINE))
    armed.set()
    asyncio.run(cancel_midway())
    assert gate.execute(request.id, lambda **_: "ran").result == "ran"


def test_a_cancellation_inside_the_tool_leaves_its_outcome_unknown(gate):
    async def cancelled(**_):
        asyncio.current_task().cancel()
        await asyncio.sleep(30)

    request = approve(gate, gate.submit(NINE))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(gate.execute_async(request.id, cancelled))
    assert events(gate, request.id)[-1] == "interrupted"


def test_closing_the_gate_during_a_run_does_not_lose_its_outcome(gate, ship):
    request = approve(gate, gate.submit(NINE))
    assert gate.execute(request.id, lambda **_: gate.close() or "first").result == "first"
    assert gate._core._opened is None
    assert gate.execute(request.id, ship).result == "first"


def test_a_store_that_is_locked_before_the_run_keeps_the_approval(gate, ship, other_writer):
    request = approve(gate, gate.submit(NINE))
    other_writer.lock()
    with pytest.raises(StoreError, match="locked"):
        gate.execute(request.id, ship)
    other_writer.unlock()
    assert (gate.execute(request.id, ship).result, len(ship.calls)) == ("shipped 9", 1)


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_store_that_is_locked_after_the_run_never_causes_a_second(gate, ship, other_writer, interrupted):
    def locks(**_):
        other_writer.lock()
        if interrupted:
            raise KeyboardInterrupt

    request = approve(gate, gate.submit(NINE))
    with pytest.raises(KeyboardInterrupt) if interrupted else pytest.raises(StoreError, match="ran, but"):
        gate.execute(request.id, locks)
    other_writer.unlock()
    with pytest.raises(OutcomeUnknown):
        gate.execute(request.id, ship)


def test_a_stored_result_is_delivered_even_if_the_store_is_locked_next(gate, ship, other_writer, monkeypatch):
    finish = Runs.finish
    monkeypatch.setattr(
        Runs,
        "finish",
        lambda *args, **kwargs: (finish(*args, **kwargs), other_writer.lock())[0],
    )
    assert gate.guard(kind="read")(ship)("A1", 9) == "shipped 9"


def test_an_unknown_outcome_stays_unknown_if_its_retry_may_not_run(gate, ship, policy):
    gate.register("ship", kind="send", idempotent=True)
    request = approve(gate, gate.submit(NINE))
    with pytest.raises(OutcomeUnknown):
        gate.execute(request.id, lose_the_reply)
    policy('[[rule]]\nname = "no-shipping"\nwhen = { tool = "ship" }\nverdict = "deny"\n')
    with pytest.raises(OutcomeUnknown):
        gate.execute(request.id, ship)
    assert ([each.state for each in gate.queue()], ship.calls) == (["unknown"], [])


def test_a_tool_that_now_declares_more_is_decided_again(gate, ship, policy):
    policy('[[rule]]\nname = "not-live"\nwhen = { scope = "production" }\nverdict = "deny"\n')
    approve(gate, held(gate.guard(kind="pay")(ship), "A1", 9))
    with Gate() as redeployed, pytest.raises(Denied):
        redeployed.guard(kind="pay", scope="production")(ship)("A1", 9)
    assert ship.calls == []


def test_a_call_from_inside_its_own_run_is_an_error_and_not_a_deadlock(gate):
    request = approve(gate, gate.submit(NINE))
    outcome = gate.execute(request.id, lambda **_: gate.execute(request.id, lambda **_: None))
    assert "inside its own run" in outcome.error


def test_a_wrapped_guard_does_not_use_the_permit(gate, ship):
    guarded = gate.guard(kind="pay")(ship)
    request = approve(gate, held(guarded, "A1", 9))
    with pytest.raises(SaysoError, match="wraps a guarded function"):
        gate.execute(request.id, functools.partial(guarded))
    assert guarded("A1", 9) == "shipped 9"


def test_an_edit_that_ran_while_a_caller_waited_is_not_passed_off_as_its_own(gate, ship, monkeypatch):
    request, claim = approve(gate, gate.submit(NINE)), Runs.claim

    def overtaken(runs, record):
        monkeypatch.setattr(Runs, "claim", claim)
        gate.execute(approve(gate, gate.edit(request.id, FIVE)).id, ship)
        return claim(runs, record)

    monkeypatch.setattr(Runs, "claim", overtaken)
    with pytest.raises(Stale, match="boxes is 5, not 9"):
        gate.execute(request.id, ship, requested=NINE)
    with pytest.raises(Drift, match="started earlier"):
        gate.execute(request.id, ship, requested=NINE)


@pytest.mark.parametrize("ending", ["pending", "rejected", "denied", "failed", "unknown"])
def test_the_agent_is_told_of_an_edit_however_it_ends(gate, policy, ending):
    @gate.guard(kind="pay", target="order", on_edit=lambda result, notice: notice)
    def refund(order: str):
        raise OutcomeUnknown("no reply") if ending == "unknown" else ValueError

    policy('[[rule]]\nname = "never"\nwhen = { target = "denied" }\nverdict = "deny"\n')
    request = gate.edit(held(refund, "A1").id, {"order": ending})
    if ending == "rejected":
        gate.reject(request.id)
    elif ending in ("failed", "unknown"):
        approve(gate, request)
    with pytest.raises((NotApproved, Denied, ToolFailed, OutcomeUnknown), match=f'order is "{ending}", not "A1"'):
        refund("A1")


def test_a_keyed_request_is_never_resumed_by_a_call_without_its_key(gate):
    refund = gate.guard(kind="pay", name="refund")(lambda cents, idempotency_key=None: cents)
    request = approve(gate, gate.edit(held(refund, 9, "k").id, {"cents": 5}))
    with pytest.raises(Drift):
        refund(9, "k")
    assert held(refund, 5).id != request.id
    assert refund(5, "k") == 5


@pytest.mark.parametrize(
    "mistake",
    [
        lambda gate, id: gate.submit(Action.tool("ship", session=7)),
        lambda gate, id: gate.submit(Action.tool("ship", {"text": "x" * 50_000_000})),
        lambda gate, id: gate.execute(id, print, requested=FIVE),
        lambda gate, id: gate.resolve(id, ran="no"),
        lambda gate, id: gate.resolve(id, ran=True, result=object()),
    ],
)
def test_a_mistaken_call_is_a_clear_error_and_changes_nothing(gate, mistake):
    request = approve(gate, gate.submit(NINE))
    with pytest.raises(OutcomeUnknown):
        gate.execute(request.id, lose_the_reply)
    before = gate.queue()
    with pytest.raises(SaysoError):
        mistake(gate, request.id)
    assert gate.queue() == before


def test_odd_text_survives_every_step(gate):
    odd = "\ud800\0\u202e\n"
    request = gate.edit(gate.submit(Action.tool(odd, {odd: odd}, session=odd), key=odd).id, {odd: [odd]})
    assert gate.reject(request.id, odd).reason == odd
    assert gate.get(request.id).action.args == {odd: [odd]}


@sqlite_only
def test_the_lock_file_of_a_dead_runner_is_removed(gate):
    os.makedirs(folder := gate._core.location + ".running")
    open(os.path.join(folder, "0123456789ab"), "w").close()
    gate.queue()
    assert os.listdir(folder) == []
