"""The real CLI, gated by what `sayso install` wrote. Every command is a `touch` in a scratch folder."""

import subprocess
import sys

import pytest

from tests.support import claude_code, hooks
from tests.support.claude_code import bash
from tests.support.hooks import ASKED_NAME, DENIED_NAME

# Without this the host's own refusal would hide a gate that fails open.
HOST_ALLOWS_BASH = ["--allowedTools", "Bash"]


@pytest.fixture
def install(sayso_home, project):
    hooks.write_policy(sayso_home)
    command = [sys.executable, "-m", "sayso", "install", "claude-code"]
    return lambda *options: subprocess.run([*command, *options], cwd=project, check=True, capture_output=True)


@pytest.fixture
def agent(sayso_home, project):
    return lambda *script, **options: claude_code.run(script, home=sayso_home.parent, project=project, **options)


def test_a_harmless_command_runs_unprompted_and_is_recorded(install, agent, project, tmp_path):
    install()
    run = agent(bash("touch notes.txt"), bash("touch absent/notes.txt"))
    assert (project / "notes.txt").exists()
    assert run.output["permission_denials"] == []
    allowed, ran, _, failed = hooks.ledger(tmp_path)
    assert (allowed["verdict"], allowed["host"], allowed["call"]) == ("allow", "claude-code", "toolu_1")
    assert allowed["session"] == run.output["session_id"]
    assert (ran["type"], ran["receipt"], ran["succeeded"], ran["action"]) == ("ran", 0, True, allowed["action"])
    assert (failed["type"], failed["receipt"], failed["succeeded"]) == ("ran", 2, False)


def test_denied_and_asked_commands_do_not_run_and_the_model_hears_why(install, agent, project):
    install()
    script = [bash(f"touch {name}") for name in (DENIED_NAME, ASKED_NAME, "notes.txt")]
    denied, asked, _ = agent(*script, options=HOST_ALLOWS_BASH).results
    assert [path.name for path in project.glob("*.txt")] == ["notes.txt"]
    assert "That file is off limits" in denied
    assert "Do not retry" in denied
    assert "needs a second look" in asked


def test_guard_only_in_a_project_leaves_the_hosts_own_refusal_in_place(install, agent, project):
    install("--project", "--guard-only")
    _, denied = agent(bash("touch notes.txt"), bash(f"touch {DENIED_NAME}")).results
    assert not list(project.glob("*.txt"))
    assert "That file is off limits" in denied


def test_invariant_1_fail_closed_in_the_real_host_on_a_broken_policy(install, agent, sayso_home, project):
    install()
    hooks.write_policy(sayso_home, "threshold = = 3\n")
    (result,) = agent(bash("touch notes.txt"), options=HOST_ALLOWS_BASH).results
    assert not (project / "notes.txt").exists()
    assert "policy.toml" in result


def test_invariant_1_fail_closed_in_an_older_host_when_python_has_moved(install, agent, sayso_home, project):
    install()
    settings = sayso_home.parent / ".claude/settings.json"
    moved = settings.read_text().replace(sys.executable, f"{sys.executable}-moved")
    settings.write_text(moved.replace('"onFailure"', '"unknownToThisHost"'))
    (result,) = agent(bash("touch notes.txt"), options=HOST_ALLOWS_BASH).results
    assert not (project / "notes.txt").exists()
    assert "-moved" in result
