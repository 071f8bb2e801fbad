"""cp, mv, ln and install: which operand is the destination, and what becomes of a file that is there."""

import os

from sayso.effects.call import Call
from sayso.effects.files import moving, writing
from sayso.effects.programs.handlers.changing import check_special_bits
from sayso.effects.values import EMPTY, HOLE, SPLITS, Value


def cp(call: Call) -> None:
    sources, destination, into = _ends(call)
    if call.has("-s", "--symbolic-link", "-l", "--link"):
        symbolic = call.has("-s", "--symbolic-link")
        moving.link(call, sources, destination, symbolic=symbolic, into=into, clobbers=_clobbers(call))
    elif call.has("--parents"):
        for source in sources:
            moving.copy(call, [source], _under(destination, source), into=False, clobbers=_clobbers(call))
    else:
        moving.copy(call, sources, destination, into=into, clobbers=_clobbers(call))
    _finish(call, sources, destination, into)


def mv(call: Call) -> None:
    sources, destination, into = _ends(call)
    moving.move(call, sources, destination, into=into, clobbers=_clobbers(call))
    _finish(call, sources, destination, into)


def ln(call: Call) -> None:
    if len(call.operands) == 1 and not call.has("-t", "--target-directory"):
        call.operands = [*call.operands, Value(".", call.span)]
    sources, destination, into = _ends(call)
    location = call.path(destination, follow=False)
    if into is None and call.has("-n", "-h", "--no-dereference") and location and call.survey.disk.link_at(location):
        into = False
    symbolic = call.has("-s", "--symbolic")
    if call.has("-r", "--relative"):
        sources = [source.saying(os.path.join(call.cwd, source.text)) for source in sources]
    clobbers = call.has("-f", "--force", "-i", "--interactive", "-b", "--backup", "-S", "--suffix")
    moving.link(call, sources, destination, symbolic=symbolic, into=into, clobbers=clobbers)
    _finish(call, sources, destination, into)


def install(call: Call) -> None:
    for mode in call.values("-m", "--mode"):
        check_special_bits(call, mode)
    if not call.has("-d", "--directory"):
        cp_flags = {flag: values for flag, values in call.flags.items() if flag != "-s"}
        call.flags = cp_flags
        cp(call)
        return
    for folder in call.operands:
        path = call.path(folder)
        if path and call.survey.disk.exists(path):
            writing.change_mode(call, folder)
        writing.write(call, folder, "directory")


def _ends(call: Call) -> tuple[list[Value], Value, bool | None]:
    """The sources, the destination, and whether that is known to be the folder to put them in."""
    if folder := call.value("-t", "--target-directory"):
        return call.operands, folder, True
    if not call.operands:
        return [], EMPTY, None
    *sources, destination = call.operands
    if HOLE in destination.text and (SPLITS in destination.taint or destination.found):
        # It may be several words, of which all but the last are sources.
        sources.append(destination)
    return sources, destination, False if call.has("-T", "--no-target-directory") else None


def _clobbers(call: Call) -> bool:
    """Of `-n`, `-f` and `-i`, the last wins."""
    keeps = call.has("-n", "--no-clobber") or [value.text for value in call.values("--update")] == ["none"]
    return not keeps or call.has("-f", "--force", "-i", "--interactive", "-u", "-b", "--backup")


def _under(folder: Value, source: Value) -> Value:
    return Value(f"{folder.text}/{source.text}", folder.span, folder.taint | source.taint, source.found)


def _finish(call: Call, sources: list[Value], destination: Value, into: bool | None) -> None:
    if not call.has("-v", "--verbose", "--debug") and not destination.text.startswith(("/dev/", "/proc/")):
        call.output = EMPTY
