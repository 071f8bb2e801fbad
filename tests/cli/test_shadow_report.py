import json
from contextlib import closing

from sayso.ledger.log import Ledger
from sayso.store.database import open_store, store_exists
from tests.support.commands import sayso
from tests.support.shadows import watched


def test_with_no_store_it_says_how_to_begin_and_makes_none():
    printed = sayso("shadow", "report").stdout
    assert printed.startswith("Not ready")
    assert "sayso install claude-code --shadow" in printed
    assert "sayso shadow start FILE" in sayso("shadow", "report", "--candidate").stdout
    assert json.loads(sayso("shadow", "report", "--json").stdout)["status"] == "no_evidence"
    assert "no tenant" in sayso("shadow", "report", "--tenant", "acme", code=1).output
    assert "such as" in sayso("shadow", "report", "--since", "soon", code=2).output
    assert not store_exists()


def test_it_lists_each_disagreement_as_plain_text():
    with closing(open_store()) as store:
        ledger = Ledger(store)
        watched(ledger, "ls", "allow", "asked", "ran")
        index = watched(ledger, "ls", "allow", "asked", "refused", summary="echo \x1b[2J\u202e")
        watched(ledger, "make", "ask", "ran", rule="risky")
        watched(ledger, "wanted", "deny", "approved")
    printed = sayso("shadow", "report").stdout
    for expected in ("1 of 3 (33%)", "10 s of 20 s", r"echo \x1b[2J\u202e", f"log show {index}", "risky", "wanted"):
        assert expected in printed
    assert json.loads(sayso("shadow", "report", "--json").stdout)["false_passes"]["latest"][0]["receipt"] == index
    assert "earlier --since" in sayso("shadow", "report", "--since", "2999-01-01").stdout
