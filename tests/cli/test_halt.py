import json
from contextlib import closing

import pytest

from sayso.ledger.log import Ledger
from sayso.store.database import open_store
from tests.support.commands import AtTerminal, sayso
from tests.support.ledgers import receipt, record
from tests.support.stores import tamper


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(open_store()) as store:
        record(Ledger(store), receipt(), receipt())
        yield Ledger(store)


def halted():
    return json.loads(sayso("tenant", "show", "--json").stdout)["halted"]


def test_the_owner_halts_and_lifts_only_at_a_terminal(ledger):
    assert "is not halted" in sayso("halt", "--lift", code=1).output
    assert "no tenant 'acme'" in sayso("halt", "--tenant", "acme", code=1).output
    assert "is halted" in sayso("halt", "--reason", "a key has leaked").stdout
    assert "already" in sayso("halt").stdout
    assert "a key has leaked" in sayso("doctor", code=1).stdout
    assert "at a terminal" in sayso("halt", "--lift", stdin="y\n", code=1).output
    assert halted()["cause"].endswith("a key has leaked")
    with AtTerminal("halt", "--lift", typed="y\n") as terminal:
        assert terminal.end() == 0, terminal.screen()
    assert halted() is None
    assert "Verified 4 entries" in sayso("log", "verify").stdout


def test_settings_are_set_one_by_one(ledger):
    sayso("tenant", "set", code=2)
    assert "anchor is not enforced" in sayso("doctor").stdout
    sayso("tenant", "set", "--separation", "chain", "--distinct-parties")
    tenant = json.loads(sayso("tenant", "set", "--require-anchor", "--json").stdout)
    assert (tenant["separation"], tenant["distinct_parties"], tenant["anchor_enforced"]) == ("chain", True, True)
    assert "agent_rooted" in sayso("tenant", "show").stdout
    assert "has no passkey" in sayso("doctor", code=1).stdout


def test_verify_halts_for_damage_and_not_for_a_wrong_pin(ledger, tmp_path, sayso_home):
    with closing(open_store(tmp_path / "other" / "sayso.db")) as store:
        foreign = Ledger(store).head()
    (tmp_path / "foreign").write_text(foreign.note)
    (tmp_path / "mistyped").write_text(ledger.head().note.replace("\n2\n", "\n3\n"))
    for pin in (("--key", foreign.key), ("--checkpoint", "foreign"), ("--checkpoint", "mistyped")):
        sayso("log", "verify", *pin, code=1)
    sayso("log", "export", "export")
    (tmp_path / "export").write_text((tmp_path / "export").read_text().replace('"allow"', '"deny"'))
    sayso("log", "verify", "export", code=1)
    assert halted() is None

    tamper(sayso_home / "sayso.db", "DELETE FROM ledger WHERE position = 1")
    assert "is halted" in sayso("log", "verify", "--key", foreign.key, code=1).stderr
    assert "entry 1 is missing" in halted()["cause"]


def test_verify_halts_when_the_store_has_lost_what_it_signed(ledger, tmp_path, sayso_home):
    earlier = ledger.head().note
    record(ledger, receipt())
    (tmp_path / "latest").write_text(ledger.head().note)
    drop = "DELETE FROM ledger_terms WHERE position = 2; DELETE FROM ledger WHERE position = 2"
    tamper(sayso_home / "sayso.db", f"{drop}; UPDATE checkpoints SET note = '{earlier}'")
    sayso("log", "verify")
    sayso("log", "verify", "--checkpoint", "latest", code=1)
    assert "truncated" in halted()["cause"]
