"""Applying a unified, context or git diff."""

import re

from sayso.effects.call import Call
from sayso.effects.files import deleting, moving, reading, writing
from sayso.effects.files.diffs import Change, UnreadableDiff, changes_in, patched
from sayso.effects.values import HOLE, UNSEEN, Value


def apply_patch(
    call: Call, patch: Value, *, strip: int | None, reverse: bool = False, onto: Value | None = None
) -> None:
    """It applies the diff whose text is `patch`, in `call.cwd`.

    `strip` is the number of leading folders to drop from each name; with None, any number may be dropped. `onto` is
    the file to change in place of the ones that the diff names.
    """
    try:
        changes = changes_in(patch.text) if patch.known else []
    except UnreadableDiff:
        changes = []
    if not changes:
        if patch.text.strip():
            detail = "applies a patch that cannot be read, and which may change any file"
            call.emit("write", "file.patch", "unknown", "unknown", detail=detail, at=patch)
        return
    for change in changes:
        call.survey.step()
        _apply(call, patch, change.reversed() if reverse else change, strip, onto)


def patch_texts(call: Call, file: Value) -> list[Value]:
    """Read a patch file, and return each text that it may hold by then."""
    content = reading.read(call, file, whole=False)
    path = call.path(file)
    if content.text != HOLE or path is None:
        return [content]
    versions = call.survey.disk.versions(path)
    return [Value(text.text, file.span, text.taint | (content.taint - UNSEEN)) for text in versions] or [content]


def _apply(call: Call, patch: Value, change: Change, strip: int | None, onto: Value | None) -> None:
    olds = [patch.saying(name) for name in _stripped(change.old, strip)]
    news = [patch.saying(name) for name in _stripped(change.new, strip)]
    if onto is not None:
        olds, news = [onto] if olds else [], [onto] if news else []
    if change.new is None:
        deleting.delete(call, olds, recursive=False)
        return
    if change.origin is not None:
        carry = moving.move if change.origin == "rename" else moving.copy
        for old, new in zip(olds, news, strict=False):
            carry(call, [old], new, into=False)
        targets = news
    else:
        # Of the names that a diff gives, patch takes one that exists.
        named = list(
            {value.text: value for value in (*news, *olds, *map(patch.saying, _hints(change, strip)))}.values()
        )
        present = [value for value in named if _exists(call, value)]
        targets = present + [value for value in news if value not in present and (change.may_create or not present)]
    for target in targets:
        if change.is_link:
            leads_to = patched("", change) if change.old is None else None
            source = patch.saying(leads_to or HOLE)
            moving.link(call, [source], target, symbolic=True, into=False, clobbers=True)
        else:
            _write(call, patch, change, target, surely=len(targets) == 1)


def _write(call: Call, patch: Value, change: Change, target: Value, *, surely: bool) -> None:
    path = call.path(target)
    before = call.survey.disk.versions(path) if path else []
    text = None
    if len(before) < 2 and all(version.known for version in before) and surely:
        text = patched(before[0].text if before else "", change)
    taint = patch.taint.union(*(version.taint for version in before))
    content = Value(HOLE, None, taint | UNSEEN) if text is None else Value(text, None, taint)
    # A diff holds the lines that it removes, so an edit loses nothing. A binary one need not.
    writing.write(call, target, "edit" if before and not change.is_binary else "replace", content)


def _exists(call: Call, value: Value) -> bool:
    path = call.path(value)
    return path is None or call.survey.disk.exists(path)


def _hints(change: Change, strip: int | None) -> list[str]:
    return _stripped(change.index, strip)


def _stripped(name: str | None, strip: int | None) -> list[str]:
    if name is None:
        return []
    parts = re.split("/+", name)
    if strip is None:
        return ["/".join(parts[count:]) for count in range(len(parts))]
    return ["/".join(parts[strip:] or parts[-1:])]
