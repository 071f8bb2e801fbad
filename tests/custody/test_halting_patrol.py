from contextlib import closing

import pytest

from sayso.custody import halting, halting_patrol
from sayso.custody.halting_patrol import Patrol
from sayso.identity.principals import OWNER
from sayso.ledger.audit import Pins
from sayso.ledger.log import Ledger
from sayso.ledger.stored import verify_store
from sayso.store import tenant_states
from sayso.store.database import open_store
from tests.support.ledgers import receipt, record
from tests.support.stores import tamper


@pytest.fixture
def ledger(store_location, monkeypatch):
    monkeypatch.setattr(halting_patrol, "_PAGE", 2)
    with closing(open_store(store_location)) as store:
        yield Ledger(store)


def patrolled(patrol):
    """The damage that a few steps find."""
    return next((str(damage) for _ in range(6) if (damage := patrol.step())), None)


def is_halted(ledger):
    with ledger.store.read() as tx:
        return tenant_states.load(tx, "local").halted is not None


def test_growth_and_rotation_pass_and_a_change_to_an_old_entry_halts(ledger, store_location, monkeypatch):
    monkeypatch.setattr(halting_patrol, "_ROUND_SECONDS", 0)
    patrol = Patrol(ledger)
    assert patrolled(patrol) is None
    record(ledger, *[receipt()] * 3)
    assert patrolled(patrol) is None
    with ledger.store.write() as tx:
        ledger.hand_over(tx, by=OWNER, seal_file=None)
    assert patrolled(patrol) is None
    assert not is_halted(ledger)

    tamper(store_location, "UPDATE ledger SET time = time + 1 WHERE position = 1")
    assert "entry 1" in patrolled(patrol)
    assert is_halted(ledger)
    with pytest.raises(halting.StillDamaged):
        halting.lift_as_owner(ledger, lambda _: None)
    tamper(store_location, "UPDATE ledger SET time = time - 1 WHERE position = 1")
    halting.lift_as_owner(ledger, lambda _: None)
    assert patrolled(patrol) is None
    assert not is_halted(ledger)
    assert verify_store(ledger, Pins()).checkpoint.size == 6


def test_a_ledger_that_is_put_back_halts_although_it_verifies(ledger, store_location):
    record(ledger, receipt())
    patrol, earlier = Patrol(ledger), ledger.head().note
    record(ledger, receipt())
    assert patrolled(patrol) is None
    drop = "DELETE FROM ledger_terms WHERE position = 1; DELETE FROM ledger WHERE position = 1"
    tamper(store_location, f"{drop}; UPDATE checkpoints SET note = '{earlier}'")
    verify_store(ledger, Pins())
    assert "put back" in patrolled(patrol)
    assert is_halted(ledger)
