"""Finds the line of a key in TOML or JSON text. The standard parsers keep no positions."""

import json
import re
import tomllib
from collections import deque
from collections.abc import Iterator

Keys = tuple[str | int, ...]

_TOKEN = r'''(?xs)
    \#[^\n]*
  | """(?:\\.|[^\\])*?"{3,5} | \'\'\'.*?\'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
  | [][{}=:,.\n] | [^][{}=:,.\s"'\#]+
'''


def key_lines(text: str) -> dict[Keys, int]:
    """The first line of every key, table and list item. `text` must be known to parse."""
    lines: dict[Keys, int] = {}
    for path, line in _Walk(text).document():
        for depth in range(1, len(path) + 1):
            lines.setdefault(path[:depth], line)
    return lines


def is_json(text: str) -> bool:
    """No TOML document begins with a brace, so the content tells the two apart whatever the file is called."""
    return text.lstrip().startswith("{")


class _Walk:
    def __init__(self, text: str) -> None:
        self._json = is_json(text)
        self._tokens: deque[tuple[str, int]] = deque()
        line = 1
        for token in re.findall(_TOKEN, text):
            if not token.startswith("#"):
                self._tokens.append((token, line))
            line += token.count("\n")
        self._tokens.append(("", line))

    def document(self) -> Iterator[tuple[Keys, int]]:
        if self._json:
            self._skip("\n")
            yield from self._value(())
            return
        table: Keys = ()
        last_index: dict[Keys, int] = {}
        while token := self._skip("\n"):
            if token != "[":
                yield from self._pair(table)
                continue
            line = self._tokens.popleft()[1]
            is_array = self._tokens[0][0] == "["
            self._skip("[")
            *parents, name = self._dotted_key()
            self._skip("]")
            table = ()
            for parent in parents:
                table += (parent,)
                table += (last_index[table],) if table in last_index else ()
            table += (name,)
            if is_array:
                last_index[table] = last_index.get(table, -1) + 1
                table += (last_index[table],)
            yield table, line

    def _pair(self, table: Keys) -> Iterator[tuple[Keys, int]]:
        line = self._tokens[0][1]
        path = (*table, *self._dotted_key())
        yield path, line
        self._skip("=", ":", "\n")
        yield from self._value(path)

    def _value(self, path: Keys) -> Iterator[tuple[Keys, int]]:
        token, line = self._tokens.popleft()
        yield path, line
        if token not in ("[", "{"):
            while self._tokens[0][0] not in (",", "]", "}", "\n", ""):
                self._tokens.popleft()
            return
        index = 0
        while self._skip(",", "\n") not in ("]", "}"):
            yield from self._value((*path, index)) if token == "[" else self._pair(path)
            index += 1
        self._tokens.popleft()

    def _dotted_key(self) -> list[str]:
        parts = [self._key()]
        while self._tokens[0][0] == ".":
            self._tokens.popleft()
            parts.append(self._key())
        return parts

    def _key(self) -> str:
        token = self._tokens.popleft()[0]
        if token[0] not in "\"'":
            return token
        return str(json.loads(token) if self._json else tomllib.loads(f"key = {token}")["key"])

    def _skip(self, *unwanted: str) -> str:
        """Drop these tokens and return the next one, which is empty at the end."""
        while self._tokens[0][0] in unwanted:
            self._tokens.popleft()
        return self._tokens[0][0]
