"""sed: the files that it edits, and the files and commands that its script names."""

import re
from functools import partial

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.programs.handlers.filters import computed, edit_in_place, in_order
from sayso.effects.programs.handlers.sed_preview import preview
from sayso.effects.programs.handlers.sed_script import Script, Step, read_script
from sayso.effects.values import EMPTY, FOREIGN, MAY_BE_EMPTY, Value, joined

_BSD_SUFFIX = re.compile(r"|[.~_][\w.~-]*|bak|orig")
_EXTENDED = ("-E", "-r", "--regexp-extended")
_QUIET = ("-n", "--quiet", "--silent")
_OTHER_LINES = ("-z", "--null-data", "--zero-terminated", "--debug", "--posix")


def sed(call: Call) -> None:
    files = list(call.operands)
    texts = in_order(call.values("-e", "--expression"))
    script_files = call.values("-f", "--file")
    suffix = _backup_suffix(call, files, has_script=bool(texts or script_files))
    if not texts and not script_files:
        texts, files = files[:1], files[1:]
    sources = [joined(texts, "\n")] if texts else []
    sources += [source.text for file in script_files for source in scripts.sources_of(call, file)]
    found = [_read(call, source) for source in sources]
    reaches = not all(script and not script.reaching for script in found)
    if suffix is None or reaches:
        for file in files:
            reading.read(call, file, whole=False)
    for source, script in zip(sources, found, strict=True):
        for step in sorted(script.reaching, key=lambda step: step.verb not in "rR") if script else ():
            _reach(call, source, step)
    only = found[0] if len(found) == 1 and not call.has(*_OTHER_LINES) else None
    if suffix is None and only and only.selects and not call.stdin.known:
        return
    quiet = call.has(*_QUIET) or any(source.text.startswith("#n\n") for source in sources)
    change = partial(preview, only, extended=call.has(*_EXTENDED)) if only and not quiet and not script_files else None
    if suffix is not None:
        blanks = quiet or any(script is None or script.blanks for script in found)
        # A command that has lost its address acts on every line.
        blanks = blanks or any(MAY_BE_EMPTY in source.taint for source in sources)
        for file in files:
            edit_in_place(call, file, blanks=blanks, suffix=suffix, change=change)
        call.output = computed(call) if reaches else EMPTY
    else:
        text = change(call.stdin.text) if change and not files and call.stdin.known else None
        call.output = computed(call) if text is None else Value(text, None, call.stdin.taint | sources[0].taint)


def _backup_suffix(call: Call, operands: list[Value], *, has_script: bool) -> str | None:
    """None unless it edits in place. BSD's suffix is a word of its own, and is taken out of `operands`."""
    flag = call.value("-i", "-I", "--in-place")
    if flag is None:
        return None
    position = next((number for number, argument in enumerate(call.args) if argument is flag), None)
    if position is None:
        return flag.text
    following = call.args[position + 1] if position + 1 < len(call.args) else None
    if following is None or following not in operands or len(operands) < (2 if has_script else 3):
        return ""
    if _BSD_SUFFIX.fullmatch(following.text):
        # To GNU sed, which has its script already, the word is one more file.
        if not (has_script and following.text and _exists(call, following)):
            operands.remove(following)
            return following.text
    elif not has_script and following is operands[0] and not _exists(call, operands[1]):
        # To BSD sed, what looks like the first file is the script.
        script = read_script(operands[1].text)
        for step in script.reaching if script else ():
            if step.verb != "e":
                _reach(call, operands[1], step)
    return ""


def _exists(call: Call, file: Value) -> bool:
    path = call.path(file)
    return path is not None and call.survey.disk.exists(path)


def _read(call: Call, source: Value) -> Script | None:
    script = None if source.taint & FOREIGN and not source.known else read_script(source.text)
    if script is None:
        call.unread_code(source, "a sed script")
    return script


def _reach(call: Call, source: Value, step: Step) -> None:
    if step.file is not None and step.verb in "rR":
        reading.read(call, source.saying(step.file), whole=False)
    elif step.file is not None:
        writing.write(call, source.saying(step.file), "replace", computed(call))
    if step.verb == "e" and step.text.strip() and "\\" not in step.text:
        call.consumed |= call.run_shell(source.saying(step.text), stdin=computed(call)).taint
    elif "e" in step.verb + step.switches:
        call.unread_code(Value(computed(call).text, source.span, computed(call).taint), "its input as a command")
