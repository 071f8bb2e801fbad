"""These commands really run, so each is harmless whatever the gate says."""

import os
import signal
import subprocess

import pytest

from sayso import Gate, NotApproved
from tests.support.commands import PATIENCE, SAYSO, eventually, queued, sayso

POLICY = """
[[rule]]
name = "held"
when = { target = "**/held*" }
verdict = "ask"

[[rule]]
name = "never"
when = { target = "**/never*" }
verdict = "deny"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, sayso_home, monkeypatch):
    sayso_home.mkdir()
    (sayso_home / "policy.toml").write_text(POLICY)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def start():
    started = []

    def start(*args):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen([*SAYSO, "run", *args], text=True, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def finish(process, stdin=None):
    out, err = process.communicate(stdin, timeout=PATIENCE)
    return process.returncode, out, err


def held_id():
    return eventually(queued)[0]["id"]


def state_of(request_id):
    with Gate() as gate:
        return gate.get(request_id).state


def test_a_line_has_our_streams_and_gives_its_status(start):
    assert finish(start("--", "cat; echo oops >&2; exit 7"), "hello") == (7, "hello", "oops\n")


def test_several_arguments_are_an_argv_in_the_given_directory(folder):
    (folder / "inner").mkdir()
    sayso("run", "--cwd", "inner", "touch", "-m", "a b; c")
    assert os.listdir(folder / "inner") == ["a b; c"]


def test_the_environment_cannot_change_what_runs(folder, monkeypatch):
    (folder / "startup").write_text("touch from-startup\n")
    monkeypatch.setenv("BASH_ENV", str(folder / "startup"))
    monkeypatch.setenv("BASH_FUNC_touch%%", "() { command touch from-function; }")
    monkeypatch.setenv("SHELLOPTS", "noexec")
    sayso("run", "touch wanted")
    assert sorted(os.listdir(folder)) == ["startup", "wanted"]


def test_denied_exits_4(folder):
    assert "(never)" in sayso("run", "touch never", code=4).stderr
    assert not os.listdir(folder)


def test_invariant_6_reject_has_no_side_effects(start, folder):
    process = start("touch held")
    request_id = held_id()
    process.stderr.readline()
    assert f"sayso approve {request_id}" in process.stderr.readline()
    sayso("reject", request_id, "--reason", "not today")
    status, _, err = finish(process, "y\n")
    assert (status, "not today" in err, os.listdir(folder)) == (3, True, [])


def test_invariant_4_an_edit_runs_as_edited_and_is_told(start, folder):
    process = start("touch held")
    request_id = held_id()
    sayso("edit", request_id, "--command", "touch other")
    sayso("approve", request_id)
    status, _, err = finish(process)
    assert (status, "A person edited" in err, os.listdir(folder)) == (0, True, ["other"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_a_request_with_no_key(start, number):
    process = start("touch held")
    request_id = held_id()
    process.send_signal(number)
    assert (finish(process)[0], state_of(request_id)) == (3, "cancelled")


def test_a_request_with_no_key_leaves_the_queue_when_its_caller_is_killed(start):
    process = start("touch held")
    request_id = held_id()
    process.kill()
    finish(process)
    assert (queued(), state_of(request_id)) == ([], "cancelled")


def test_a_timeout_cancels_a_request_with_no_key():
    assert "nobody answered in time" in sayso("run", "--timeout", "0.05", "touch held", code=3).stderr
    assert queued() == []


def test_invariant_5_a_key_outlives_its_caller_and_runs_once(folder):
    line = ("run", "--key", "k", "--timeout", "0", "echo x >> held; exit 9")
    assert "stays open" in sayso(*line, code=3).stderr
    request_id = held_id()
    sayso("approve", request_id)
    with Gate() as gate, pytest.raises(NotApproved, match="only by whoever made it"):
        gate.execute(request_id, lambda command: None)
    sayso(*line, code=9)
    assert "not run again" in sayso(*line, code=9).stderr
    assert (folder / "held").read_text() == "x\n"
    assert "another payload" in sayso("run", "--key", "k", "touch other", code=1).stderr


def test_a_script_that_changed_after_its_approval_is_asked_again(folder):
    line = ("run", "--key", "k", "--timeout", "0", "bash job.sh")
    (folder / "job.sh").write_text("touch held\n")
    sayso(*line, code=3)
    sayso("approve", held_id())
    (folder / "job.sh").write_text("touch held-too\n")
    assert "again, because a script" in sayso(*line, code=3).stderr
    assert "Again    asked again, because a script" in sayso("queue").stdout
    assert os.listdir(folder) == ["job.sh"]


def test_a_signal_reaches_the_command_and_its_end_is_stored(start, folder):
    line = ("--key", "k", "touch started; read -r line")
    process = start(*line)
    eventually((folder / "started").exists)
    process.terminate()
    assert process.wait(PATIENCE) == 143
    sayso("run", *line, code=143)


def test_a_killed_run_is_not_repeated_until_a_person_resolves_it(start, folder):
    line = ("--key", "k", "touch started; read -r line")
    process = start(*line)
    eventually((folder / "started").exists)
    process.kill()
    finish(process)
    (folder / "started").unlink()
    assert "sayso resolve" in sayso("run", *line, code=1).stderr
    sayso("resolve", held_id(), "--ran")
    sayso("run", *line)
    assert not os.listdir(folder)


def test_giving_up_on_a_keyed_request_tells_of_its_edit():
    line = ("run", "--key", "k", "--timeout", "0", "--", "touch held")
    sayso(*line, code=3)
    sayso("edit", held_id(), "--command", "touch held-instead")
    assert 'command is "touch held-instead"' in sayso(*line, code=3).stderr
