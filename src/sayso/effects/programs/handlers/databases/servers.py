"""The other clients of SQL servers."""

import re

from sayso.effects.call import Call
from sayso.effects.files import writing
from sayso.effects.programs.handlers.databases.connecting import include, run_on_server, scripts_of, shell_out, word
from sayso.effects.sql.database import Database
from sayso.effects.values import shown

_MYSQL_COMMAND = (
    r"\\[gGq]|\\[!.TPu][^\n]*"
    r"|(?:^|(?<=;))[ \t]*+(?i:(?:system|source|tee|pager|delimiter)[ \t][^\n;]*|(?:exit|quit)[ \t]*+(?=;|$))"
)
_SQLCMD_COMMAND = r"^[ \t]*+(?:!!|:)[^\n]*"


def mysql(call: Call) -> None:
    scripts = scripts_of(call, call.values("-e", "--execute"), []) + call.values("--init-command")
    run_on_server(call, "mysql", scripts, _MYSQL_COMMAND, _mysql_command)


def clickhouse(call: Call) -> None:
    scripts = scripts_of(call, call.values("-q", "--query"), call.values("--queries-file"))
    run_on_server(call, "clickhouse", scripts, None, None)


def cockroach(call: Call) -> None:
    scripts = scripts_of(call, call.values("-e", "--execute"), call.values("-f", "--file"))
    run_on_server(call, "postgres", scripts, None, None)


def cqlsh(call: Call) -> None:
    scripts = scripts_of(call, call.values("-e", "--execute"), call.values("-f", "--file"))
    run_on_server(call, None, scripts, None, None)


def snowsql(call: Call) -> None:
    scripts = scripts_of(call, call.values("-q", "--query"), call.values("-f", "--filename"))
    run_on_server(call, "snowflake", scripts, r"^[ \t]*+![^\n]*", _shell_command)


def sqlcmd(call: Call) -> None:
    scripts = scripts_of(call, call.values("-Q"), call.values("-i"))
    for script in scripts:
        if "$(" in script.text:
            call.unknown("pastes a variable into SQL", "sql.unknown", script)
    run_on_server(call, "tsql", scripts, _SQLCMD_COMMAND, _shell_command)


def _mysql_command(database: Database, line: str) -> None:
    name, rest = (line[:2], line[2:]) if line.startswith("\\") else [*line.split(None, 1), ""][:2]
    name = name if name.startswith("\\") else name.lower()
    if name in ("\\g", "\\G", "\\q", "exit", "quit") or (name == "\\u" and re.fullmatch(r"\s*\w+", rest)):
        database.read("sql.session")
        return
    if name in ("\\!", "system", "\\P", "pager"):
        shell_out(database, rest)
    elif name in ("\\.", "source"):
        include(database, rest.rstrip(";"), _MYSQL_COMMAND, _mysql_command)
        return
    elif name in ("\\T", "tee"):
        writing.write(database.call, word(database, rest), "append")
        return
    # Where a shell command ends, and whether a later delimiter applies, depends on the client's version.
    database.doubt(f"uses the client's {shown(name)} command")


def _shell_command(database: Database, line: str) -> None:
    if command := re.match(r"(:?!!|!system\b)(.*)", line):
        shell_out(database, command[2])
    database.doubt(f"uses the client command {shown(line)[:60]}")
