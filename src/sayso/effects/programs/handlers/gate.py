"""Sayso's own commands that run another."""

from sayso.effects.call import Call
from sayso.effects.values import SPLITS


def run(call: Call) -> None:
    """One operand is a line of bash, and several are an argv."""
    folders = call.values("--cwd")
    inner = call.moved_to(folders[-1]) if folders else call
    if any(SPLITS in value.taint for value in call.operands):
        call.unknown("sayso run is given words that may or may not turn out to be one line of bash")
    call.output = inner.run_shell(call.operands[0]) if len(call.operands) == 1 else inner.run_command(call.operands)
    call.excused |= inner.excused
