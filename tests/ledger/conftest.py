from contextlib import closing

import pytest

from sayso.ledger.log import Ledger
from sayso.store.database import open_store


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sayso.db"


@pytest.fixture
def ledger(path):
    with closing(open_store(path)) as store:
        yield Ledger(store)
