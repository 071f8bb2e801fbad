from contextlib import closing

import pytest

from sayso.store.database import open_store
from tests.support.custody import Bench


@pytest.fixture
def bench():
    with closing(open_store()) as store:
        yield Bench(store)


@pytest.fixture
def builder(bench):
    return bench.dispatch("agent")


@pytest.fixture
def checker(bench):
    return bench.dispatch("orchestrator")
