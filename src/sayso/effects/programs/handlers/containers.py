"""What container engines and clusters have in common: running a command in a container, and copying across its edge."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from sayso.effects.bash.variables import check_variable
from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.values import HOLE, SPLITS, UNSEEN, Value
from sayso.model.effect import Scope

_IN_A_CONTAINER = re.compile(r"[^./:][^:]*:(.*)", re.DOTALL)
# Containers get their credentials as mounted files, in folders that mean nothing on a developer's machine.
_MOUNTED_SECRET = re.compile(r"(?i)(^|[/._-])(secrets?|credentials?|creds|vault|tokens?|passwords?)([/_-]|$)|environ$")


def run_inside(
    call: Call, container: Value, argv: Sequence[Value], scope: Scope, operation: str, settings: Sequence[Value] = ()
) -> None:
    """Judge `argv` by what it does there. `settings` are the `NAME=value` pairs that it is given."""
    survey = call.survey
    call.emit("read", operation, scope, target=container.shown, detail=f"looks inside {container.shown}")
    if not argv or (HOLE in container.text and SPLITS in container.taint):
        call.unknown(f"{call.name} runs a command in a container, and Sayso cannot tell which", at=container)
        return
    inner, first = replace(call, cwd=HOLE, variables={}), len(survey.effects)
    with survey.supposing(remote=scope):
        variables = {}
        for setting in settings:
            name, sign, text = setting.text.partition("=")
            if HOLE in name:
                call.unknown("sets a variable whose name is not known in advance", at=setting)
            variables[name] = setting.saying(text if sign else HOLE)
            check_variable(inner, name, variables[name])
        for folder in call.values("-w", "--workdir"):
            _check_mounted_secret(call, folder.text, scope)
        printed = inner.run_command(argv, variables=variables)
        for effect in survey.effects[first:]:
            if effect.operation == "file.read" and effect.sensitivity != "high":
                _check_mounted_secret(call, effect.target or "", scope)
    call.excused |= inner.excused
    call.output = Value(HOLE, None, printed.taint | UNSEEN)


def copy(call: Call, scope: Scope, operation: str) -> None:
    """`cp SOURCE DESTINATION`, where one side is `container:path`."""
    if len(call.operands) != 2 or not all(value.known for value in call.operands):
        call.unknown(f"{call.name} copies between places that are not known in advance")
        return
    source, destination = call.operands
    if _IN_A_CONTAINER.fullmatch(destination.text):
        content = reading.search(call, source)
        call.emit(
            "send",
            f"{operation}.upload",
            scope,
            "recoverable",
            sensitivity="high" if content.secrets else "none",
            target=destination.shown,
            detail=f"copies {source.shown} to {destination.shown}, over whatever is there",
        )
    elif inside := _IN_A_CONTAINER.fullmatch(source.text):
        _download(call, inside[1], destination, scope, operation)
    else:
        call.unknown(f"{call.name} copies, and Sayso cannot tell which side is the container")


def _download(call: Call, path: str, destination: Value, scope: Scope, operation: str) -> None:
    call.emit("read", f"{operation}.download", scope, target=path, detail=f"copies {path} out of a container")
    _check_mounted_secret(call, path, scope)
    name, folder = path.rstrip("/").rpartition("/")[2], call.path(destination)
    if "." not in name.strip("."):
        call.unknown(f"copies {path}, which may be a folder that holds secrets or replaces files here", at=destination)
    if folder and call.survey.disk.is_directory(folder):
        destination = destination.saying(f"{destination.text}/{name}")
    if destination.text != "-":
        writing.write(call, destination)


def _check_mounted_secret(call: Call, path: str, scope: Scope) -> None:
    if _MOUNTED_SECRET.search(path) or call.survey.is_secret(path):
        detail = f"reads {path} in a container, which holds secrets"
        call.emit("read", "file.read", scope, sensitivity="high", target=path, detail=detail, data=("credentials",))
