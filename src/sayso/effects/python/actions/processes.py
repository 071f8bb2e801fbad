"""Calls that start other programs."""

from sayso.effects.call import Call
from sayso.effects.python import folding
from sayso.effects.python.state import Invocation
from sayso.effects.python.things import Options, Thing, as_text, concatenated, contents, elements, made_of
from sayso.effects.values import COMPUTED, HOLE, SPLITS, UNSEEN, Value

_MOST_LINES = 16


def shell(invocation: Invocation) -> Options:
    return _start(invocation, [[Value("sh"), Value("-c"), as_text(invocation.needed(0))]])


def command(invocation: Invocation) -> Options:
    """`subprocess.run` and its kin."""
    given, uses_shell = invocation.needed(0), invocation.find("shell")
    lines = command_lines(given)
    if uses_shell and uses_shell.value.text not in ("False", "0", "None"):
        shell_lines = [[Value("sh"), Value("-c"), *line] for line in lines]
        lines = shell_lines if uses_shell.value.text == "True" else shell_lines + lines
    if program := invocation.keywords.get("executable"):
        lines = [[as_text(program), *line[1:]] for line in lines]
    if len(invocation.positional) > 2 or invocation.spread:
        invocation.process.unknown(f"gives {invocation.title} options that cannot be told apart")
    return _start(invocation, lines)


def program(invocation: Invocation) -> Options:
    """`os.execv` and its kin, whose second argument begins with a name that the program ignores."""
    name = invocation.callee.attribute
    given = invocation.positional[name.startswith("spawn") :]
    if len(given) < 2 or invocation.spread or name.endswith("e") or name.startswith("posix"):
        invocation.process.unknown(f"starts a program by {invocation.title}")
    tails = command_lines(given[1]) if len(given) > 1 and given[1].box else [[as_text(each) for each in given[1:]]]
    return _start(invocation, [[as_text(given[0]), *tail[1:]] for tail in tails if given])


def words(invocation: Invocation) -> Options:
    spread = [invocation.spread.value.marked(SPLITS, COMPUTED)] if invocation.spread else []
    return _start(invocation, [[*map(as_text, invocation.positional), *spread]])


def main_of(invocation: Invocation) -> Options:
    """A program's entry point. Its words are the arguments, and the program."""
    given = invocation.optional(0)
    lines = command_lines(given) if given else [line[1:] for line in command_lines(invocation.process.argv)]
    return _start(invocation, [[*map(Value, invocation.words[1:]), *line] for line in lines])


def signal(invocation: Invocation) -> Options:
    return _start(invocation, [[Value("kill"), Value("--"), as_text(invocation.needed(0))]])


def command_lines(given: Thing) -> list[list[Value]]:
    """Each list of words that it may be."""
    items = folding.items_of(given)
    if items is None:
        if given.box is None:
            return [[given.value if given.kind != "other" else given.value.marked(SPLITS)]]
        rest = made_of(elements([given])).value.marked(SPLITS, COMPUTED)
        return [[*(as_text(item[0]) for item in given.box.items if len(item) == 1), rest]]
    lines: list[list[Value]] = [[]]
    for item in items:
        choices = item if len(lines) * len(item) <= _MOST_LINES else (made_of(item),)
        lines = [[*line, as_text(choice)] for line in lines for choice in choices]
    return lines


def _start(invocation: Invocation, lines: list[list[Value]]) -> Options:
    process, call, keywords = invocation.process, invocation.call, invocation.keywords
    process.save_drafts()
    process.has_changed_files = True
    if (folder := keywords.get("cwd")) and folder.kind != "constant":
        call = call.moved_to(folder.value)
    given = keywords.get("input") or keywords.get("stdin")
    stdin = call.stdin if given is None else as_text(given)
    settings = _settings(invocation)
    taint = UNSEEN
    for line in lines:
        taint |= _run(call, [*settings, *line], stdin).taint if line else UNSEEN
    for stream in contents(keywords.values()):
        if stream.draft:
            stream.draft.taint |= taint
    return (Thing(Value(HOLE, None, taint), name="subprocess.Popen()"),)


def _run(call: Call, line: list[Value], stdin: Value) -> Value:
    call.survey.step()
    return call.run_command(line, stdin=stdin)


def _settings(invocation: Invocation) -> list[Value]:
    """The `env` command that sets what the code has changed, so that one rule covers both spellings."""
    variables = invocation.process.changed_variables()
    given = invocation.keywords.get("env")
    if given and given.kind != "constant" and given.name != "os.environ":
        if given.box is None or not given.box.exact:
            invocation.process.unknown("starts a program with variables that are not known in advance")
        variables |= (given.box.entries or {}) if given.box else {}
    values = {name: things[0] if len(things) == 1 else made_of(things) for name, things in variables.items()}
    settings = [concatenated(Value(f"{name}="), thing) for name, thing in values.items()]
    return [Value("env"), *settings] if settings else []


def feed(invocation: Invocation) -> None:
    """What is written to a program that is already running was not there to be read when it started."""
    if invocation.optional(0):
        invocation.process.unknown("sends input to a program that it started")


def maybe_shell(invocation: Invocation) -> Options | None:
    """`platform.system()` takes no argument, and `os.system` under another name does."""
    return shell(invocation) if invocation.arguments else None
