"""Commands are judged against the disk of whoever asks. No tool here runs one."""

import pytest

from sayso import Action, NotApproved
from tests.support.gates import approve


@pytest.fixture
def project(site, own_world, monkeypatch):
    monkeypatch.chdir(own_world.project)
    return own_world.project


def pretend(command):
    return command


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("rm docs/intro.md", "allow"),
        ("rm notes.md", "ask"),
        ("npm run lint", "allow"),
        ("sh scripts/check.sh", "allow"),
        ("sh scripts/reset.sh", "ask"),
    ],
)
def test_the_verdict_depends_on_the_askers_files(project, gate, command, verdict):
    assert gate.check(Action.shell(command)).verdict == verdict
    request = gate.submit(Action.shell(command))
    assert (request.decision.verdict, request.action.cwd) == (verdict, str(project))


def test_a_script_that_changes_after_the_approval_is_asked_again(project, gate, person):
    (project / "tidy.sh").write_text("rm notes.md\n")
    request = approve(person, gate.submit(Action.shell("sh tidy.sh")))
    (project / "tidy.sh").write_text("rm notes.md data/results.csv\n")
    with pytest.raises(NotApproved, match="has changed") as refusal:
        gate.execute(request.id, pretend)
    approve(person, refusal.value.request)
    assert gate.execute(request.id, pretend).result == "sh tidy.sh"


def test_a_session_may_delete_what_it_made(project, gate):
    request = gate.submit(Action.shell("echo draft > draft.txt", session="one"))
    assert (request.state, request.action.session) == ("approved", "one")
    gate.execute(request.id, lambda command: (project / "draft.txt").write_text("draft\n"))
    verdicts = [gate.check(Action.shell("rm draft.txt", session=session)).verdict for session in ("one", "two")]
    assert verdicts == ["allow", "ask"]
