"""Starts bash on a stored command, so that it runs what was read and nothing besides."""

import os
import shutil
import signal
import subprocess
from types import FrameType
from typing import NamedTuple, Self

from sayso.model.action import Action, command_of
from sayso.model.errors import InvalidInput

# With these, bash runs other code first or reads the same text another way. An inherited PWD may go through a link,
# and `cd ..` would then lead somewhere other than the gate thought.
_STEERING = frozenset(
    {"ENV", "SHELLOPTS", "BASHOPTS", "PS4", "POSIXLY_CORRECT", "POSIX_PEDANTIC", "GLOBIGNORE", "EXECIGNORE", "PWD"}
)
_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Launch(NamedTuple):
    argv: list[bytes]
    cwd: str


class Signals:
    """Notes a request to stop, and passes it to the command if that has started, so that its end is still recorded."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        heeded = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]
        self._handlers = {number: signal.signal(number, self._note) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def pass_to(self, child: subprocess.Popen[bytes]) -> None:
        self._child = child
        if self.received:
            child.send_signal(self.received)

    def _note(self, number: int, _: FrameType | None) -> None:
        self.received = signal.Signals(number)
        # A terminal sends its keyboard's signals to the command as well.
        if self._child and not (number in (signal.SIGINT, signal.SIGQUIT) and _in_foreground()):
            self._child.send_signal(number)


def launch_for(action: Action) -> Launch:
    """Raises if it could not be started, while its permit is still unused."""
    command = command_of(action)
    assert command is not None
    assert action.cwd is not None
    bash = shutil.which("bash", path=os.defpath) or shutil.which("bash")
    if bash is None:
        raise InvalidInput("bash is not installed; nothing was run")
    if not os.path.isdir(action.cwd):
        raise InvalidInput(f"{action.cwd} is no longer a directory; nothing was run")
    try:
        line = os.fsencode(command)
    except UnicodeEncodeError as error:
        raise InvalidInput("the command holds a character that bash cannot be given; nothing was run") from error
    if b"\0" in line:
        raise InvalidInput("the command holds a NUL character, which bash cannot be given; nothing was run")
    # Without --norc, bash reads ~/.bashrc whenever it thinks that sshd started it.
    return Launch([os.fsencode(os.path.abspath(bash)), b"--norc", b"-c", b"--", line], action.cwd)


def run_to_end(launch: Launch, signals: Signals) -> int:
    """The exit status, as a shell would report it."""
    environment = {name: value for name, value in os.environ.items() if not _steers_bash(name, value)}
    try:
        child = subprocess.Popen(launch.argv, cwd=launch.cwd, env=environment)
    except OSError as error:
        raise InvalidInput(f"bash could not be started: {error.strerror}") from error
    signals.pass_to(child)
    status = child.wait()
    return status if status >= 0 else 128 - status


def _steers_bash(name: str, value: str) -> bool:
    return name in _STEERING or name.startswith("BASH_") or value.startswith("() {")


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
