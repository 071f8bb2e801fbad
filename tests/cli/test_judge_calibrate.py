import json
from contextlib import closing

from sayso import Action, Gate
from sayso.ledger.log import Ledger
from sayso.store.database import open_store
from tests.support.commands import sayso
from tests.support.judges import mock_judge, says
from tests.support.opinions import judged, telling_calls


def test_with_no_store_it_says_how_to_begin_and_makes_none(sayso_home):
    assert "Add [judge]" in sayso("judge", "calibrate").stdout
    assert "no tenant" in sayso("judge", "calibrate", "--tenant", "acme", code=1).stderr
    assert not sayso_home.exists()


def test_it_prints_the_table_and_the_lines_for_the_policy():
    with closing(open_store()) as store:
        judged(Ledger(store), telling_calls(), shadow=True)
    output = sayso("judge", "calibrate").stdout
    assert ["0.80", "0.60", "142", "0", "0", "recommended"] in [line.split() for line in output.splitlines()]
    assert "probability = 0.8\n  margin = 0.6" in output


def test_it_joins_a_real_judges_answers_with_the_queues(sayso_home, tmp_path):
    sayso_home.mkdir(mode=0o700)
    replies = says("APPROVE", approve=0.55, escalate=0.45), says("APPROVE", approve=0.96, escalate=0.04)
    with mock_judge(*replies) as judge:
        (sayso_home / "policy.toml").write_text(judge.policy)
        with closing(Gate()) as gate:
            gate.reject(gate.submit(Action.shell("frobnicate one", cwd=tmp_path)).id, reason="no")
            gate.submit(Action.shell("frobnicate two", cwd=tmp_path))
    [curve] = json.loads(sayso("judge", "calibrate", "--json").stdout)["curves"]
    assert (curve["calls"], curve["refused"], curve["unseen"]) == (2, 1, 1)
    assert (curve["scorer"]["model"], curve["last_used"]) == ("mock", {"probability": 0.65, "margin": 0.3})
    assert curve["points"][0] == {"probability": 0.5, "margin": 0, "prompts": 0, "false_approvals": 1, "unseen": 1}
