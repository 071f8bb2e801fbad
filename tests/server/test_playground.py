import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.server import code_of


@pytest.fixture
def draft(person):
    opening = person.get("/v1/playground").json()
    return {"policy": opening["policy"], "calls": opening["calls"]}


def scored(person, draft, **changes):
    return person.post("/v1/playground/score", json=draft | changes).raise_for_status().json()


def test_the_threshold_alone_decides_the_ten_calls(person, draft):
    assert len(draft["calls"]) == 10
    for threshold in (1, 25, 26, 50, 100):
        scores = scored(person, draft, policy=draft["policy"].replace("threshold = 50", f"threshold = {threshold}"))
        assert scores["threshold"] == threshold
        for decision in scores["decisions"]:
            assert decision["verdict"] == ("ask" if decision["score"] >= threshold else "allow")
            assert {reason["code"] for reason in decision["reasons"]} <= {"WEIGHT"}


def test_the_calls_run_from_harmless_to_one_rule_in_each_dimension(person, draft):
    decisions = scored(person, draft)["decisions"]
    points = [decision["score"] for decision in decisions]
    assert points == sorted(points)
    assert (points[0], points[-1]) == (0, 100)
    fired = {reason["rule"] for reason in decisions[-1]["reasons"]}
    assert fired == {"drastic", "production", "irreversible", "sensitive"}
    assert "unknown" not in {effect["kind"] for decision in decisions for effect in decision["effects"]}


def test_the_starting_policy_is_flagged_and_the_default_is_not(person, draft):
    assert len(scored(person, draft)["warnings"]) == 1
    lax = draft["policy"].replace("threshold = 50", "threshold = 70")
    assert "cannot understand" in scored(person, draft, policy=lax)["warnings"][0]
    live = scored(person, draft, policy="")
    assert live["warnings"] == []
    assert "deny" in {decision["verdict"] for decision in live["decisions"]}


@pytest.mark.parametrize(
    ("policy", "line", "words"),
    [("\n\nthreshhold = 3", 3, 'did you mean "threshold"'), ("\n[[rule", 2, "TOML"), ('\n[tool.x]\ndoes = "?"', 2, "")],
)
def test_a_mistake_comes_with_its_line(person, draft, policy, line, words):
    scores = scored(person, draft, policy=policy)
    assert (scores["mistake"]["line"], scores["decisions"]) == (line, [])
    assert words in scores["mistake"]["message"]


def test_it_stores_nothing_and_changes_nothing(served, person, draft):
    path = served.node.core("local").location

    def state():
        with closing(sqlite3.connect(path)) as db:
            return list(db.iterdump()), Path(path).read_bytes(), Path(f"{path}-wal").read_bytes()

    before, live = state(), person.get("/v1/policy").json()
    scored(person, draft)
    scored(person, draft, policy="broken")
    assert (state(), person.get("/v1/policy").json()) == (before, live)


def test_it_does_not_look_at_the_servers_disk(person, draft, tmp_path):
    calls = [{"command": "bash run.sh", "cwd": str(tmp_path)}]
    before = scored(person, draft, calls=calls)
    (tmp_path / "run.sh").write_text("cat private-notes\n")
    assert scored(person, draft, calls=calls) == before


@pytest.mark.parametrize(
    "change",
    [
        {"policy": "#" * 100_001},
        {"calls": [{"command": "ls"}] * 51},
        {"calls": [{"command": "x" * 10_001}]},
        {"calls": [{"tool": "Write", "args": {"content": "x" * 10_001}}]},
        {"calls": [{}]},
        {"calls": [{"command": "ls", "cwd": "relative"}]},
        {"calls": [{"command": "ls", "cwd": "/\0"}]},
    ],
)
def test_its_inputs_are_bounded(person, draft, change):
    assert code_of(person.post("/v1/playground/score", json=draft | change)) == (400, "invalid_input")
