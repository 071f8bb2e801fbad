"""What the small text languages have in common: their output, their environment and editing in place."""

from collections.abc import Callable

from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.values import AUTHORED, HOLE, SPLITS, UNSEEN, Value, secret, taint_of
from sayso.effects.world.secrets import is_secret_variable


def computed(call: Call) -> Value:
    """Text that the program makes out of everything it was given."""
    return Value(HOLE, None, (call.stdin.taint | call.consumed | taint_of(call.args) | UNSEEN) - {SPLITS, AUTHORED})


def in_order(values: list[Value]) -> list[Value]:
    return sorted(values, key=lambda value: value.span or (0, 0))


def read_variable(call: Call, name: str | None, at: Value) -> None:
    """It may print an environment variable, or any of them if `name` is None."""
    if name is not None and name in call.variables:
        call.consumed |= call.variables[name].taint
        origins = [origin for origin in call.variables[name].secrets if origin.startswith("$")]
    else:
        origins = ["the environment"] if name is None else [f"${name}"] if is_secret_variable(name) else []
    for origin in origins:
        call.consumed |= {secret(origin)}
        detail = f"may print secrets from {origin}"
        call.emit(
            "read",
            "secret.print",
            "system",
            sensitivity="high",
            target=origin,
            detail=detail,
            data=("credentials",),
            at=at,
        )


def edit_in_place(
    call: Call, file: Value, *, blanks: bool, suffix: str = "", change: Callable[[str], str | None] | None = None
) -> None:
    """`change` gives the new text for the old, if it can. An edit that `blanks` the file replaces it."""
    survey = call.survey
    path = call.path(file)
    before = survey.disk.versions(path) if path else []
    if suffix:
        _back_up(call, file, suffix)
    after = []
    for old in before or [Value(HOLE)]:
        text = change(old.text) if change and old.known else None
        blanks = blanks or (text is not None and not text.strip() and bool(old.text.strip()))
        after.append(
            Value(HOLE, None, old.taint | computed(call).taint) if text is None else Value(text, None, old.taint)
        )
    how: writing.How = "replace" if blanks and (before or path is None) else "edit"
    paths = writing.open_for_writing(call, file, how)
    settled = len(before) < 2 or path in survey.memory.replaced
    for content in after:
        writing.fill(call, file, paths, "edit", content)
    if path and not settled:
        survey.memory.replaced.pop(path, None)


def _back_up(call: Call, file: Value, suffix: str) -> None:
    if "/" in suffix or "*" in suffix or HOLE in suffix:
        writing.unresolved(call, Value(HOLE, file.span), "write", "file.write", "keeps a copy at")
        return
    path = call.path(file)
    versions = call.survey.disk.versions(path) if path else []
    origin = call.survey.memory.recall_around("foreign", path) if path else None
    content = versions[0] if len(versions) == 1 else Value(HOLE, None, UNSEEN | taint_of(versions))
    if path and call.survey.is_secret(path):
        content = reading.read(call, file, whole=False)
    writing.write(call, file.saying(file.text + suffix), "replace", content.marked(origin) if origin else content)
