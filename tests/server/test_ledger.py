import json
from base64 import b64decode

import httpx
import pytest
from click.testing import CliRunner

from sayso.cli.main import main
from sayso.ledger import merkle
from sayso.ledger.export import export_chunks
from sayso.ledger.notes import VerifierKey, open_checkpoint
from sayso.store.database import location_of
from tests.support.ledgers import receipt, record
from tests.support.server import FORCE_PUSH, code_of
from tests.support.stores import tamper


def opened(answer):
    checkpoint = open_checkpoint(answer["checkpoint"], VerifierKey.parse(answer["key"]))
    assert (checkpoint.size, checkpoint.root) == (answer["size"], b64decode(answer["root"]))
    return checkpoint


def listed(person, **query):
    return [each["index"] for each in person.get("/v1/ledger/entries", params=query).json()["entries"]]


def test_a_client_can_prove_its_receipt_and_that_the_ledger_only_grew(agent):
    old = opened(agent.get("/v1/ledger/checkpoint").json())
    index = agent.post("/v1/requests", json=FORCE_PUSH).json()["receipt"]
    shown = agent.get(f"/v1/ledger/entries/{index}").json()
    now, stored = opened(shown), b64decode(shown["stored"])
    assert json.loads(stored) == shown["entry"]
    merkle.check_inclusion(merkle.leaf_hash(stored), index, now.size, list(map(b64decode, shown["proof"])), now.root)
    grown = agent.get("/v1/ledger/consistency", params={"from": old.size}).json()
    merkle.check_consistency(old.size, old.root, now.size, opened(grown).root, list(map(b64decode, grown["proof"])))
    for size in (now.size + 1, -1, "x"):
        assert code_of(agent.get("/v1/ledger/consistency", params={"from": size})) == (400, "invalid_input")


def test_an_agent_reaches_only_its_own_entries(served, agent, person):
    request = agent.post("/v1/requests", json=FORCE_PUSH).json()
    served.client("agent", "other").post("/v1/requests", json=FORCE_PUSH)
    person.post(f"/v1/requests/{request['id']}/reject", json={})
    everything = listed(person)
    answers = {index: agent.get(f"/v1/ledger/entries/{index}") for index in (*everything, 999, 10**30)}
    own = {request["receipt"], *listed(person, request=request["id"])}
    assert len(own) == 3
    assert {index for index, answer in answers.items() if answer.status_code == 200} == own
    for index in answers.keys() - own:
        assert answers[index].json()["error"] == {"code": "not_found", "message": f"there is no entry {index}"}
    assert {person.get(f"/v1/ledger/entries/{index}").status_code for index in everything} == {200}
    stranger = served.client("user", "ada", tenant="other")
    assert code_of(stranger.get(f"/v1/ledger/entries/{max(own)}")) == (404, "not_found")
    assert listed(stranger, request=request["id"]) == []


def test_entries_are_paged_and_filtered(served, person):
    made = record(served.node.core("local").ledger, *(receipt("x", "ask", "forced", name) for name in "aab"))[::-1]
    first = person.get("/v1/ledger/entries", params={"verdict": "ask", "limit": 2}).json()
    rest = person.get("/v1/ledger/entries", params={"verdict": "ask", "before": first["next"]}).json()
    assert ([each["index"] for each in first["entries"] + rest["entries"]], rest["next"]) == (made, None)
    assert listed(person, rule="forced", session="a", since="0001-01-01T00:00:00") == made[1:]
    assert listed(person, until="2001-01-01T00:00:00Z") == listed(person, rule="\0") == []
    for query in ({"verdict": "x"}, {"before": 2**63}, {"since": "soon"}, {"limit": 0}):
        assert code_of(person.get("/v1/ledger/entries", params=query)) == (400, "invalid_input")


def test_a_long_export_verifies_and_is_one_snapshot(served, person):
    ledger = served.node.core("local").ledger
    record(ledger, *[receipt()] * 450)
    head, whole = ledger.head(), person.get("/v1/ledger/export").content
    result = CliRunner().invoke(main, ["log", "verify", "-", "--key", str(head.key), "--json"], input=whole)
    assert json.loads(result.stdout)["size"] == head.checkpoint.size
    chunks = export_chunks(ledger, head)
    first = next(chunks)
    record(ledger, receipt())
    assert len(first) < len(whole) / 2
    assert first + b"".join(chunks) == whole


def test_a_damaged_ledger_is_not_exported_as_whole(served, person):
    record(served.node.core("local").ledger, *[receipt()] * 250)
    tamper(location_of(None), "UPDATE ledger SET body = 'x' WHERE position = 240")
    with pytest.raises(httpx.RemoteProtocolError):
        person.get("/v1/ledger/export")
    tamper(location_of(None), "UPDATE ledger SET body = 'x' WHERE position = 5")
    assert code_of(person.get("/v1/ledger/export")) == (500, "verification_failed")
    assert person.get("/v1/ledger/entries", params={"before": 6}).json()["entries"][0] == {"index": 5, "entry": None}
