"""From text to a syntax tree, quickly and within limits."""

import ast
import re
import warnings

from sayso.effects.python.state import TooComplex
from sayso.effects.values import FOREIGN, HOLE, Value

_MOST_CHARACTERS = 300_000
_MOST_REPAIRS = 5
_ODD_ENCODING = re.compile(r"(?i)(.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(?![ \t]|utf-?8|ascii|latin-?1|iso-8859)")


def parse(code: Value, *, forgiving: bool = False) -> ast.Module | None:
    """A `forgiving` reading skips the lines that it cannot parse, which a newer Python may well run."""
    if HOLE in code.text or not FOREIGN.isdisjoint(code.taint):
        return None
    if len(code.text) > _MOST_CHARACTERS or _ODD_ENCODING.match(code.text[:2000]):
        raise TooComplex
    lines = code.text.removeprefix("\ufeff").split("\n")
    for _ in range(1 + _MOST_REPAIRS * forgiving):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines))
        except SyntaxError as error:
            number = min(error.lineno or 1, len(lines)) - 1
            line = lines[number]
            indent = line[: len(line) - len(line.lstrip())]
            lines[number] = indent + ("if True:" if line.rstrip().endswith(":") else "pass")
        except (ValueError, MemoryError, RecursionError) as error:
            raise TooComplex from error
    return None
