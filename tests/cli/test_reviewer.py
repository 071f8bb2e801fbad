import signal
import termios
import time

import pytest

from sayso import Action, Gate
from sayso.cli import reviewer
from sayso.model.errors import OutcomeUnknown
from tests.support.commands import AtTerminal, sayso


@pytest.fixture
def gate():
    with Gate() as gate:
        yield gate


def ship(gate, order, session=None, **more):
    return gate.submit(Action.tool("ship", {"order": order, **more}, session=session))


def answer(terminal, key):
    """Press a key as someone who has had time to read."""
    time.sleep(reviewer.SETTLE_SECONDS + 0.25)
    terminal.type(key)


def test_it_starts_empty_and_new_requests_appear_without_moving_the_selection(sayso_home):
    with AtTerminal("queue") as terminal, Gate() as gate:
        terminal.see("Nothing is waiting")
        assert not sayso_home.exists()
        first = ship(gate, "A1")
        terminal.see(f"Request  {first.id}")
        second = ship(gate, "B2")
        terminal.see("1 of 2 waiting")
        terminal.type("j")
        terminal.see(f"Request  {second.id}")
        third = ship(gate, "C3")
        gate.cancel(first.id)
        terminal.see("1 of 2 waiting")
        terminal.type("?")
        terminal.see("resolve an unknown outcome")
        terminal.type("\x1b")
        terminal.see(f"Request  {second.id}")
        answer(terminal, "a")
        terminal.see(f"Approved {second.id}")
        assert [gate.get(request.id).state for request in (second, third)] == ["approved", "pending"]


def test_only_a_key_pressed_for_the_request_on_screen_answers_it(gate):
    first, second = ship(gate, "A1"), ship(gate, "B2")
    with AtTerminal("queue", typed="a") as terminal:
        terminal.see(f"Request  {first.id}")
        for keys in ("\r", "\x1b[200~a\x1b[201~", "aaaa", "ja"):
            answer(terminal, keys)
        terminal.see(f"Request  {second.id}")
        assert len(gate.queue()) == 2
        answer(terminal, "a")
        terminal.see(f"Approved {second.id}")
        terminal.type("aa")
        terminal.see("ignored")
        assert gate.get(first.id).state == "pending"


def test_a_key_is_too_soon_until_the_page_has_stood_for_a_moment(gate, monkeypatch):
    request = ship(gate, "A1")
    now, script = [0.0], [(0.1, "a"), (0.4, "a"), (0.4, "a"), (0.6, "a"), (0, "q")]
    monkeypatch.setattr(reviewer, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    states = []

    class Scripted:
        def size(self):
            return 80, 24

        def draw(self, rows):
            states.append(gate.get(request.id).state)

        def keys(self, timeout):
            pause, name = script.pop(0)
            now[0] += pause
            return [reviewer.Key(name, pasted=False, alone=True)]

    reviewer.Reviewer(gate._core, Scripted()).run()
    assert states == ["pending"] * 4 + ["approved"]


def test_a_tall_request_is_approved_only_after_its_end_was_shown(gate):
    request = ship(gate, "A1", note="\n".join(f"line {number}" for number in range(60)))
    with AtTerminal("queue") as terminal:
        terminal.see("more below")
        answer(terminal, "a")
        terminal.see("Read to the end")
        assert gate.get(request.id).state == "pending"
        terminal.type(" " * 5)
        terminal.see("line 59")
        terminal.see("Expires")
        terminal.type("a")
        terminal.see(f"Approved {request.id}")


def test_a_stale_approval_shows_the_new_version_and_a_fresh_one_keeps_the_grant(gate):
    request = ship(gate, "A1", session="night")
    with AtTerminal("queue") as terminal:
        terminal.see(request.id)
        answer(terminal, "s")
        terminal.see("[[allow]]")
        gate.edit(request.id, {"order": "Z9"})
        answer(terminal, "y")
        terminal.see("was not approved")
        terminal.see("1 | Z9")
        assert gate.get(request.id).state == "pending"
        assert sayso("policy", "grants", "--json").stdout == "[]\n"
        answer(terminal, "s")
        terminal.see("for the agent session night")
        answer(terminal, "y")
        terminal.see("Approved")
    assert ship(gate, "B2", session="night").state == "approved"


def test_a_reason_stays_with_its_request_and_an_edit_is_shown_again(gate, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "sed -i.old s/B2/C3/")
    first, second = ship(gate, "A1"), ship(gate, "B2")
    with AtTerminal("queue") as terminal:
        terminal.see(first.id)
        answer(terminal, "r")
        terminal.see("Reason for the agent")
        terminal.type("a quarterx\x7f \x1b[200~is\nenough\x1b[201~\r")
        terminal.see(f"Rejected {first.id}")
        assert gate.get(first.id).reason == "a quarter is enough"
        answer(terminal, "e")
        terminal.see("1 | C3")
        assert gate.get(second.id).state == "pending"


def test_an_unknown_outcome_is_resolved(gate):
    def lost(order):
        raise OutcomeUnknown("no reply")

    request = ship(gate, "A1")
    gate.approve(request.id, digest=request.digest)
    with pytest.raises(OutcomeUnknown):
        gate.execute(request.id, lost)
    with AtTerminal("queue") as terminal:
        terminal.see("outcome unknown")
        answer(terminal, "u")
        terminal.see("y it ran")
        answer(terminal, "y")
        terminal.see("counts as run")
    assert gate.get(request.id).state == "succeeded"


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_the_terminal_is_restored(ending):
    with AtTerminal("queue", rows=5) as terminal:
        terminal.see("too small")
        terminal.resize(24, 80)
        terminal.see("Nothing is waiting")
        assert termios.tcgetattr(terminal.slave) != terminal.settings
        terminal.type(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
        terminal.end()
        assert termios.tcgetattr(terminal.slave) == terminal.settings
        assert b"\x1b[?2004l\x1b[?25h\x1b[?1049l" in terminal.output
        assert b"Traceback" not in terminal.output
