"""The custody example, judged by what its bare repository holds."""

import json

from examples.custody.__main__ import play
from examples.custody.party import git


def test_main_reaches_the_bare_repository_once_and_only_when_verified(tmp_path, capfd):
    origin = tmp_path / "origin.git"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "--bare", str(origin))
    git(origin, "config", "core.logAllRefUpdates", "true")
    play(tmp_path)
    reworked, rejected = git(origin, "rev-list", "main").split()
    assert git(origin, "log", "--walk-reflogs", "--format=%H", "main").split() == [reworked]
    assert json.loads(git(origin, "show", "main:prices.json")) == {"net": 100, "gross": 120}
    assert [line[13:] for line in capfd.readouterr().out.splitlines()][1:-1] == [
        f"commits {rejected[:7]} as attempt 1",
        "tries to verify its own work: self_verify_blocked",
        f"the gate holds the push. The commit {rejected[:7]} is not verified; origin has nothing",
        f"rejects {rejected[:7]}: gross is 100, not 120",
        f"commits {reworked[:7]} as attempt 2",
        f"the gate holds the push. The commit {reworked[:7]} is not verified; origin has nothing",
        f"verifies {reworked[:7]}",
        f"the gate passes the push; origin has {reworked[:7]}",
    ]
