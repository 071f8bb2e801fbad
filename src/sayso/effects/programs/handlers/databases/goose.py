"""goose, when the driver and the connection stand before the command."""

from msgspec.structs import replace

from sayso.effects.call import Call
from sayso.effects.programs.dispatch import run_described


def with_driver(call: Call) -> None:
    program = call.survey.catalogue.program(call.name)
    assert program is not None
    call.survey.step()
    if len(call.operands) > 3:
        call.unknown("goose is given more arguments than Sayso knows of")
    run_described(replace(call, args=call.operands[1:3], operands=[], command=(), flags={}), program)
