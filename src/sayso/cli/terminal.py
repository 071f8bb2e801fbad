"""The whole screen and single keys, with the terminal put back however the program ends."""

import codecs
import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NamedTuple, Self

# The other screen, no cursor, and pastes marked as such.
_TAKE = "\x1b[?1049h\x1b[?25l\x1b[?2004h"
_GIVE_BACK = "\x1b[?2004l\x1b[?25h\x1b[?1049l"
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_TOKEN = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|[^\x1b])?|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|O)?\Z")
_REST_OF_SEQUENCE_SECONDS = 0.05
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_NAMES = {
    **dict.fromkeys(("\x1b[A", "\x1bOA"), "up"),
    **dict.fromkeys(("\x1b[B", "\x1bOB"), "down"),
    **dict.fromkeys(("\x1b[H", "\x1bOH", "\x1b[1~"), "home"),
    **dict.fromkeys(("\x1b[F", "\x1bOF", "\x1b[4~"), "end"),
    **dict.fromkeys(("\r", "\n"), "enter"),
    **dict.fromkeys(("\x7f", "\x08"), "backspace"),
    "\x1b[5~": "page-up",
    "\x1b[6~": "page-down",
    "\x1b": "escape",
    "\x03": "ctrl-c",
    "\x15": "ctrl-u",
    "\x1a": "ctrl-z",
}


class Key(NamedTuple):
    """`name` is a character, or a word for a special key. A key that came `alone` was not part of a burst."""

    name: str
    pasted: bool
    alone: bool


class Terminal:
    def __init__(self) -> None:
        self._input = sys.stdin.fileno()
        self._normal = termios.tcgetattr(self._input)
        self._decoder = codecs.getincrementaldecoder(sys.stdin.encoding)(errors="replace")
        self._pasting = False
        self._drawn: tuple[list[str], tuple[int, int]] | None = None

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, _leave) for number in _ENDING_SIGNALS}
        self._take()
        return self

    def __exit__(self, *_: object) -> None:
        self._give_back()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """For an editor, or the shell."""
        self._give_back()
        try:
            yield
        finally:
            self._take()

    def size(self) -> tuple[int, int]:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
        return columns or 80, rows or 24

    def draw(self, rows: list[str]) -> None:
        frame = rows, self.size()
        if frame != self._drawn:
            self._drawn = frame
            self._write("".join(f"\x1b[{number};1H\x1b[2K{row}" for number, row in enumerate(rows, 1)))

    def keys(self, timeout: float) -> list[Key]:
        """What has been typed, waiting for it no longer than `timeout`. Raises `EOFError` if the terminal is gone."""
        text = self._read(timeout)
        while _UNFINISHED.search(text) and (rest := self._read(_REST_OF_SEQUENCE_SECONDS)):
            text += rest
        tokens = _TOKEN.findall(text)
        keys = []
        for token in tokens:
            if token in (_PASTE_START, _PASTE_END):
                self._pasting = token == _PASTE_START
                continue
            # A paste whose end was lost must not leave the person with no way out.
            self._pasting = self._pasting and tokens != ["\x03"]
            keys.append(Key(_NAMES.get(token, token), self._pasting, len(tokens) == 1))
        return keys

    def _read(self, timeout: float) -> str:
        if not select.select([self._input], [], [], timeout)[0]:
            return ""
        try:
            data = os.read(self._input, 4096)
        except OSError as error:
            raise EOFError from error
        if not data:
            raise EOFError
        return self._decoder.decode(data)

    def _take(self) -> None:
        tty.setraw(self._input)
        self._drawn, self._pasting = None, False
        self._write(_TAKE)

    def _give_back(self) -> None:
        # After a hang-up there is no terminal left to restore.
        with suppress(OSError, termios.error):
            termios.tcsetattr(self._input, termios.TCSAFLUSH, self._normal)
            self._write(_GIVE_BACK)

    def _write(self, text: str) -> None:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="backslashreplace"))
        sys.stdout.buffer.flush()


def _leave(number: int, _: FrameType | None) -> None:
    sys.exit(128 + number)
