import time

import pytest

from sayso.store import allowances, sessions, tenants

ODD = "a\udc80\0é"


@pytest.fixture
def tx(store):
    with store.write() as tx:
        tenants.create(tx, "other")
        yield tx


def test_the_first_workspace_stays(tx):
    sessions.remember(tx, "local", ODD, [])
    assert sessions.workspace_of(tx, "local", ODD) is None
    assert sessions.begin(tx, "local", ODD, f"/{ODD}") == f"/{ODD}"
    assert sessions.begin(tx, "local", ODD, "/elsewhere") == f"/{ODD}"
    assert sessions.workspace_of(tx, "other", ODD) is None


def test_facts_are_replaced_and_forgotten(tx):
    sessions.remember(tx, "local", "s", [("made", ODD, "1"), ("read", ODD, "2"), ("read", "b", "3")])
    sessions.remember(tx, "local", "s", [("made", ODD, ODD), ("read", "b", None), ("read", "never", None)])
    assert sessions.facts(tx, "local", "s") == [("made", ODD, ODD), ("read", ODD, "2")]
    assert sessions.facts(tx, "local", "t") == sessions.facts(tx, "other", "s") == []


def test_an_expected_call_is_taken_once(tx):
    changes = [("made", ODD, "1"), ("read", "b", None)]
    sessions.expect_call(tx, "local", "s", ODD, 3, "sha256:first", [])
    sessions.expect_call(tx, "local", "s", ODD, 4, "sha256:again", changes)
    assert sessions.facts(tx, "local", "s") == []
    assert sessions.take_call(tx, "other", "s", ODD) is None
    assert sessions.take_call(tx, "local", "s", ODD) == (4, "sha256:again", changes)
    assert sessions.take_call(tx, "local", "s", ODD) is None


def test_idle_sessions_and_stale_calls_are_cleaned_out(tx, monkeypatch):
    start = time.time()
    for name in ("idle", "busy"):
        sessions.begin(tx, "local", name, "/w")
        sessions.remember(tx, "local", name, [("made", "a", "1")])
        sessions.expect_call(tx, "local", name, "c", 0, "sha256:", [])
    for days in (20, 31):
        monkeypatch.setattr(time, "time", lambda days=days: start + days * 86400)
        sessions.begin(tx, "local", "busy", "/w")
    assert (sessions.workspace_of(tx, "local", "idle"), sessions.facts(tx, "local", "idle")) == (None, [])
    assert sessions.facts(tx, "local", "busy") == [("made", "a", "1")]
    assert sessions.take_call(tx, "local", "busy", "c") is None


def test_allowances_are_counted_by_tenant_name_and_time(tx):
    for tenant, name, at in [
        ("local", "a", 1),
        ("local", "a", 5),
        ("local", "a", 5),
        ("local", "b", 5),
        ("other", "a", 5),
    ]:
        allowances.spend(tx, tenant, name, at)
    assert [allowances.uses_since(tx, "local", "a", since) for since in (0, 5, 6)] == [3, 2, 0]
