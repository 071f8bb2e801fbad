"""jq and yq, whose expressions can reach the environment and, in yq, other files."""

import re

from sayso.effects.call import Call
from sayso.effects.files import reading
from sayso.effects.programs.handlers.filters import computed, edit_in_place, read_variable
from sayso.effects.values import COMPUTED, HOLE, MAY_BE_EMPTY, NAME, UNSEEN, Value
from sayso.model import limits

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_JQ_ENVIRONMENT = re.compile(r"(?:(?<![\w.$])env\b(?!\s*:)|(?<![\w.])ENV\b)(?:\.([A-Za-z_]\w*))?")
_JQ_COUNT = re.compile(r"([\w.\[\] ]*\|)* *length *")
_JQ_MODULE = re.compile(r"(?<![\w.$])(?:import|include|modulemeta)\b(?!\s*:)")
_YQ_ENVIRONMENT = re.compile(r"(?:str)?env\(\s*(\w+)\s*\)|env\(|envsubst")
_YQ_LOAD = re.compile(r'(?:load\w{0,12}|str_?load)\s*\(\s*(?:"([^"\\]*)"\s*\))?')
_YQ_RUNS = re.compile(r"(?:eval|system)\s*\(")


def jq(call: Call) -> None:
    program, *files = call.operands or [Value(".")]
    for text in _contents(call, program) if call.has("-f", "--from-file") else [program]:
        check_jq(call, text)
    for file in files:
        # After these flags the operands are values, but only those that follow the flag.
        start = call.value("--args", "--jsonargs")
        if not (start and start.span and file.span and start.span < file.span):
            reading.read(call, file, whole=False)
    if len(call.args) == len(call.operands) + call.has("-r") + call.has("-s") and _JQ_COUNT.fullmatch(program.text):
        call.output = Value(NAME + "\n", None, computed(call).taint - {COMPUTED} | {MAY_BE_EMPTY})
    if not files:
        call.emit("read", "text.filter", call.here(), detail="turns its input into output")


def yq(call: Call) -> None:
    """Two programs have this name. One takes jq's language, and the other a file where the expression would be."""
    files = list(call.operands)
    if files and files[0].text in ("e", "eval", "ea", "eval-all"):
        del files[0]
    programs = call.values("--expression") + [
        text for file in call.values("--from-file") for text in _contents(call, file)
    ]
    if files and not programs:
        path = call.path(files[0])
        if call.survey.probe.blind and call.survey.is_secret(files[0].text):
            programs.append(files[0])
        elif path is None or not call.survey.disk.is_seen(path) or call.survey.disk.is_directory(path):
            programs.append(files.pop(0))
        elif files[0].text.endswith(".yq"):
            programs += _contents(call, files.pop(0))
        else:
            programs.append(files[0])
    for program in programs:
        _check_yq(call, program)
    if call.has("-i", "--inplace", "--in-place"):
        updates = any(re.search(r"(?<![=!<>])=(?!=)|del\(|sort_keys|^\.$", program.text) for program in programs)
        for file in files:
            edit_in_place(call, file, blanks=not updates or call.has("-n", "--null-input"))
    for file in files:
        reading.read(call, file, whole=False)


def _contents(call: Call, file: Value) -> list[Value]:
    read = reading.read(call, file, whole=False)
    path = call.path(file)
    if path is None or path.startswith("/dev/") or file.text == "-":
        return [read]
    return [Value(version.text, file.span, version.taint) for version in call.survey.disk.versions(path)]


def check_jq(call: Call, program: Value) -> None:
    code = program.text
    if len(code) > limits.TOKENS:
        code = HOLE
    if HOLE in code:
        call.unread_code(program, "a query")
    # Interpolation and comments make it hard to say where a string ends, so then strings are searched too.
    if "\\(" not in code and "#" not in code:
        code = _STRING.sub('""', code)
    for match in _JQ_ENVIRONMENT.finditer(code):
        read_variable(call, match[1], program)
    if _JQ_MODULE.search(code):
        call.unknown(f"{call.name} loads a module, which Sayso does not follow", at=program)


def _check_yq(call: Call, program: Value) -> None:
    for match in _YQ_ENVIRONMENT.finditer(program.text):
        read_variable(call, match[1], program)
    for match in _YQ_LOAD.finditer(program.text):
        reading.read(call, program.saying(match[1]) if match[1] else Value(HOLE, program.span, UNSEEN), whole=False)
    if _YQ_RUNS.search(program.text):
        call.unread_code(program, "an expression or command")
    check_jq(call, program.saying(_YQ_ENVIRONMENT.sub("", program.text)))
