"""Name look-ups and probes, which carry nothing but the names that they are given."""

from sayso.effects import network
from sayso.effects.call import Call
from sayso.effects.values import Value


def look_up(call: Call) -> None:
    """Whoever serves a name sees all of it, and so does any server that is named."""
    given = [value for values in call.flags.values() for value in values]
    for name in call.operands or given[:1] or [Value("localhost", call.span)]:
        if not name.text.startswith("+") or not name.known:
            network.fetch(call, name.saying(name.text.removeprefix("@")), "net.probe", given)
