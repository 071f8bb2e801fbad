import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Denied, Drift, NotApproved, ToolFailed
from tests.support import hooks
from tests.support.gates import approve, held


@pytest.fixture(params=["sync", "async"])
def guarded(request, gate, shipped):
    """Makes a guarded `refund`, which is called in the same way whether or not it is async."""

    def make(kind="pay", **options):
        def refund(order: str, cents: int = 5) -> int:
            shipped.append((order, cents))
            return 100 // cents

        async def refund_async(order: str, cents: int = 5) -> int:
            return refund(order, cents)

        guard = gate.guard(kind=kind, name="refund", target="order", **options)
        if request.param == "sync":
            return guard(refund)
        call = guard(refund_async)
        return lambda *args: asyncio.run(call(*args))

    return make


def test_allowed_calls_each_run_and_denied_ones_do_not(guarded, shipped):
    refund = guarded(kind="read")
    assert [refund("A1"), refund("A1")] == [20, 20]
    with pytest.raises(Denied):
        refund("gift")
    assert shipped == [("A1", 5)] * 2


def test_the_same_call_resumes_a_held_one_and_then_asks_afresh(guarded, person, shipped, monkeypatch):
    refund = guarded()
    request = held(refund, "A1")
    monkeypatch.chdir("/")
    assert held(refund, "A1").id == request.id
    approve(person, request)
    assert refund("A1") == 20
    assert held(refund, "A1").id != request.id
    assert shipped == [("A1", 5)]


def test_a_rejection_is_heard_once(guarded, person):
    refund = guarded()
    request = person.reject(held(refund, "A1").id, "too late")
    with pytest.raises(NotApproved, match="too late"):
        refund("A1")
    assert held(refund, "A1").id != request.id


def test_a_call_waits_for_its_approval(guarded, person):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(guarded(timeout=60), "A1")
        approve(person, *hooks.pending(person))
        assert call.result() == 20


def test_a_key_gives_every_retry_the_one_outcome(guarded, person, shipped):
    refund = guarded(key=lambda args: f"refund-{args['order']}")
    approve(person, held(refund, "A1"))
    assert [refund("A1"), refund("A1")] == [20, 20]
    approve(person, held(refund, "B2", 0))
    with pytest.raises(ZeroDivisionError):
        refund("B2", 0)
    with pytest.raises(ToolFailed):
        refund("B2", 0)
    assert shipped == [("A1", 5), ("B2", 0)]


def test_an_edit_raises_drift_until_the_edited_call_is_made(guarded, person, shipped):
    refund = guarded()
    approve(person, person.edit(held(refund, "A1", 50).id, {"order": "A1", "cents": 10}))
    with pytest.raises(Drift) as drift:
        refund("A1", 50)
    assert (drift.value.fields, shipped) == (("cents",), [])
    assert refund("A1", 10) == 10


def test_on_edit_runs_the_edit_and_tells_the_agent(guarded, person):
    refund = guarded(on_edit=lambda result, notice: (result, notice))
    approve(person, person.edit(held(refund, "A1", 50).id, {"order": "A1", "cents": 10}))
    assert refund("A1", 50) == (10, "A person edited this call before approving it: cents is 10, not 50.")


def test_a_derived_field_replaces_the_claim_and_is_asked_again_if_it_moves(guarded, person, shipped):
    prices = {"A1": 10}
    refund = guarded(derive={"cents": lambda args: prices[args["order"]]})
    request = held(refund, "A1", 999)
    assert request.action.args == {"order": "A1", "cents": 10}
    approve(person, request)
    prices["A1"] = 25
    again = held(refund, "A1", 999)
    assert (again.id, again.action.args["cents"], shipped) == (request.id, 25, [])
    approve(person, again)
    assert refund("A1", 999) == 4


def test_an_edit_has_derived_fields_only_where_the_tool_is_known(guarded, site, person):
    derive = {"cents": lambda args: len(args["order"])}
    refund = guarded(derive=derive, on_edit=lambda result, _: result)
    request = held(refund, "A1")
    knowing = site.person()
    knowing.register("refund", kind="pay", derive=derive)
    assert knowing.edit(request.id, {"order": "A100", "cents": 1}).action.args["cents"] == 4
    approve(person, person.edit(request.id, {"order": "A1000"}))
    approve(person, held(refund, "A1"))
    assert refund("A1") == 20
