import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Action, Gate, SaysoError
from sayso.gate.witness import Witness
from sayso.ledger.search import Filter
from sayso.model import limits


def record(world, command, call="call"):
    return world.core.record(world.action(command, "session"), host="test", call=call).decision.verdict


def ran(world, command, call="call"):
    world.core.record_run(world.action(command, "session"), host="test", call=call, succeeded=True)


def set_policy(world, text):
    world.write({".sayso/policy.toml": text}, world.home)


def test_check_records_nothing(own_world):
    decision = Gate().check(Action.shell("rm -rf data", cwd=own_world.project, session="session"))
    assert (decision.verdict, decision.score) == ("ask", sum(reason.weight for reason in decision.reasons))
    assert [path.name for path in (own_world.home / ".sayso").iterdir()] == ["policy.toml"]


@pytest.mark.parametrize("preset", ["strict", "service"])
def test_other_presets_ask_before_running_code(world, preset):
    assert Gate(preset).check(world.action("pytest")).verdict == "ask"
    assert Gate(preset).check(world.action("echo hi")).verdict == {"strict": "allow", "service": "ask"}[preset]


def test_invariant_1_fail_closed_when_a_look_up_runs_out_of_time(world, monkeypatch):
    world.expect("allow", "rm -rf build")
    monkeypatch.setattr(limits, "LOOKUP_SECONDS", 0)
    assert "could not be counted" in world.expect("ask", "rm -rf build").effects[0].detail


def test_one_rule_covers_every_spelling(own_world):
    set_policy(own_world, '[[rule]]\nname = "keep"\nwhen = { operation = "file.delete" }\nverdict = "deny"\n')
    for command in ("rm -rf build", "find build -delete", "echo build | xargs rm -r", "unlink docs/a.txt"):
        own_world.expect("deny", command)


def test_a_file_is_the_sessions_own_only_once_the_call_has_run(own_world):
    assert record(own_world, "echo x > mine.txt") == "allow"
    own_world.write({"mine.txt": "x\n"})
    assert record(own_world, "rm mine.txt", "early") == "ask"
    ran(own_world, "echo x > mine.txt")
    assert record(own_world, "rm mine.txt", "late") == "allow"
    (own_world.project / "mine.txt").unlink()
    ran(own_world, "rm mine.txt", "late")
    own_world.write({"mine.txt": "somebody else's\n"})
    assert record(own_world, "rm mine.txt") == "ask"


def test_having_read_a_file_counts_only_until_it_changes(own_world):
    record(own_world, "cat notes.md")
    ran(own_world, "cat notes.md")
    assert record(own_world, "echo x > notes.md", "first") == "allow"
    own_world.write({"notes.md": "ideas, and more of them\n"})
    assert record(own_world, "echo x > notes.md", "second") == "ask"


def test_the_workspace_is_where_the_session_began(own_world):
    record(own_world, "cd ~/notes")
    moved = Action.shell("touch new.txt", cwd=own_world.home / "notes", session="session")
    assert own_world.core.check(moved).verdict == "ask"


def test_the_home_directory_is_never_a_workspace(world):
    assert world.core.check(Action.shell("touch new.txt", cwd=world.home)).verdict == "ask"


def test_worktrees_are_part_of_the_workspace(own_world):
    own_world.expect("ask", "touch ../second/new.txt")
    own_world.git("worktree", "add", "-q", "../second")
    own_world.expect("allow", "touch ../second/new.txt")


def test_a_limited_allow_is_spent_once_a_use(own_world):
    set_policy(
        own_world,
        '[[allow]]\nname = "two"\nwhen = { kind = "write" }\naccepts = ["outside-workspace"]\n'
        'limit = { count = 2, per = "day" }\n',
    )
    assert record(own_world, "touch inside.txt") == "allow"
    with ThreadPoolExecutor(6) as pool:
        verdicts = list(pool.map(lambda call: record(own_world, "touch ~/outside.txt", str(call)), range(6)))
    assert sorted(verdicts) == ["allow"] * 2 + ["ask"] * 4
    assert own_world.check("touch ~/outside.txt").verdict == "ask"


def test_a_receipt_and_its_run_are_linked(own_world):
    record(own_world, "touch a")
    ran(own_world, "touch a")
    run, receipt = (json.loads(body) for _, body in own_world.core.ledger.find(Filter(), 10))
    assert (receipt["verdict"], receipt["session"], run["receipt"]) == ("allow", "session", 0)


def test_users_describe_their_own_programs_and_tools(own_world):
    set_policy(
        own_world,
        '[program.shipit.command]\nstatus = "read remote"\nwipe = { operands = "delete-tree..." }\n'
        '[tool."mcp__fs__*"]\nargs = { path = "write" }\n',
    )
    own_world.expect("allow", "shipit status && shipit wipe build")
    own_world.expect("ask", "shipit wipe data")
    own_world.expect("ask", "shipit deploy")
    own_world.expect("allow", ("mcp__fs__save", {"path": "new.txt"}))
    own_world.expect("deny", ("mcp__fs__save", {"path": "sayso.toml"}))
    own_world.expect("ask", ("mcp__fs__save", {"file": "new.txt"}))


@pytest.mark.parametrize("line", ['operands = "raed..."', 'does = "sing"', 'flag = "-v"', 'handler = "shells.shell"'])
def test_a_faulty_description_names_its_line(own_world, line):
    set_policy(own_world, f"threshold = 50\n\n[program.shipit]\n{line}\n")
    with pytest.raises(SaysoError, match=r"policy\.toml:3: \[program\.shipit\]"):
        own_world.check("true")


def test_the_public_names_load_lazily():
    code = "import sys, sayso; assert 'msgspec' not in sys.modules; from sayso import *; print(Gate)"
    assert "Gate" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_stores_url_is_not_among_the_paths_that_a_witness_sends(monkeypatch, tmp_path):
    monkeypatch.setenv("SAYSO_STORE", "postgresql://sayso:hunter2@db.example/sayso")
    assert "hunter2" not in repr(Witness().observe(Action.shell("ls", cwd=tmp_path), ""))
