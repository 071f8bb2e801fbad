"""What every client does: it logs in somewhere, and takes its statements from the line or from its input."""

import re

from sayso.effects import network
from sayso.effects.call import Call
from sayso.effects.logins import connect
from sayso.effects.sql.database import Database
from sayso.effects.sql.statements import OnCommand, run_script, texts_in, texts_of
from sayso.effects.values import HOLE, LOCAL, Value, shown

_SWITCH = re.compile(r"(?:\\c|\\connect|\\u|\buse)[ \t]+(\S+)", re.IGNORECASE)


def log_in(call: Call) -> None:
    """For a tool that takes no statements. Its host may come from the environment alone."""
    connect(call)


def scripts_of(call: Call, inline: list[Value], files: list[Value]) -> list[Value]:
    """The texts that a client runs. It reads its input only if it is given nothing else."""
    scripts = [text for value in inline for text in texts_of(call, value, value)]
    scripts += [text for file in files for text in texts_in(call, file)]
    if inline or files:
        return scripts
    if call.stdin.text == HOLE and not call.stdin.taint:
        call.unknown(f"opens a {call.name} prompt, where anything can be typed", "db.prompt")
        return []
    return texts_of(call, call.stdin, call.program)


def run_on_server(
    call: Call, dialect: str | None, scripts: list[Value], command: str | None, on_command: OnCommand | None
) -> None:
    connect(call)
    for script in scripts:
        scope = network.remote_scope(call, *_SWITCH.findall(script.text))
        run_script(Database(call, dialect, scope, script), command, on_command)


def include(database: Database, name: str, command: str, on_command: OnCommand) -> None:
    """A script runs another file."""
    call, file = database.call, word(database, name)
    with call.survey.inside(database.at.span, name=file.shown):
        for text in texts_in(call, file):
            run_script(Database(call, database.dialect, database.scope, text, database.disposable), command, on_command)


def word(database: Database, text: str) -> Value:
    """A file's name in a client's command. Quoting beyond a plain pair differs by client, and is not followed."""
    plain = re.fullmatch(r"""'([^'\\]*)'|"([^"\\]*)"|([^\s'"\\:]*)""", text.strip())
    name = "".join(filter(None, plain.groups())) if plain else HOLE
    if plain is None:
        database.doubt(f"uses a file whose name is not plain: {shown(text)[:60]}")
    home = database.call.survey.places.home
    return database.at.saying(home + name[1:] if name.startswith("~/") else name)


def shell_out(database: Database, text: str) -> None:
    call = database.call
    if not text.strip():
        database.doubt("opens a shell")
    with call.survey.inside(database.at.span):
        call.consumed |= call.run_shell(
            database.at.saying(text), stdin=Value(HOLE, None, call.consumed | {LOCAL})
        ).taint
