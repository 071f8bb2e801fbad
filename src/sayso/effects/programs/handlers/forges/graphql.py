"""Tells a GraphQL document that only asks from one that may change something."""

import re

from sayso.effects.values import HOLE, NAME

_TOKEN = re.compile(r'"""(?:\\"""|(?!""").)*+"""|"(?!"")(?:[^"\\\r\n]|\\.)*+"|#[^\r\n]*|\w+|[^\s,]', re.DOTALL)
_CLOSERS = {"{": "}", "(": ")", "[": "]"}


def only_queries(document: str) -> bool:
    """Whether every definition is a query or a fragment. Unknown text could close one and open another."""
    if HOLE in document:
        return False
    expected: list[str] = []
    definitions, between = 0, True
    for match in _TOKEN.finditer(document):
        token = match[0]
        if token[0] == "#":
            continue
        if token == '"' or (token == NAME and not expected) or (between and token not in ("query", "fragment", "{")):
            return False
        between = False
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif token in _CLOSERS.values():
            if not expected or expected.pop() != token:
                return False
            between = token == "}" and not expected
            definitions += between
        elif token in ("mutation", "subscription") and not expected:
            return False
    return between and definitions > 0
