"""`sayso check --batch`: JSON Lines in, JSON Lines out, one answer at a time."""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from sayso.gate.core import GateCore
from sayso.gate.lines import action_of, parse_line
from sayso.gate.rehearsal import Rehearsal
from sayso.model import limits
from sayso.model.decision import as_answer
from sayso.model.errors import InvalidEnvelope, InvalidInput, LimitExceeded, SaysoError
from sayso.model.text import encoding_of

# Room for a command at its limit with every character escaped.
_LONGEST_LINE = 16 * limits.COMMAND_BYTES
_REPORT_EVERY = 500


def check_batch(core: GateCore, file: str, cwd: str | None) -> None:
    rehearsal = Rehearsal(core)
    shows_progress = sys.stderr.isatty() and not sys.stdout.isatty()
    for number, text in enumerate(_lines(file), 1):
        if text is None or text.strip():
            click.echo(json.dumps(_answer(rehearsal, number, text, cwd)))
        if shows_progress and number % _REPORT_EVERY == 0:
            click.echo(f"\rChecked {number:,} lines\r", nl=False, err=True)


def _answer(rehearsal: Rehearsal, number: int, text: str | None, cwd: str | None) -> dict[str, Any]:
    identifier, pointer = None, {}
    try:
        if text is None:
            raise LimitExceeded(f"it is longer than {_LONGEST_LINE:,} characters")
        if any("\udc80" <= char <= "\udcff" for char in ([] if text.isascii() else text)):
            raise InvalidInput("this is not UTF-8 or UTF-16 text; save the file as UTF-8")
        # Files that were joined together have a byte order mark at each seam.
        line = parse_line(text.removeprefix("\ufeff"))
        identifier = line.get("id")
        return {"id": identifier, **as_answer(rehearsal.check(action_of(line, cwd)))}
    except InvalidEnvelope as error:
        code, message, pointer = error.code, str(error), {"pointer": error.pointer}
    except SaysoError as error:
        code, message = error.code, str(error)
    except Exception as error:  # One line's crash must neither pass nor end the batch.
        code, message = "internal_error", f"Sayso failed on it ({error!r}); please report this"
    fault = {"code": code, "message": f"line {number}: {message}", **pointer}
    return {"id": identifier, "verdict": "ask", "score": 0, "reasons": [], "effects": [], "error": fault}


def _lines(file: str) -> Iterator[str | None]:
    """Each line as it arrives, or None for one that is too long."""
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as source:
            encoding = encoding_of(source.peek(2))
            text = io.TextIOWrapper(source, encoding, errors="surrogateescape")
            while line := text.readline(_LONGEST_LINE):
                fits = line.endswith("\n") or len(line) < _LONGEST_LINE
                yield line if fits else None
                while not fits and line and not line.endswith("\n"):
                    line = text.readline(_LONGEST_LINE)
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from error
    except UnicodeError as error:
        raise InvalidInput(f"{file} begins as UTF-16 and does not go on so; save it as UTF-8") from error
