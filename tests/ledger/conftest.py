from contextlib import closing

import pytest

from sayso.ledger.log import Ledger
from sayso.store.database import open_store


@pytest.fixture
def ledger(store_location):
    with closing(open_store(store_location)) as store:
        yield Ledger(store)
