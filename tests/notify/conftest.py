import pytest

from sayso.notify import courier
from sayso.server import notifying
from tests.support.receivers import keep_to_loopback, receiving


@pytest.fixture(autouse=True)
def quick_and_local(monkeypatch):
    keep_to_loopback(monkeypatch)
    monkeypatch.setattr(courier, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(notifying, "LOOK_SECONDS", 0.02)


@pytest.fixture
def receiver():
    with receiving() as started:
        yield started
