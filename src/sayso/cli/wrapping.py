"""Fits an agent's text to a terminal's width, hiding none of it."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from sayso.model.text import visible

# Letters and marks by category, yet drawn as nothing: fillers, joiners, variation selectors and the blank Braille cell.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def spelled(text: str) -> str:
    """`visible`, and also whatever would pass for a space or for nothing, which to bash it is not."""
    text = visible(text)
    if not text.isascii():
        text = "".join(char if char.isprintable() and not _BLANK.match(char) else ascii(char)[1:-1] for char in text)
    return text


def folded(text: str, width: int) -> Iterator[str]:
    """Rows that join up to exactly `spelled(text)`. There is always at least one."""
    text = spelled(text)
    start = 0
    while (end := _row_end(text, start, width)) < len(text):
        yield text[start:end]
        start = end
    yield text[start:]


def wrapped(text: str, width: int) -> Iterator[str]:
    """Like `folded`, but between words where it can."""
    text = spelled(text)
    start = 0
    while (end := _row_end(text, start, width)) < len(text):
        space = text.rfind(" ", start + 1, end + 1)
        yield text[start : end if space < 0 else space]
        start = end if space < 0 else space + 1
    yield text[start:]


def clipped(text: str, width: int) -> str:
    """One row, for a list whose entries are shown in full elsewhere."""
    text = spelled(text[: 4 * width])
    return text if cell_len(text) <= width else text[: _row_end(text, 0, width - 3)] + "..."


def _row_end(text: str, start: int, width: int) -> int:
    end = start + max(width, 1)
    if text[start:end].isascii():
        return end
    used = 0
    for index in range(start, len(text)):
        used += cell_len(text[index])
        if used > width:
            return max(index, start + 1)
    return len(text)
