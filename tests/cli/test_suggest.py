import json
from contextlib import closing

from sayso import Action, Gate
from tests.support.commands import sayso


def answer(command, cwd, how="approve"):
    with closing(Gate()) as gate:
        request = gate.submit(Action.shell(command, cwd=cwd))
        if how == "approve":
            gate.approve(request.id, digest=request.digest)
        elif how == "edit":
            gate.edit(request.id, {"command": "true"})
        else:
            gate.reject(request.id, reason="no")


def test_with_little_history_it_says_so():
    assert "too little history: 0 approvals" in sayso("policy", "suggest").stdout


def test_it_writes_only_after_a_yes_and_then_has_nothing_to_add(tmp_path, sayso_home):
    for number in range(3):
        answer(f"gh pr create --title t{number}", tmp_path)
    assert "Would have saved 3 prompts" in sayso("policy", "suggest").stdout
    sayso("policy", "suggest", "--write", stdin="n\n", code=1)
    assert not (sayso_home / "policy.toml").exists()
    sayso("policy", "suggest", "--write", stdin="y\n")
    sayso("check", "--cwd", tmp_path, "gh pr create --fill")
    assert "Nothing to suggest" in sayso("policy", "suggest").stdout


def test_an_edit_counts_as_a_refusal_even_before_since(tmp_path):
    answer("gh pr create --title bad", tmp_path, "edit")
    since = json.loads(sayso("log", "--json", "-n", "1").stdout)["entry"]["time"]
    for number in range(3):
        answer(f"gh pr create --title t{number}", tmp_path)
    found = json.loads(sayso("policy", "suggest", "--since", since, "--json").stdout)
    assert (found["suggestions"], found["withheld"]) == ([], 1)
