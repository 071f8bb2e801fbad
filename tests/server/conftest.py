import pytest

from tests.support.server import serving


@pytest.fixture
def served():
    with serving() as server:
        yield server


@pytest.fixture
def agent(served):
    return served.client("agent")


@pytest.fixture
def person(served):
    return served.client("user", "ada")
