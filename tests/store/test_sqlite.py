import os
import resource
import shutil
import sqlite3
import stat
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from sayso.ledger.log import Ledger
from sayso.model.errors import StoreError
from sayso.store import sqlite
from sayso.store.database import open_store, store_exists
from tests.support.ledgers import receipt, record
from tests.support.stores import FORK, run_forked, size

NOBODY = 65534


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state" / "sayso.db"


@pytest.fixture
def ledger(path):
    with closing(open_store(path)) as store:
        yield Ledger(store)


def test_the_default_store_is_private_and_durable(sayso_home):
    assert not store_exists()
    previous = os.umask(0)
    try:
        store = open_store()
    finally:
        os.umask(previous)
    with closing(store), store.read() as tx:
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in [sayso_home, *sayso_home.iterdir()]}
        assert modes == {"sayso": 0o700, "sayso.db": 0o600, "sayso.db-wal": 0o600, "sayso.db-shm": 0o600}
        assert (tx.one("PRAGMA journal_mode"), tx.one("PRAGMA synchronous")) == (("wal",), (2,))


def test_every_table_has_a_tenant(ledger):
    with ledger.store.read() as tx:
        tables = [
            name
            for (name,) in tx.all("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        ]
        assert "ledger" in tables
        for table in tables:
            assert tx.one("SELECT 1 FROM pragma_table_info(?) WHERE name = 'tenant'", (table,)), table


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE ledger SET body = x'00' WHERE position = 1",
        "UPDATE ledger SET position = 9 WHERE position = 1",
        "DELETE FROM ledger WHERE position = 2",
        "DELETE FROM ledger",
        "REPLACE INTO ledger VALUES ('local', 2, 0, 0, x'', x'', x'')",
        "INSERT INTO ledger VALUES ('local', 4, 0, 0, x'', x'', x'')",
        "INSERT INTO ledger VALUES ('local', -1, 0, 0, x'', x'', x'')",
        "REPLACE INTO ledger (rowid, tenant, position, time, latest, hashes, root, body)"
        " VALUES (1, 'local', 3, 0, 0, x'', x'', x'')",
        "DELETE FROM ledger_terms",
        "UPDATE policies SET canonical = x'00'",
        "REPLACE INTO policies SELECT tenant, digest, x'00' FROM policies",
    ],
)
def test_the_database_itself_refuses_to_alter_the_ledger(ledger, path, sql):
    record(ledger, receipt(), receipt(), receipt())
    with closing(sqlite3.connect(path)) as raw, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        raw.execute(sql)
    assert size(ledger) == 3


def test_a_child_forked_inside_a_transaction_is_refused(ledger):
    def job():
        with pytest.raises(StoreError, match="forked during a transaction"):
            ledger.head()

    with ledger.store.read():
        assert run_forked(job) == [0]


def test_a_store_removed_while_open_is_not_written_into_the_void(ledger, path):
    record(ledger, receipt(), receipt())
    shutil.rmtree(path.parent)
    assert record(ledger, receipt()) == [0]
    with closing(open_store(path)) as store:
        assert size(Ledger(store)) == 1


def test_locked(ledger, path, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match=r"is locked.*try again"):
            record(ledger, receipt())
        assert size(ledger) == 0
    assert record(ledger, receipt()) == [0]


def test_full(ledger):
    record(ledger, receipt())
    with ledger.store.write() as tx:
        tx.one("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match=r"full; free some space"):
        record(ledger, *[receipt("x" * 2000)] * 20)
    assert size(ledger) == 1


def test_a_disk_that_fills_at_commit_loses_nothing_acknowledged(ledger):
    acknowledged = FORK.Value("i", 0)

    def fill():
        while True:
            record(ledger, receipt())
            acknowledged.value += 1

    def job():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
        with pytest.raises(StoreError, match="full"):
            fill()

    assert run_forked(job) == [0]
    assert size(ledger) == acknowledged.value > 0


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o444, 0o555), (None, 0o555)])
def test_read_only(file_mode, folder_mode):
    # Not under tmp_path, which another user cannot enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = Path(folder, "sayso.db")
        if file_mode:
            open_store(path).close()
            path.chmod(file_mode)
        os.chmod(folder, folder_mode)

        def job():
            entry = receipt()
            if os.geteuid() == 0:
                os.setuid(NOBODY)  # Permissions do not bind root.
            with pytest.raises(StoreError, match="read-only; give your user write access"):
                record(Ledger(open_store(path)), entry)

        assert run_forked(job) == [0]


@pytest.mark.parametrize("kept", [0, 4096])
def test_corrupt(ledger, path, kept):
    record(ledger, receipt())
    ledger.store.close()
    damaged = path.read_bytes()[:kept].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match=r"corrupt.*restore a backup"):
        record(Ledger(open_store(path)), receipt())
    assert path.read_bytes() == damaged


def test_a_newer_store_is_refused(ledger, path):
    with ledger.store.write() as tx:
        tx.execute("PRAGMA user_version = 999")
    with pytest.raises(StoreError, match=r"newer Sayso.*upgrade"):
        open_store(path)


def test_a_watcher_sleeps_while_nothing_is_committed(ledger):
    wakes = threading.Semaphore(0)
    with ledger.store.watch(wakes.release):
        assert wakes.acquire(timeout=30)
        assert size(ledger) == 0
        assert not wakes.acquire(timeout=0.2)


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "app.db"
    with closing(sqlite3.connect(path)) as raw:
        raw.execute("CREATE TABLE orders (id)")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="another program's"):
        open_store(path)
    assert path.read_bytes() == before


def test_paths_that_cannot_hold_a_store(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "sayso.db"):
        with pytest.raises(StoreError, match="cannot be opened"):
            open_store(path)
