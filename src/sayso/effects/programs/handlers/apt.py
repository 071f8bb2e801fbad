"""apt, which reads the word after a switch as its setting."""

import re

from sayso.effects.call import Call

_SIMULATE = ("-s", "--simulate", "--dry-run", "--just-print", "--no-act", "--recon", "--print-uris")
_SWITCHED_OFF = re.compile(r"no|false|without|off|disable|[+-]?0[0x]*", re.IGNORECASE)


def check_simulation(call: Call) -> None:
    if not call.has(*_SIMULATE):
        return
    for value in (*call.operands, *call.values(*_SIMULATE)):
        if _SWITCHED_OFF.fullmatch(value.text):
            call.unknown(f"{call.name} may take {value.text} to switch its simulation off", at=value)
