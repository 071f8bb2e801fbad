"""At most once, through failures, crashes, cancellations and races."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from sayso import Action, OutcomeUnknown, SaysoError, ToolFailed
from tests.support.gates import approve, reaches

RUNNER_THAT_DIES = """
import os, sys
from sayso import Gate
from sayso.gate.remote import run
run.LEASE_SECONDS = 1
{gate}.execute(sys.argv[1], lambda **_: os._exit(9))
"""


def never(**_):
    pytest.fail("it ran again")


def test_invariant_5_at_most_once_among_racing_executors(site, approved, shipped):
    def slow(order, boxes):
        shipped.append(order)
        time.sleep(0.2)
        return len(shipped)

    async def slow_async(order, boxes):
        return slow(order, boxes)

    line = threading.Barrier(6)

    def execute(number):
        gate = site.agent()
        line.wait()
        if number % 2:
            return gate.execute(approved.id, slow).result
        return asyncio.run(gate.execute_async(approved.id, slow_async)).result

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(execute, range(6))) == [1] * 6
    assert shipped == ["A1"]


def test_a_failure_is_the_stored_outcome(gate, approved):
    for tool in (lambda order, boxes: 1 / 0, never):
        outcome = gate.execute(approved.id, tool)
        assert outcome.request.state == "failed"
        with pytest.raises(ToolFailed, match="ZeroDivisionError"):
            _ = outcome.result


@pytest.mark.parametrize("result", [None, {"type": "x", "n": [1.5]}, "half \ud83d", Decimal("1.10")], ids=ascii)
def test_a_retry_gets_the_same_result(gate, approved, result):
    assert gate.execute(approved.id, lambda **_: result).result == result
    assert gate.execute(approved.id, never).result == result


def test_a_result_that_cannot_be_stored_reaches_only_its_caller(gate, approved):
    thing = object()
    assert gate.execute(approved.id, lambda **_: thing).result is thing
    assert "could not be stored" in gate.execute(approved.id, never).error


def test_a_tool_that_does_not_fit_leaves_the_approval(gate, approved):
    with pytest.raises(SaysoError):
        gate.execute(approved.id, lambda parcel: None)
    assert gate.get(approved.id).state == "approved"


def test_a_tool_cannot_wait_for_its_own_run(gate, approved):
    outcome = gate.execute(approved.id, lambda **_: gate.execute(approved.id, never))
    assert "inside its own run" in outcome.error


@pytest.mark.parametrize("ran", [True, False])
def test_a_runner_that_dies_leaves_an_unknown_outcome_for_a_person(site, gate, person, ship, approved, ran):
    runner = subprocess.run(
        [sys.executable, "-", approved.id], input=RUNNER_THAT_DIES.format(gate=site.source()), text=True
    )
    assert runner.returncode == 9
    with pytest.raises(OutcomeUnknown) as unknown:
        gate.execute(approved.id, never)
    assert [unknown.value.request] == person.queue()
    person.resolve(approved.id, ran=ran, result="found it")
    assert gate.execute(approved.id, ship).result == ("found it" if ran else "shipped 9")


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OutcomeUnknown("the reply was lost")])
def test_an_interrupted_or_unsure_tool_leaves_an_unknown_outcome(gate, approved, error):
    def tool(**_):
        raise error

    with pytest.raises(type(error)):
        gate.execute(approved.id, tool)
    assert gate.get(approved.id).state == "unknown"
    with pytest.raises(OutcomeUnknown):
        gate.execute(approved.id, never)


def test_an_idempotent_tool_is_run_again_under_the_same_key(gate, person):
    keys = []

    def charge(idempotency_key):
        keys.append(idempotency_key)
        if len(keys) == 1:
            raise OutcomeUnknown("the reply was lost")
        return "charged"

    gate.register("charge", charge, kind="pay", idempotent=True)
    request = approve(person, gate.submit(Action.tool("charge"), key="c1"))
    with pytest.raises(OutcomeUnknown) as unknown:
        gate.execute(request.id, charge)
    assert unknown.value.request.state == "unknown"
    assert (gate.execute(request.id, charge).result, keys) == ("charged", ["c1", "c1"])


def test_a_task_cancelled_inside_its_tool_leaves_an_unknown_outcome(gate, approved):
    async def cancelled(**_):
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(gate.execute_async(approved.id, cancelled))
    reaches(gate, approved, "unknown")


def test_a_task_cancelled_before_its_tool_is_called_keeps_its_approval(gate, person):
    deriving, go_on = threading.Event(), threading.Event()

    def total(_):
        deriving.set()
        return go_on.wait(60)

    async def cancel_early():
        task = asyncio.create_task(gate.execute_async(request.id, never))
        await asyncio.to_thread(deriving.wait, 60)
        task.cancel()
        await asyncio.wait([task])
        go_on.set()

    gate.register("bill", kind="pay", derive={"total": total})
    go_on.set()
    request = approve(person, gate.submit(Action.tool("bill")))
    deriving.clear(), go_on.clear()
    asyncio.run(cancel_early())
    assert gate.execute(request.id, lambda total: "billed").result == "billed"
