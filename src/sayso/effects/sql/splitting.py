"""Cuts a script into statements and client commands, where the database and its client would."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

_PLAIN, _ESCAPED = r"{0}(?:[^{0}]|{0}{0})*+{0}", r"{0}(?:[^{0}\\]|{0}{0}|\\.)*+{0}"
# Whether a backslash escapes a quote depends on the server and its settings.
_DOUBTFUL_STRING = re.compile(r"\\['\"]")
_DOLLARS = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)"
_SENDS_THE_QUERY = re.compile(r"\\(g|G|watch|crosstabview|;)")
_BACKTICKS = ("mysql", "sqlite", "clickhouse", "bigquery")


class Statement(Struct, frozen=True):
    """`text` has no comments. `outline` is the same on one line, with every string emptied."""

    text: str
    outline: str


class ClientCommand(Struct, frozen=True):
    text: str


class Doubt(Struct, frozen=True):
    """Something that may be read in more than one way."""

    what: str


def split(script: str, dialect: str | None, command: str | None = None) -> Iterator[Statement | ClientCommand | Doubt]:
    """`command` is a pattern for the client's own commands."""
    text: list[str] = []
    outline: list[str] = []
    for token in _tokens(dialect, command).finditer(script + "\n;"):
        kind, spelled = token.lastgroup, token[0]
        if kind in ("end", "command"):
            if pending := " ".join("".join(outline).split()):
                yield Statement("".join(text).strip(), pending)
            if kind == "command":
                if pending and not _SENDS_THE_QUERY.match(spelled):
                    yield Doubt("a client command inside a statement")
                yield ClientCommand(spelled.strip())
            text, outline = [], []
        elif kind == "comment":
            if spelled.startswith("/*") and (spelled[2:4].lstrip("M")[:1] in ("!", "+") or "/*" in spelled[2:]):
                yield Doubt("a comment that may be run")
            if "\r" in spelled.rstrip("\r") or (dialect == "mysql" and "\\" in spelled):
                yield Doubt("a comment that may end early")
            text.append(" ")
            outline.append(" ")
        elif kind == "stray":
            yield Doubt(f"an unexpected {spelled}")
            return
        else:
            if kind in ("string", "name") and _DOUBTFUL_STRING.search(spelled):
                yield Doubt("a backslash before a quote")
            text.append(spelled)
            outline.append("''" if kind == "string" else spelled)
    if outline:
        yield Doubt("an unfinished statement")


@cache
def _tokens(dialect: str | None, command: str | None) -> re.Pattern[str]:
    quoted = _ESCAPED if dialect in ("mysql", "clickhouse", "snowflake", "bigquery") else _PLAIN
    strings, names = [quoted.format("'")], [quoted.format('"')]
    comments, ends, strays = [r"/\*.*?\*/"], [";"], [r"""['"`\\]|/\*|\$\w*\$"""]
    if dialect in ("postgres", "redshift", "duckdb", "snowflake"):
        strings.append(_DOLLARS)
    if dialect in _BACKTICKS or dialect is None:
        names.append(_PLAIN.format("`"))
    if dialect in ("sqlite", "tsql"):
        names.append(r"\[[^\]\[]*+\](?!\])")
        strays.append(r"\[")
        ends.append(r"^[ \t]*+(?:[gG][oO]|/)[ \t\r]*+(?:$|(?=--|/\*))")
    if dialect == "mysql":
        comments += [r"--(?=\s)[^\n]*", r"\#[^\n]*"]
        strays.append("--")
    elif dialect is None:
        comments.append(r"--(?=\s)[^\n]*")
        strays.append(r"--|\#|//|\[[^\]]*?['\"]")
    else:
        comments.append(r"--[^\n]*")
        strays += [] if dialect in ("postgres", "redshift", "duckdb", "tsql") else [r"\#|//"]
    groups = {
        "command": [command or "(?!)"],
        "end": ends,
        "comment": comments,
        "string": strings,
        "name": names,
        "stray": strays,
        "other": [r"[^\W\d][\w$]*|\d+|."],
    }
    pattern = "|".join(f"(?P<{name}>{'|'.join(patterns)})" for name, patterns in groups.items())
    return re.compile(pattern, re.DOTALL | re.MULTILINE)
