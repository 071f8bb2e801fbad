"""cp, mv, ln and install: which operand is the destination, and what becomes of a file that is there."""

import os

from sayso.effects.call import Call
from sayso.effects.files import moving, writing
from sayso.effects.programs.handlers.changing import check_special_bits
from sayso.effects.values import EMPTY, HOLE, SPLITS, Value, joined
from sayso.effects.world.questions import IS_PLATFORM

_BACKUP_FLAGS = ("-b", "--backup", "-S", "--suffix")
_KEEPS_A_BACKUP = ("", "--backup", "numbered", "t", "existing", "nil", "simple", "never")


def cp(call: Call) -> None:
    symbolic = call.has("-s", "--symbolic-link")
    sources, destination, into = _prepare(call)
    if symbolic or call.has("-l", "--link"):
        if call.has("-r", "-R", "--recursive", "-a", "--archive", "--parents"):
            call.unknown("cp makes a whole tree of links, which Sayso does not follow")
        moving.link(call, sources, destination, symbolic=symbolic, into=into, clobbers=_clobbers(call))
    elif call.has("--parents"):
        for source in sources:
            target = joined([destination, source], "/")
            moving.copy(call, [source], target, into=False, clobbers=_clobbers(call))
    else:
        if call.survey.probe.ask(IS_PLATFORM, "darwin"):
            # There, `folder/` means what is in the folder.
            sources = [each.saying(each.text + ".") if each.text.endswith("/") else each for each in sources]
        moving.copy(call, sources, destination, into=into, clobbers=_clobbers(call))


def mv(call: Call) -> None:
    sources, destination, into = _prepare(call)
    moving.move(call, sources, destination, into=into, clobbers=_clobbers(call))


def ln(call: Call) -> None:
    if len(call.operands) == 1 and not call.has("-t", "--target-directory"):
        call.operands = [*call.operands, Value(".", call.span)]
    sources, destination, into = _prepare(call)
    location = call.path(destination, follow=False)
    if into is None and call.has("-n", "-h", "--no-dereference") and location and call.survey.disk.link_at(location):
        into = False
    if call.has("-r", "--relative"):
        sources = [source.saying(os.path.join(call.cwd, source.text)) for source in sources]
    clobbers = call.has("-f", "--force", "-i", "--interactive", *_BACKUP_FLAGS)
    moving.link(call, sources, destination, symbolic=call.has("-s", "--symbolic"), into=into, clobbers=clobbers)


def install(call: Call) -> None:
    for mode in call.values("-m", "--mode"):
        check_special_bits(call, mode)
    if not call.has("-d", "--directory"):
        sources, destination, into = _prepare(call)
        moving.copy(call, sources, destination, into=into)
        return
    for folder in call.operands:
        path = call.path(folder)
        if path and call.survey.disk.exists(path):
            writing.change_mode(call, folder)
        writing.write(call, folder, "directory")


def trash(call: Call) -> None:
    for operand in call.operands:
        moving.put_away(call, operand)


def _prepare(call: Call) -> tuple[list[Value], Value, bool | None]:
    """Make any backups, and return the sources, the destination, and whether that is the folder to put them in."""
    into = False if call.has("-T", "--no-target-directory") else None
    if folder := call.value("-t", "--target-directory"):
        sources, destination, into = call.operands, folder, True
    else:
        *sources, destination = call.operands or [EMPTY]
        if HOLE in destination.text and (SPLITS in destination.taint or destination.found):
            # It may be several words, of which all but the last are sources.
            sources.append(destination)
    control = call.value("--backup") or call.variable("VERSION_CONTROL") or EMPTY
    if call.has(*_BACKUP_FLAGS) and control.text in _KEEPS_A_BACKUP and not call.has("--parents"):
        suffix = call.value("-S", "--suffix") or call.variable("SIMPLE_BACKUP_SUFFIX") or Value("~")
        moving.back_up(call, sources, destination, suffix, into=into)
    return sources, destination, into


def _clobbers(call: Call) -> bool:
    """A flag that may override `-n` is taken to."""
    if call.has("-f", "--force", "-i", "--interactive", "-u", *_BACKUP_FLAGS):
        return True
    updates = [value.text for value in call.values("--update")]
    return set(updates) != {"none"} if updates else not call.has("-n", "--no-clobber")
