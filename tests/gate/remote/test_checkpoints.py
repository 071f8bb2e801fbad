import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sayso import Action, Custody, Gate, VerificationError
from sayso.identity.principals import OWNER
from tests.support.proxy import proxying, rewriting
from tests.support.server import serving


def copy(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def write(url, key):
    """As a new process would."""
    with Custody(url, key) as custody:
        return custody.create("Totals", ["VAT"])


def rotate(served):
    with served.node.store.write() as tx:
        served.node.core("local").ledger.hand_over(tx, by=OWNER, seal_file=None)


def changing(change):
    def fault(handler):
        status, body = handler.forward()
        handler.reply(status, json.dumps(change(json.loads(body))).encode())

    return fault


def test_weakness_22_a_restored_store_is_noticed_before_acting_until_a_person_resets(tmp_path, sayso_home):
    with serving(tmp_path / "live.db") as served:
        key, port = served.key("user"), served.node.settings.port
        copy(tmp_path / "live.db", tmp_path / "backup.db")
        write(served.url, key)
    [kept] = (sayso_home / "checkpoints").glob("*.json")
    assert (kept.stat().st_mode & 0o777, key in kept.read_text()) == (0o600, False)

    with serving(tmp_path / "other.db", port=port) as served, pytest.raises(VerificationError, match="now the log"):
        write(served.url, served.key("user"))

    with serving(tmp_path / "backup.db", port=port) as served, Custody(served.url, key) as custody:
        with pytest.raises(VerificationError, match="rolled back") as alarm:
            custody.create("Totals", ["VAT"])
        assert f"deletes {kept}" in str(alarm.value)
        agent = served.key("agent")
        for _ in range(2):  # As long as the one that was seen, and then longer.
            with pytest.raises(VerificationError, match="forked"):
                custody.dispatch("agent")
            served.key("agent")
        with Gate.connect(served.url, agent) as gate, pytest.raises(VerificationError, match="forked"):
            gate.submit(Action.shell("ls"))
        assert (custody.list(), custody.dispatches()) == ([], [])
        kept.write_text("{")
        with pytest.raises(VerificationError, match="damaged"):
            custody.create("Totals", ["VAT"])
        kept.unlink()
        assert custody.create("Totals", ["VAT"]).state == "pending"


def test_an_agent_follows_only_a_whole_chain_of_handovers(store_location):
    with serving(store_location) as served, proxying(served.url) as proxy:
        key = served.key("orchestrator")
        write(proxy.url, key)
        rotate(served)
        rotate(served)

        def forged(handovers):
            handovers[1]["details"]["handover"] = handovers[0]["details"]["handover"]
            return handovers

        for spoil in (lambda _: [], lambda both: both[:1], lambda both: both[1:], forged):
            fault = changing(
                lambda shown, spoil=spoil: shown | {"handovers": shown["handovers"] and spoil(shown["handovers"])}
            )
            proxy.spoil("/consistency", fault, 2)
            with pytest.raises(VerificationError, match="never handed over"):
                write(proxy.url, key)
        assert write(proxy.url, key).state == "pending"


def test_tenants_and_concurrent_clients_share_a_home_and_a_false_checkpoint_is_refused(sayso_home):
    with serving() as served, proxying(served.url) as proxy:
        keys = [served.key("user"), served.key("user", tenant="acme")]
        with ThreadPoolExecutor(4) as pool:
            assert len({item.id for item in pool.map(lambda key: write(proxy.url, key), keys * 3)}) == 6
        [kept] = (sayso_home / "checkpoints").glob("*.json")
        assert set(json.loads(kept.read_text())["logs"]) == {"local", "acme"}
        proxy.spoil(
            "/consistency", changing(lambda shown: shown | {"checkpoint": shown["checkpoint"].replace("\n", "\n1", 1)})
        )
        with pytest.raises(VerificationError, match="signature"):
            write(proxy.url, keys[0])
        proxy.spoil("/consistency", rewriting(b"", b""))
        proxy.spoil("/consistency", changing(lambda shown: shown | {"proof": []}))
        with pytest.raises(VerificationError, match="accepted the call, but"):
            write(proxy.url, keys[0])

        before = proxy.count("/consistency")
        with Gate.connect(proxy.url, served.key("agent")) as gate:
            gate.submit(Action.shell("ls"))
            gate.submit(Action.shell("pwd"))
        assert proxy.count("/consistency") == before + 1


def test_an_unwritable_home_warns_and_remembers_in_the_process(tmp_path, monkeypatch, caplog):
    with serving() as served, proxying(served.url) as proxy:
        (tmp_path / "file").touch()
        monkeypatch.setenv("SAYSO_HOME", str(tmp_path / "file" / "home"))
        with Custody(proxy.url, served.key("user")) as custody:
            custody.create("Totals", ["VAT"])
            served.key("agent")
            proxy.spoil("/consistency", changing(lambda shown: shown | {"proof": []}))
            with pytest.raises(VerificationError, match="forked"):
                custody.create("Totals", ["VAT"])
    assert caplog.text.count("cannot write") == 1
