"""The real CLI, gated by what `sayso install` wrote. Every command is a `touch` in a scratch folder."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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


@pytest.fixture
def held(install, agent, person, sayso_home, tmp_path):
    """Runs the agent under `--hold`, and has `respond(request)` answer its `touch` of a file outside the workspace."""
    (tmp_path / "outside").mkdir()

    def run(respond, *options, **host):
        install("--hold", "--wait", "60", *options)
        with ThreadPoolExecutor() as pool:
            running = pool.submit(agent, bash(f"touch {tmp_path}/outside/{ASKED_NAME}"), **host)
            (request,) = hooks.pending(person)
            respond(request)
            return running.result(), person.get(request.id), [path.name for path in tmp_path.glob("outside/*")]

    return run


def edit_to(person, args):
    return lambda request: person.approve(request.id, digest=person.edit(request.id, args).digest)


def test_invariant_4_the_approved_payload_is_the_only_payload_in_the_real_host(held, person, tmp_path):
    run, request, files = held(edit_to(person, {"command": f"touch {tmp_path}/outside/edited.txt"}))
    assert (files, request.state) == (["edited.txt"], "succeeded")
    assert "A person edited this call" in run.heard
    assert "edited.txt" in run.heard


def test_a_rejected_call_does_not_run_and_the_model_hears_why(held, person):
    run, request, files = held(lambda request: person.reject(request.id, "not on a Friday"), options=HOST_ALLOWS_BASH)
    assert (files, request.state) == ([], "rejected")
    assert "not on a Friday" in run.results[0]


@pytest.mark.parametrize(("mode", "ran"), [("default", []), ("acceptEdits", ["edited.txt"])])
def test_under_guard_only_the_host_decides_on_the_edited_call(held, person, tmp_path, mode, ran):
    edit = edit_to(person, {"command": f"touch {tmp_path}/outside/edited.txt"})
    _, request, files = held(edit, "--guard-only", mode=mode, options=["--add-dir", str(tmp_path / "outside")])
    assert (files, request.state) == (ran, "succeeded" if ran else "released")


@pytest.mark.parametrize("install_options", [[], ["--guard-only"]])
@pytest.mark.parametrize("args", [{}, {"command": "true", "timeout": "soon"}])
def test_an_edit_that_the_host_cannot_use_never_runs_the_original(held, person, tmp_path, args, install_options):
    host = {"mode": "acceptEdits", "options": ["--add-dir", str(tmp_path / "outside")]}
    assert held(edit_to(person, args), *install_options, **host)[2] == []


def test_the_request_is_withdrawn_when_the_real_host_times_out(install, agent, person, sayso_home, project, tmp_path):
    install("--hold", "--wait", "60")
    file = sayso_home.parent / ".claude/settings.json"
    file.write_text(file.read_text().replace('"timeout": 150', '"timeout": 4'))
    agent(bash(f"touch {ASKED_NAME}"), options=HOST_ALLOWS_BASH)
    assert not (project / ASKED_NAME).exists()
    hooks.wait_until(lambda: not person.queue())
    assert [step["state"] for step in hooks.ledger(tmp_path)[1:]] == ["pending", "cancelled"]
