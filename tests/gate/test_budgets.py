"""Ceilings, and budgets of a count or an amount."""

import decimal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Action, Gate
from sayso.gate.desk import Desk
from sayso.model.errors import InvalidInput
from tests.support.envelopes import BINDINGS, REFUND, refund
from tests.support.gates import approve
from tests.support.hooks import write_policy
from tests.support.server import serving


def budget(terms):
    entry = '[[allow]]\nname = "refunds"\nwhen = { operation = "refund" }\naccepts = ["pays"]\ncurrency = "USD"\n'
    return f"{BINDINGS}{entry}{terms}\n"


@pytest.fixture
def gate(sayso_home):
    write_policy(sayso_home, budget('max_amount = 50\nlimit = { amount = 100, per = "day" }'))
    with Gate() as gate:
        gate.register("pay", kind="pay", operation="refund", amount="sum", currency="USD")
        yield gate


def pay(gate, amount):
    return gate.submit(Action.tool("pay", {"sum": amount}))


def has_room_for_exactly(gate, amount):
    return [pay(gate, one).state for one in (f"{amount}.01", amount)] == ["pending", "approved"]


def test_a_ceiling_covers_a_known_amount_of_its_currency(gate):
    actions = [refund("50.00"), refund("50.00000001"), refund(1, currency="EUR"), refund(None, currency=None)]
    assert [gate.check(action).verdict for action in actions] == ["allow", "ask", "ask", "ask"]


@pytest.mark.parametrize("amount", [-5, "NaN", "lots", None, True, [1]])
def test_an_amount_that_cannot_be_read_asks_and_cannot_be_always_allowed(gate, amount):
    request = pay(gate, amount)
    assert request.state == "pending"
    with pytest.raises(InvalidInput, match="much more"):
        Desk(gate._core).approve(request.id, request.digest, "forever")


def test_always_allow_goes_no_higher_than_what_was_seen(gate):
    request = gate.submit(refund(70))
    Desk(gate._core).approve(request.id, request.digest, "forever")
    actions = [refund(70), refund("70.01"), refund(70, currency="EUR"), refund(70, destination="chat://ops")]
    assert [gate.check(action).verdict for action in actions] == ["allow", "ask", "ask", "ask"]
    unpriced = gate.submit(refund(None, "unpriced", currency=None))
    with pytest.raises(InvalidInput, match="much more"):
        Desk(gate._core).approve(unpriced.id, unpriced.digest, "forever")


@pytest.mark.parametrize("limit", ['amount = "0.7"', "count = 7"])
def test_racing_threads_spend_a_budget_exactly(store_location, sayso_home, limit):
    write_policy(sayso_home, budget(f'limit = {{ {limit}, per = "hour" }}'))
    with Gate(store=store_location) as one, Gate(store=store_location) as other, ThreadPoolExecutor(6) as pool:
        states = pool.map(lambda n: (one, other)[n % 2].submit(refund(0.1, f"r{n}")).state, range(18))
        assert list(states).count("approved") == 7


def test_two_nodes_share_a_budget(postgres_url):
    with serving(postgres_url) as one, serving(postgres_url) as other, ThreadPoolExecutor(6) as pool:
        one.publish(budget('limit = { amount = "0.7", per = "hour" }'))
        clients = [one.client("agent"), other.client("agent")]

        def submit(n):
            envelope = REFUND | {"amount": "0.1", "effect_id": f"r{n // 2}"}  # Each goes to both nodes.
            return clients[n % 2].post("/v1/requests", json={"envelope": envelope}).json()

        assert len({request["id"] for request in pool.map(submit, range(24)) if request["state"] == "approved"}) == 7


def test_the_programs_own_decimal_context_rounds_nothing(gate):
    with decimal.localcontext(prec=1):
        assert [pay(gate, amount).state for amount in (44, 44)] == ["approved", "approved"]
        assert has_room_for_exactly(gate, 12)


def test_a_budget_comes_back_after_its_period(gate, monkeypatch):
    assert [pay(gate, 50).state for _ in range(3)] == ["approved", "approved", "pending"]
    tomorrow = time.time() + 24 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert gate.check(refund(50)).verdict == "allow"


def test_a_retry_and_a_new_policy_spend_nothing_more(gate, sayso_home):
    first, second = gate.submit(refund(40, "first")), gate.submit(refund(40, "second"))
    assert gate.submit(refund(40, "first")).id == first.id
    write_policy(sayso_home, budget('max_amount = 45\nlimit = { amount = 100, per = "day" }'))
    assert [gate.execute(one.id, lambda: "paid").result for one in (first, second, first)] == ["paid"] * 3
    assert has_room_for_exactly(gate, 20)


def test_an_edit_is_on_a_persons_word_and_spends_nothing(gate):
    request = pay(gate, 40)
    for amount in (30, 20):
        request = gate.edit(request.id, {"sum": amount})
    assert gate.execute(approve(gate, request).id, lambda **paid: paid).result == {"sum": 20}
    assert [pay(gate, amount).state for amount in (50, 40)] == ["approved", "approved"]
    assert has_room_for_exactly(gate, 10)


def test_cancelling_gives_nothing_back(gate):
    for _ in range(2):
        gate.cancel(pay(gate, 45).id)
    assert has_room_for_exactly(gate, 10)
