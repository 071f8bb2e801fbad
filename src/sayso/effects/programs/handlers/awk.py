"""awk: its input files, and the files and commands that its program names."""

import re

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.programs.handlers.awk_program import Reach, read_program
from sayso.effects.programs.handlers.filters import computed, edit_in_place, read_variable
from sayso.effects.values import HOLE, UNSEEN, Value, first_field

_ASSIGNMENT = re.compile(r"[A-Za-z_][\w:]*=")
_PRINTS_FIRST_FIELD = re.compile(r"\s*{\s*print\s*\$1\s*(;\s*exit\s*)?;?\s*}\s*")
_PRINTS_EVERY_LINE = re.compile(r"(^|[};\n])\s*1\s*$|[{;]\s*print(\s+\$0)?[\s;]*}\s*$")


def awk(call: Call) -> None:
    operands = call.operands
    programs = call.values("-e", "--source")
    program_files = call.values("-f", "--file")
    if not programs and not program_files:
        programs, operands = operands[:1], operands[1:]
    programs += [source.text for file in program_files for source in scripts.sources_of(call, file)]
    files = [operand for operand in operands if not _ASSIGNMENT.match(operand.text)]
    for file in files:
        _read(call, file)
    for program in programs:
        reaches = read_program(program.text)
        if reaches is None:
            call.unread_code(program, "an awk program", is_text=not program_files)
        # Whatever it takes in, anywhere in the program, may be in whatever it puts out.
        for reach in sorted(reaches, key=lambda reach: reach.use not in ("read", "variable", "run")) if reaches else ():
            _follow(call, program, reach)
    if call.stdin.lead and not operands and call.flags.keys() <= {"-F"} and len(programs) == 1:
        separator = call.value("-F")
        if _PRINTS_FIRST_FIELD.fullmatch(programs[0].text):
            call.output = first_field(call.stdin, separator.text if separator else " ")
    for library in call.values("-i", "--include"):
        if library.text != "inplace" or any("inplace" in value.text.lower() for value in call.args if value != library):
            call.unknown(
                f"{call.name} loads a library, or sets one up, in a way that Sayso does not follow", at=library
            )
            continue
        keeps_lines = any(_PRINTS_EVERY_LINE.search(program.text) for program in programs)
        for file in files:
            edit_in_place(call, file, blanks=not keeps_lines)


def _read(call: Call, file: Value) -> None:
    if not _is_socket(call, file):
        reading.read(call, file, whole=False)


def _is_socket(call: Call, file: Value) -> bool:
    if file.text.startswith("/inet"):
        call.unknown(f"{call.name} opens a network connection", at=file)
    return file.text.startswith("/inet")


def _follow(call: Call, program: Value, reach: Reach) -> None:
    if reach.use == "variable":
        read_variable(call, reach.target, program)
        return
    target = Value(reach.target, program.span) if reach.target is not None else Value(HOLE, program.span, UNSEEN)
    if reach.use == "read":
        _read(call, target)
    elif reach.use in ("replace", "append"):
        if not _is_socket(call, target):
            writing.write(call, target, "append" if reach.use == "append" else "replace", computed(call))
    elif reach.target is None:
        call.unread_code(target.marked(*computed(call).taint), "a command")
    else:
        call.consumed |= call.run_shell(target, stdin=computed(call)).taint
