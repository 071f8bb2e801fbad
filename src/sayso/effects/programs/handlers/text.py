"""Text utilities whose output or files a description cannot express."""

import re

from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.values import EMPTY, HOLE, UNSEEN, Value, joined

_PAGER_MOVE = re.compile(r"\+\+?(\d*[gGFp%]?|[/?][\w .:=-]*)")


def cat(call: Call) -> None:
    if call.flags.keys() - {"-u"}:
        return
    parts = [_passed_on(call, operand) for operand in call.operands or [Value("-")]]
    certain = [part for part in parts if part is not None]
    # Standard input can be read only once.
    if len(certain) == len(parts) and sum(part is call.stdin for part in certain) < 2:
        call.output = joined(certain)


def tee(call: Call) -> None:
    for operand in call.operands:
        writing.write(call, operand, "append" if call.has("-a", "--append") else "replace", _input(call))
    # A second way to standard output prints everything twice.
    if not any(operand.text.startswith(("/dev/stdout", "/dev/fd/1", "/proc/")) for operand in call.operands):
        call.output = _input(call)


def sponge(call: Call) -> None:
    tee(call)
    if call.operands:
        call.output = EMPTY


def sort(call: Call) -> None:
    """The output comes after the operands, since a file may be sorted onto itself."""
    for output in call.values("-o", "--output"):
        writing.write(call, output)


def strings(call: Call) -> None:
    for operand in call.operands:
        if operand.text.startswith("@"):
            call.unknown("strings takes the names of files from a file", at=operand)


def pager(call: Call) -> None:
    """`+COMMAND` is typed into the pager as it starts, and `!` there is a shell."""
    for operand in call.operands:
        if operand.text.startswith("+") and not _PAGER_MOVE.fullmatch(operand.text):
            call.unknown(f"{call.name} is given a command to run as it starts", at=operand)


def _input(call: Call) -> Value:
    stdin = call.stdin
    return Value(HOLE, None, UNSEEN) if stdin.text == HOLE and not (stdin.taint or stdin.found) else stdin


def _passed_on(call: Call, operand: Value) -> Value | None:
    if operand.text == "-":
        return _input(call)
    return reading.pending_text(call, operand)
