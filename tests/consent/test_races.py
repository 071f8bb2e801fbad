"""Sixteen real processes, let go at the same moment."""

import multiprocessing
import os
import time

import pytest

from sayso import Action, Gate, KeyConflict, NotApproved, SaysoError, Stale
from sayso.consent import permits
from tests.support.requests import claims, events, stories
from tests.support.stores import set_patience

RACERS = 16
NINE = Action.tool("ship", {"order": "A1", "boxes": 9})


@pytest.fixture(autouse=True)
def patient_store(store_location, monkeypatch):
    set_patience(monkeypatch, store_location, 60)


def race(work):
    """What `work(gate, number)` returned or raised in each process."""
    context = multiprocessing.get_context("fork")
    barrier, answers = context.Barrier(RACERS), context.Queue()

    def racer(number):
        with Gate() as gate:
            gate.check(NINE)
            barrier.wait(60)
            try:
                answers.put((number, work(gate, number)))
            except SaysoError as error:
                answers.put((number, error))

    processes = [context.Process(target=racer, args=(number,)) for number in range(RACERS)]
    try:
        for process in processes:
            process.start()
        return [answer for _, answer in sorted(answers.get(timeout=60) for _ in processes)]
    finally:
        for process in processes:
            process.kill()
            process.join()


@pytest.fixture
def shipments(tmp_path):
    (tmp_path / "shipments").touch()
    return lambda: (tmp_path / "shipments").read_text().splitlines()


@pytest.fixture
def ship(tmp_path):
    def ship(order: str, boxes: int):
        with (tmp_path / "shipments").open("a") as file:
            print(boxes, "by", os.getpid(), file=file)
        time.sleep(0.1)
        return f"{boxes} by {os.getpid()}"

    return ship


def approved(gate):
    request = gate.submit(NINE)
    return gate.approve(request.id, digest=request.digest)


def test_invariant_5_sixteen_processes_run_a_request_once_and_all_get_its_outcome(gate, ship, shipments):
    request = approved(gate)
    results = race(lambda own, _: own.execute(request.id, ship).result)
    [only] = shipments()
    assert results == [only] * RACERS
    assert events(gate, request.id) == ["submitted", "approved", "started", "finished"]
    assert claims(gate) == []


def test_invariant_5_sixteen_processes_use_one_permit_once(gate):
    binding = permits.Binding("local", "request", "payload", "scripts", "policy", "holder")
    with gate._core.store.write() as tx:
        permit = permits.mint(tx, binding, time.time() + 600)

    def consume(own, _):
        with own._core.store.write() as tx:
            return permits.consume(tx, permit, binding, time.time())

    assert sorted(race(consume)) == [False] * (RACERS - 1) + [True]


def test_invariant_5_holds_without_the_presence_lock(gate, ship, shipments, monkeypatch):
    store = type(gate._core.store)
    claim = store.claim
    monkeypatch.setattr(store, "claim", lambda self, name: claim(self, f"{name}-{os.getpid()}"))
    request = approved(gate)
    results = race(lambda own, _: own.execute(request.id, ship).result)
    [only] = shipments()
    assert {result for result in results if not isinstance(result, SaysoError)} == {only}
    assert (gate.execute(request.id, ship).result, events(gate, request.id).count("started")) == (only, 1)


def test_racing_submits_of_one_key_make_one_request(gate):
    all_found_none = multiprocessing.get_context("fork").Barrier(RACERS)

    def submit(own, number):
        # Fields are derived after the key is first looked up, and before anything is written.
        own.register("ship", derive={"met": lambda args: all_found_none.wait(60) >= 0})
        return own.submit(Action.tool("ship", {"boxes": number % 2}), key="k")

    answers = race(submit)
    [request] = gate.queue()
    for number, answer in enumerate(answers):
        if number % 2 == request.action.args["boxes"]:
            assert answer == request
        else:
            assert (type(answer), answer.request) == (KeyConflict, request)
    assert list(stories(gate)) == [request.id]


def test_racing_guarded_calls_with_one_key_run_once(gate, ship, shipments):
    results = race(lambda own, _: own.guard(kind="read", key=lambda args: args["order"])(ship)("A1", 9))
    [only] = shipments()
    assert (results, len(stories(gate))) == ([only] * RACERS, 1)


@pytest.mark.parametrize(
    "moves", [("approve", "edit"), ("approve", "reject", "edit"), ("approve", "execute", "execute", "edit", "reject")]
)
def test_racing_answers_end_consistently(gate, ship, shipments, moves):
    request = approved(gate) if "execute" in moves else gate.submit(NINE)

    def answer(own, number):
        return {
            "approve": lambda: own.approve(request.id, digest=request.digest),
            "reject": lambda: own.reject(request.id),
            "edit": lambda: own.edit(request.id, {"order": "A1", "boxes": 100 + number}),
            "execute": lambda: own.execute(request.id, ship).request,
        }[moves[number % len(moves)]]()

    answers = race(answer)
    assert {type(each) for each in answers if isinstance(each, SaysoError)} <= {NotApproved, Stale}
    done = [moves[number % len(moves)] for number, each in enumerate(answers) if not isinstance(each, SaysoError)]
    story, state = events(gate, request.id), gate.get(request.id).state
    assert story.count("edited") == done.count("edit")
    if shipments():
        assert story == ["submitted", "approved", "started", "finished"]
        assert ([line.split()[0] for line in shipments()], set(done) - {"approve"}) == (["9"], {"execute"})
    else:
        assert state == ("rejected" if "reject" in moves else "pending")
        assert "approved" not in story[2:], "an approval of the first payload outlived an edit or a rejection"
        assert "rejected" not in story[:-1]
