"""What `argparse` makes of the command line. Each value may also be anything, as the match is only a likely one."""

from sayso.effects.python.actions import plain
from sayso.effects.python.state import Invocation, Parameter
from sayso.effects.python.things import ANYTHING, Options, Scope, Thing, collection, made_of, union
from sayso.effects.values import Value

_TAKES_NOTHING = ("store_true", "store_false", "store_const", "count", "help", "version")


def add_command(invocation: Invocation) -> Options | None:
    invocation.process.subcommand = invocation.needed(0).value.text
    return plain.unfollowed(invocation)


def add(invocation: Invocation) -> Options | None:
    names = tuple(thing.value.text for thing in invocation.positional)
    given = {key: thing.value.text for key, thing in invocation.keywords.items()}
    if names:
        usual = next((name for name in names if name.startswith("--")), names[0])
        kind = invocation.keywords.get("type")
        parameter = Parameter(
            names,
            given.get("dest", usual.lstrip("-").replace("-", "_")),
            invocation.process.subcommand,
            takes_value=given.get("action") not in _TAKES_NOTHING,
            takes_many=given.get("nargs", "?") != "?",
            is_path=kind is not None and kind.name.startswith("pathlib."),
        )
        if parameter not in invocation.process.parameters:
            invocation.process.parameters.append(parameter)
    return plain.unfollowed(invocation)


def parse(invocation: Invocation) -> Options:
    plain.unfollowed(invocation)
    process = invocation.process
    words = [thing.value for item in (process.argv.box.items[1:] if process.argv.box else []) for thing in item]
    commands = {parameter.subcommand for parameter in process.parameters} & {word.text for word in words}
    parameters = [each for each in process.parameters if each.subcommand in (None, *commands)]
    names: dict[str, Options] = {}
    for parameter, values in _match(parameters, [word for word in words if word.text not in commands]).items():
        things = tuple(Thing(value, "path" if parameter.is_path else "text") for value in values)
        unsure = (made_of(things),)
        names[parameter.attribute] = union(
            [collection(union(things, unsure), exact=False)] if parameter.takes_many else things, unsure, ANYTHING
        )
    parsed = (Thing(invocation.result()[0].value, module=Scope(names=names)),)
    return (collection(parsed, ANYTHING),) if "known" in invocation.callee.attribute else parsed


def _match(parameters: list[Parameter], words: list[Value]) -> dict[Parameter, list[Value]]:
    flags = {name: each for each in parameters for name in each.names if name.startswith("-")}
    waiting = [each for each in parameters if not each.names[0].startswith("-")]
    matched: dict[Parameter, list[Value]] = {}
    taker: Parameter | None = None
    for word in words:
        value = word
        if word.text.startswith("-"):
            name, sign, attached = word.text.partition("=")
            shortened = (each for flag, each in flags.items() if len(name) > 2 and flag.startswith(name))
            taker = flags.get(name) or next(shortened, None)
            taker = taker if taker and taker.takes_value else None
            if not (taker and sign):
                continue
            value = word.saying(attached)
        taker = taker or (waiting.pop(0) if waiting else None)
        if taker:
            matched.setdefault(taker, []).append(value)
            taker = taker if taker.takes_many else None
    return matched
