"""Whether any expansion can change a word. In doubt, one can."""

import re
from collections.abc import Sequence

from sayso.shell.syntax import Parameter, Part, Text, Word

_ACTIVE = re.compile(r"[*?\[{~]")
_ASSIGNMENT_SHAPED = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+\+?=")


def has_braces(unquoted: str) -> bool:
    opening, closing = unquoted.find("{"), unquoted.rfind("}")
    return 0 <= opening < closing and ("," in unquoted[opening:closing] or ".." in unquoted[opening:closing])


def expands(unquoted: str, assigned: bool = False) -> bool:
    """Whether glob, brace or tilde expansion may apply. `assigned` marks the value of an assignment."""
    if "*" in unquoted or "?" in unquoted:
        return True
    if not _ACTIVE.search(unquoted):
        return False
    if unquoted[0] == "~" or 0 <= unquoted.find("[") < unquoted.rfind("]") or has_braces(unquoted):
        return True
    return ("=~" in unquoted or ":~" in unquoted) and (assigned or bool(_ASSIGNMENT_SHAPED.match(unquoted)))


def may_spell(word: Word, characters: re.Pattern[str]) -> bool:
    """Whether text written in the word, defaults and replacements included, may put such a character in its value."""
    for part in word.parts:
        if isinstance(part, Text) and characters.search(part.value):
            return True
        if isinstance(part, Parameter) and any(w and may_spell(w, characters) for w in (part.argument, part.second)):
            return True
    return False


def literal_of(parts: Sequence[Part], assigned: bool = False) -> str | None:
    value = unquoted = ""
    for part in parts:
        if type(part) is not Text:
            return None
        value += part.value
        unquoted += '"' if part.quoted else part.value
    return None if expands(unquoted, assigned) else value
