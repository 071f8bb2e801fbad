import json

import pytest

from sayso import Gate
from sayso.ledger.search import Filter


@pytest.fixture(autouse=True)
def _on_both_databases(store_location, monkeypatch):
    monkeypatch.setenv("SAYSO_STORE", store_location)


@pytest.fixture
def gate():
    with Gate() as gate:
        yield gate


@pytest.fixture
def ship():
    """A tool that remembers its calls."""

    def ship(order: str, boxes: int):
        ship.calls.append((order, boxes))
        return f"shipped {boxes}"

    ship.calls = []
    return ship


@pytest.fixture
def entries(gate):
    """The ledger so far, oldest first."""
    return lambda: [json.loads(body) for _, body in reversed(gate._core.ledger.find(Filter(), 1000))]


@pytest.fixture
def policy(sayso_home):
    def write(text):
        sayso_home.mkdir(exist_ok=True)
        (sayso_home / "policy.toml").write_text(text)

    return write
