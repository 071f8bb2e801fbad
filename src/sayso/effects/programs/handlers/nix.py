"""Nix, whose operands name either the project's own flake or somebody else's."""

import re

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.values import Value

_OWN_FLAKE = re.compile(r"\.|\.?#[\w.-]+")
_HARMLESS_FLAGS = ("-L", "--print-build-logs", "--quiet", "--offline", "--impure", "-i", "--ignore-environment")
_RISKY_APP = re.compile(r"deploy|publish|release|reset|destroy|switch|migrate")


def build(call: Call) -> None:
    flakes = call.operands if call.separator is None else call.operands[: call.separator] or call.operands[:1]
    _use(call, flakes)
    if call.command == ("run",) and any(_RISKY_APP.search(value.text) for value in call.operands):
        call.unknown("runs a Nix app whose name says that it is no routine task")


def develop(call: Call) -> None:
    """Everything after `--command` is the command."""
    words = [value.text for value in call.operands]
    end = next((at for at, word in enumerate(words) if word in ("-c", "--command")), len(words))
    _use(call, [value for value in call.operands[:end] if value.text not in _HARMLESS_FLAGS])
    call.output = call.run_command(call.operands[end + 1 :] or [Value("sh")])


def _use(call: Call, flakes: list[Value]) -> None:
    operation = ".".join(("nix", *call.command))
    scripts.run_project_code(call, operation)
    for flake in flakes:
        if flake.text.startswith("-"):
            call.unknown(f"nix is given the flag {flake.shown[:80]}, which Sayso does not know", at=flake)
        elif not _OWN_FLAKE.fullmatch(flake.text):
            detail = f"fetches and builds {flake.shown[:80]}"
            call.emit("write", "package.add", "system", "recoverable", target=flake.shown, detail=detail, at=flake)
