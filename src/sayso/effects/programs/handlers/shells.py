"""New shells, and the scratch files that shell code makes for itself."""

import os

from sayso.effects import scripts
from sayso.effects.bash.parameters import look_up
from sayso.effects.bash.state import started_with
from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.values import HOLE, SPLITS, UNKNOWN, Value, joined
from sayso.effects.world.questions import IS_PLATFORM

_HARMLESS_LONG_FLAGS = ("--login", "--norc", "--noprofile", "--posix", "--verbose", "--noediting", "--no-rcs")
_HARMLESS_LETTERS = frozenset("celnsuvxEfi")
_HARMLESS_OPTIONS = ("pipefail", "errexit", "nounset", "xtrace", "verbose")


def shell(call: Call) -> None:
    rest = list(call.operands)
    letters = ""
    while rest and rest[0].text[:1] in ("-", "+"):
        flag = rest.pop(0)
        if flag.text in ("-", "--"):
            break
        if flag.text.startswith("--"):
            understood = flag.text in _HARMLESS_LONG_FLAGS
        else:
            options = [rest.pop(0).text for letter in flag.text if letter in "oO" and rest]
            understood = set(flag.text[1:]) - {"o"} <= _HARMLESS_LETTERS and set(options) <= {*_HARMLESS_OPTIONS}
            understood = understood and not (flag.text[0] == "+" and "n" in flag.text)
            letters += flag.text[1:]
        if not understood:
            call.unknown(f"{call.name} is given {flag.shown}, which Sayso does not know", at=flag)
    if "n" in letters and "i" not in letters:
        # It only checks the syntax, though its messages quote the file.
        for file in rest[:1] if "c" not in letters else ():
            reading.read(call, file, whole=False)
    elif "c" in letters:
        text, name = rest[0] if rest else UNKNOWN, rest[1] if len(rest) > 1 else None
        # Where `$0` may be several words, the others become arguments.
        spread = [name] if name and SPLITS in name.taint else []
        call.output = call.run_shell(text, [*spread, *rest[2:]], name=name)
    elif rest and "s" not in letters:
        call.output = scripts.run_file(call, rest[0], "shell", rest[1:])
    else:
        call.output = call.run_shell(call.stdin, rest, stdin=Value(HOLE, None, call.stdin.taint))


def mktemp(call: Call) -> None:
    """It is taken to succeed unless its folder is missing or its template is faulty. Then it prints nothing."""
    survey = call.survey
    template = call.operands[0] if call.operands else Value("tmp.XXXXXXXXXX")
    folder = call.value("-p", "--tmpdir")
    if folder is None or folder.text == "--tmpdir":
        in_temp = folder is not None or call.has("-t") or not call.operands
        tmpdir = joined(look_up("TMPDIR", started_with(call.cwd, call.variables), survey.places.machine))
        folder = Value(tmpdir.text if in_temp else ".")
    suffix = call.value("--suffix")
    name = os.path.join(folder.text, template.text) + f".{len(survey.memory.news())}" + (suffix.text if suffix else "")
    made = Value(name, call.span)
    path = call.path(made)
    how: writing.How = "directory" if call.has("-d", "--directory") else "create"
    parent = path.rpartition("/")[0] if path else None
    if not call.has("-u", "--dry-run"):
        writing.write(call, made, how)
    sure = parent is not None and survey.disk.is_directory(parent) and len(call.operands) < 2
    sure = sure and ("XXX" in template.text or (call.has("-t") and survey.probe.ask(IS_PLATFORM, "darwin")))
    call.output = Value(name + "\n") if sure else UNKNOWN
    if not sure and path:
        survey.memory.made.discard(path)
