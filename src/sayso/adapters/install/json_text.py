"""Edits to valid JSON text that keep its layout: each takes the text and a path, and returns the new text."""

import json
import re
from typing import NamedTuple

JsonPath = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_FIRST_INDENT = re.compile(r'[\r\n]([ \t]*)"')


class _Member(NamedTuple):
    """An item of an array, or a key with its value."""

    key: str | int
    start: int
    value_start: int
    end: int


def text_at(text: str, path: JsonPath) -> str:
    found = _find(text, path)
    return text[found.value_start : found.end]


def keys_at(text: str, path: JsonPath) -> list[str | int]:
    """The keys of an object as written, repeats included, or the indexes of an array."""
    return [member.key for member in _members(text, _find(text, path))]


def replace_text(text: str, path: JsonPath, replacement: str) -> str:
    found = _find(text, path)
    return text[: found.value_start] + replacement + text[found.end :]


def replace(text: str, path: JsonPath, value: object) -> str:
    return replace_text(text, path, _render(text, value, _margin(text, _find(text, path).start)))


def append(text: str, path: JsonPath, value: object, key: str | None = None) -> str:
    """Add to the end of an array or, with a key, of an object."""
    container = _find(text, path)
    members = _members(text, container)
    newline, indent = _layout(text)
    outer = _margin(text, container.start)
    margin = _margin(text, members[-1].start) if members else outer + indent
    label = "" if key is None else f"{json.dumps(key)}: "
    added = newline + margin + label + _render(text, value, margin)
    if members:
        return f"{text[: members[-1].end]},{added}{text[members[-1].end :]}"
    return text[: container.value_start + 1] + added + newline + outer + text[container.end - 1 :]


def remove(text: str, path: JsonPath) -> str:
    container = _find(text, path[:-1])
    members = _members(text, container)
    position = [member.key for member in members].index(path[-1])
    if position > 0:
        return text[: members[position - 1].end] + text[members[position].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    return text[: container.value_start + 1] + text[container.end - 1 :]


def _find(text: str, path: JsonPath) -> _Member:
    start = _skip(text, 0)
    found = _Member("", start, start, len(text.rstrip()))
    for key in path:
        found = next(member for member in _members(text, found) if member.key == key)
    return found


def _members(text: str, container: _Member) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(text, container.value_start + 1)
    while start < container.end - 1:
        key, value_start = len(members), start
        if text[container.value_start] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _skip(text, key_end)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(key, start, value_start, end))
        start = _skip(text, end)
    return members


def _skip(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    assert separators
    return separators.end()


def _layout(text: str) -> tuple[str, str]:
    """The newline and one step of indentation. Both are empty for a document that was written on one line."""
    newline, indent = _NEWLINE.search(text), _FIRST_INDENT.search(text)
    if indent is None and '"' in text:
        return "", ""
    return newline[0] if newline else "\n", indent[1] if indent else "  "


def _margin(text: str, position: int) -> str:
    line = _NEWLINE.split(text[:position])[-1]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _render(text: str, value: object, margin: str) -> str:
    newline, indent = _layout(text)
    return json.dumps(value, indent=indent if newline else None).replace("\n", newline + margin)
