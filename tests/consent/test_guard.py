"""`@gate.guard`."""

import asyncio
import inspect
import threading
from dataclasses import dataclass
from decimal import Decimal

import pytest

from sayso import Action, Denied, Drift, InvalidPayload, KeyConflict, NotApproved, SaysoError


@dataclass
class Line:
    sku: str
    price: Decimal


def held(call, *args, **kwargs):
    with pytest.raises(NotApproved) as raised:
        call(*args, **kwargs)
    return raised.value.request


def answer_soon(gate, answer):
    def watch():
        while not (waiting := gate.queue()):
            threading.Event().wait(0.01)
        answer(waiting[0])

    threading.Thread(target=watch, daemon=True).start()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def guarded(gate, paid):
    def make(**options):
        @gate.guard(**{"kind": "pay", "reversibility": "irreversible", **options})
        def refund(order: str, cents: int, reason: str = "none") -> str:
            """Give money back."""
            paid.append(cents)
            return f"refunded {cents}"

        return refund

    return make


def test_the_function_keeps_its_signature(guarded):
    refund = guarded()
    assert str(inspect.signature(refund)) == "(order: str, cents: int, reason: str = 'none') -> str"
    assert (refund.__name__, refund.__doc__) == ("refund", "Give money back.")


def test_the_same_call_resumes_a_held_one_and_the_next_is_new(gate, guarded, paid):
    refund = guarded()
    request = held(refund, "A1", 500)
    assert request.action.args == {"order": "A1", "cents": 500, "reason": "none"}
    assert held(refund, cents=500, order="A1").id == request.id
    gate.approve(request.id, digest=request.digest)
    assert refund("A1", 500) == "refunded 500"
    assert held(refund, "A1", 500).id != request.id
    assert paid == [500]


def test_executing_the_wrapper_resumes_it_too(gate, guarded, paid):
    refund = guarded()
    request = held(refund, "A1", 500)
    gate.approve(request.id, digest=request.digest)
    assert [gate.execute(request.id, refund).result for _ in range(2)] == ["refunded 500"] * 2
    other = gate.submit(Action.tool("other"))
    with pytest.raises(Drift):
        gate.execute(other.id, refund)
    assert paid == [500]


def test_the_caller_hears_the_reason_for_a_rejection(gate, guarded, paid):
    refund = guarded()
    gate.reject(held(refund, "A1", 500).id, "already refunded")
    with pytest.raises(NotApproved, match="already refunded"):
        refund("A1", 500)
    assert (held(refund, "A1", 500).state, paid) == ("pending", [])


def test_an_edit_is_told_as_drift_and_the_edited_call_then_runs(gate, guarded, paid):
    refund = guarded()
    request = gate.edit(held(refund, "A1", 500).id, {"order": "A1", "cents": 200})
    gate.approve(request.id, digest=request.digest)
    with pytest.raises(Drift, match=r"edited.*cents is 200, not 500"):
        refund("A1", 500)
    assert (refund("A1", 200), paid) == ("refunded 200", [200])


def test_with_on_edit_the_edit_runs_while_the_caller_waits(gate, guarded):
    refund = guarded(timeout=30, on_edit=lambda result, notice: f"{notice} {result}")
    answer_soon(gate, lambda seen: gate.approve(seen.id, digest=gate.edit(seen.id, {"order": "A1", "cents": 2}).digest))
    assert refund("A1", 500) == "A person edited this call before approving it: cents is 2, not 500. refunded 2"


def test_allowed_calls_each_run_unless_they_share_a_key(guarded, paid):
    free, keyed = guarded(kind="read", reversibility=None), guarded(kind="read", key=lambda args: args["order"])
    assert [free("A1", 1), free("A1", 1), keyed("A1", 2), keyed("A1", 2)] == ["refunded 1"] * 2 + ["refunded 2"] * 2
    with pytest.raises(KeyConflict):
        keyed("A1", 3)
    assert paid == [1, 1, 2]


def test_a_deny_rule_stops_it(guarded, policy, paid):
    policy('[[rule]]\nname = "not-a1"\nwhen = { kind = "pay", target = "A1" }\nverdict = "deny"\n')
    with pytest.raises(Denied, match="not-a1"):
        guarded(target="order")("A1", 500)
    assert paid == []


@pytest.mark.parametrize("args", [("A1",), ("A1", "500"), ("A1", True), ("A1", 1, "x", 2), (object(), 1), ("A1", 1.0)])
def test_invalid_arguments_go_back_to_the_caller(gate, guarded, args):
    with pytest.raises(InvalidPayload):
        guarded()(*args)
    assert gate.queue() == []


def test_the_tools_own_error_is_raised_as_it_is(gate):
    with pytest.raises(ZeroDivisionError):
        gate.guard(kind="read", name="divide")(lambda: 1 / 0)()


def test_types_context_and_derived_fields_survive_the_store(gate):
    class Till:
        @gate.guard(kind="pay", context=["log"], derive={"total": lambda args: sum(x.price for x in args["lines"])})
        def charge(self, lines: list[Line], /, total: Decimal, *, log: list, idempotency_key=None) -> Line:
            log.append((self, lines, idempotency_key))
            return Line("total", total)

    till, log, lines = Till(), [], [Line("tea", Decimal("1.10"))] * 2
    request = held(till.charge, lines, Decimal(0), log=log, idempotency_key="k")
    assert request.action.args == {"lines": [{"sku": "tea", "price": "1.10"}] * 2, "total": "2.20"}
    gate.approve(request.id, digest=request.digest)
    results = [till.charge(lines, Decimal(0), log=log, idempotency_key="k") for _ in range(2)]
    assert (results, log) == ([Line("total", Decimal("2.20"))] * 2, [(till, lines, "k")])


def test_an_async_function_waits_without_blocking_the_loop(gate):
    @gate.guard(kind="pay", timeout=30)
    async def refund(cents: int) -> int:
        await asyncio.sleep(0)
        return cents

    async def approve():
        while not (waiting := gate.queue()):
            await asyncio.sleep(0.01)
        gate.approve(waiting[0].id, digest=waiting[0].digest)
        return waiting[0].id

    async def both():
        result, request_id = await asyncio.gather(refund(5), approve())
        return result, (await gate.execute_async(request_id, refund)).result

    assert inspect.iscoroutinefunction(refund)
    assert asyncio.run(both()) == (5, 5)


def test_a_refusal_inside_a_tool_is_not_taken_for_its_own(gate, guarded):
    refund = guarded()
    outer = gate.guard(kind="read", name="outer", timeout=30)(lambda: refund("A1", 1))
    assert held(outer).action.name == "refund"


def socket_user(connection: threading.Thread): ...


def generator():
    yield


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ({"kind": "spend"}, held),
        ({"scope": "production"}, held),
        ({"kind": "pay", "target": "absent"}, Line),
        ({"timeout": -1}, held),
        ({}, socket_user),
        ({}, generator),
    ],
)
def test_a_faulty_guard_fails_where_it_is_written(gate, options, function):
    with pytest.raises(SaysoError):
        gate.guard(**options)(function)
