"""What must be true of every request in a store, whatever has happened to it."""

import json
import os

from sayso.ledger.audit import Pins
from sayso.ledger.search import Filter
from sayso.ledger.stored import verify_store
from sayso.store.database import is_url
from tests.support.hooks import wait_until
from tests.support.postgres import run_sql


def stories(gate):
    """Each request's steps, oldest first, from a ledger that verifies and agrees with the requests and permits."""
    ledger = gate._core.ledger
    verify_store(ledger, Pins())
    told = {}
    for _, body in reversed(ledger.find(Filter(), 10_000)):
        if (entry := json.loads(body))["type"] == "step":
            told.setdefault(entry["request"], []).append(entry)
    with ledger.store.read() as tx:
        states = dict(tx.all("SELECT id, state FROM requests"))
        stored = {id: json.loads(body) for id, body in tx.all("SELECT request, body FROM payloads")}
        used = [id for (id,) in tx.all("SELECT id FROM permits WHERE state = 'used'")]
        live = {id for (id,) in tx.all("SELECT id FROM permits WHERE state = 'live'")}
    assert {id: steps[-1]["state"] for id, steps in told.items()} == states
    assert {id: (steps[-1]["state"], steps[-1]["digest"]) for id, steps in told.items()} == {
        id: (record["request"]["state"], record["request"]["digest"]) for id, record in stored.items()
    }
    started = [step["permit"] for steps in told.values() for step in steps if step["event"] == "started"]
    assert sorted(started) == sorted(used)
    assert live == {record["permit"] for id, record in stored.items() if states[id] == "approved"}
    return told


def claims(gate):
    """Those that are held, or that have left something behind."""
    if is_url(location := gate._core.location):
        return run_sql(
            location,
            "SELECT objid FROM pg_locks JOIN pg_database ON oid = database"
            " WHERE locktype = 'advisory' AND datname = current_database()",
        )
    return os.listdir(location + ".running")


def wait_for_the_dead(gate):
    """PostgreSQL takes a moment to notice that a client has died."""
    wait_until(lambda: not (is_url(gate._core.location) and claims(gate)))


def events(gate, request_id):
    return [step["event"] for step in stories(gate)[request_id]]
