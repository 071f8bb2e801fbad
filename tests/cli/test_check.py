import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sayso.cli.main import main
from sayso.gate.rehearsal import Rehearsal

LINES = [
    {"id": "é", "command": "echo é > new.txt", "session": "one"},
    {"id": 2, "command": "rm -rf data"},
    {"tool": "Write", "args": {"file_path": "sayso.toml", "content": ""}},
]


def check(world, *arguments):
    return CliRunner().invoke(main, ["check", "--cwd", str(world.project), *arguments])


def batch(world, tmp_path, content):
    (tmp_path / "batch.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = check(world, "--batch", str(tmp_path / "batch.jsonl"))
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def jsonl(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


@pytest.mark.parametrize(("command", "code"), [("rm -rf build", 0), ("rm -rf data", 3), ("rm -rf ~", 4)])
def test_the_exit_code_is_the_verdict(world, command, code):
    assert check(world, command).exit_code == code


@pytest.mark.parametrize("arguments", [(), ("true", "--batch", "-"), ("rm", "x")])
def test_wrong_usage_exits_2(world, arguments):
    assert check(world, *arguments).exit_code == 2


@pytest.mark.parametrize("arguments", [("true",), ("--batch", "-")])
def test_a_broken_policy_exits_1_and_names_its_line(world, tmp_path, arguments):
    (tmp_path / "p.toml").write_text("\ntreshold = 5\n")
    result = check(world, "--policy", str(tmp_path / "p.toml"), *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "p.toml:2" in result.stderr


def test_the_answer_has_the_designed_shape(world):
    answer = json.loads(check(world, "--json", "rm -rf data").stdout)
    assert list(answer) == ["id", "verdict", "score", "reasons", "effects"]
    assert [list(reason) for reason in answer["reasons"]] == [["rule", "code", "weight", "message"]] * 2
    assert answer["score"] == sum(reason["weight"] for reason in answer["reasons"])
    assert answer["effects"][0]["detail"] == "deletes 1 file; 1 is in no commit: data/results.csv"


def test_people_see_the_cause_underlined_and_what_would_clear_it(world):
    lines = check(world, "echo 日本 && rm -rf data").stdout.splitlines()
    assert lines[lines.index("  echo 日本 && rm -rf data") + 1] == " " * 22 + "^^^^"
    assert "[[allow]]" in lines


def test_a_command_cannot_steer_the_terminal(world):
    output = check(world, "rm '\x1b[2J\u202e' ~/x").stdout
    assert "\\x1b[2J\\u202e" in output
    assert not {"\x1b", "\u202e"} & set(output)


@pytest.mark.parametrize(
    "spell",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n\r\n  \r\n").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_a_batch_reads_the_same_however_it_was_saved(world, tmp_path, spell):
    answers = batch(world, tmp_path, spell(jsonl(LINES)))
    assert [(answer["id"], answer["verdict"]) for answer in answers] == [("é", "allow"), (2, "ask"), (None, "deny")]
    assert not any("error" in answer for answer in answers)


@pytest.mark.parametrize(
    "line",
    [
        b"ls",
        b"[]",
        b"{}",
        b'{"command": 1}',
        b'{"command": "ls", "tool": "Read"}',
        b'{"command": "rm -rf ~", "command": "true"}',
        b'{"tool": "Read", "args": []}',
        b'{"command": "true", "cwd": "a\\u0000"}',
        b'{"command": "echo \xe9"}',
        b'{"command": "true", "id": NaN}',
        b'{"command": "true", "id": 1e999}',
        b"[" * 100_000,
        b"x" * 17_000_000,
    ],
    ids=lambda line: repr(line[:40]),
)
def test_a_bad_line_asks_and_the_batch_goes_on(world, tmp_path, line):
    bad, good = batch(world, tmp_path, line + b'\n{"command": "true"}\n')
    assert (bad["verdict"], good["verdict"]) == ("ask", "allow")
    assert bad["error"]["message"].startswith("line 1: ")
    assert bad["error"]["code"] != "internal_error"


def test_a_crash_on_a_line_is_no_allow(world, tmp_path, monkeypatch):
    monkeypatch.setattr(Rehearsal, "check", lambda *_: 1 / 0)
    [answer] = batch(world, tmp_path, '{"command": "true"}')
    assert (answer["verdict"], answer["error"]["code"]) == ("ask", "internal_error")


def test_lines_of_one_session_see_what_the_allowed_ones_did(world, tmp_path):
    steps = [("a", "mv data build/"), ("b", "rm -rf build"), ("a", "rm -rf build")]
    steps += [("c", "mv data build/; frobnicate"), ("c", "rm -rf build")]
    answers = batch(world, tmp_path, jsonl({"session": session, "command": command} for session, command in steps))
    assert [answer["verdict"] for answer in answers] == ["allow", "allow", "ask", "ask", "allow"]


def test_standard_input_is_answered_line_by_line(world):
    command = [sys.executable, "-m", "sayso", "check", "--batch", "-"]
    with subprocess.Popen(command, cwd=world.project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"command": "true"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["verdict"] == "allow"
    assert process.returncode == 0


def test_the_demo_shows_every_verdict_and_leaves_nothing(sayso_home):
    result = CliRunner().invoke(main, ["demo"])
    assert "5 allowed, 5 held, 3 denied. The ledger's 13 receipts verify" in result.stdout
    assert not sayso_home.exists()
