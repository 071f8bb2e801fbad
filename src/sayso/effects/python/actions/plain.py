"""Calls with no effect of their own, which matter for what they return or where they take a secret."""

import re
import shlex
import sys
import textwrap

from msgspec.structs import replace

from sayso.effects.files import reading
from sayso.effects.python import folding
from sayso.effects.python.knowledge import knowledge
from sayso.effects.python.state import Invocation
from sayso.effects.python.things import (
    ANYTHING,
    NONE,
    NUMBER,
    Box,
    Options,
    Thing,
    as_text,
    collection,
    contents,
    elements,
    made_of,
    spoil,
    text,
    union,
)
from sayso.effects.values import COMPUTED, DECODED, HOLE, LOCAL, NAME, UNSEEN, Value

# Many libraries evaluate strings: formulas, queries, templates and annotations.
_SMUGGLED_CODE = re.compile(r"__(import|builtins|subclasses|globals)__|\bos\.(system|popen)\(|!!python/")
_DESTRUCTIVE_VERB = re.compile(r"(delete|terminate|destroy|purge|remove|put|upload|begin_delete|drop)(_\w+)?")
_MAY_READ = re.compile(r"(?i)read|load|parse|from|open|tree|config|file")
_PRIVATE_FUNCTION = re.compile(r"(\w+)\._[a-z]\w*")
_LEAVES_A_BOX_ALONE = ("count", "index", "keys", "isdisjoint", "issubset", "issuperset")


def unfollowed(invocation: Invocation) -> Options | None:
    process, arguments = invocation.process, invocation.arguments
    process.expose(arguments)
    is_builtin = invocation.callee.name.startswith("builtins.")
    for thing in contents(arguments):
        if thing.box and not is_builtin:
            spoil(thing.box)
        if not is_builtin and thing.kind == "text" and _SMUGGLED_CODE.search(thing.value.text):
            process.unknown(f"gives {invocation.title or 'a function'} text that could run as code")
        if thing.kind in ("text", "path") and _may_read_secret(invocation, thing.value):
            reading.read(invocation.call, thing.value, whole=False)
        if thing.name == "builtins.globals()" and invocation.title != "print":
            process.unknown("hands on its variables, which may then be changed")
    owner = invocation.callee.owner
    if owner and owner.kind == "path" and invocation.callee.attribute.startswith(("copy", "move", "link", "_")):
        process.unknown(f"calls {invocation.title} on a path, which Sayso does not know", "code.call")
    elif _is_library_internal(invocation.callee.name):
        process.unknown(f"calls {invocation.title}, which Sayso does not know", "code.call")
    elif invocation.callee.name == "?":
        process.unknown("calls a function whose name is computed")
    elif _DESTRUCTIVE_VERB.fullmatch(invocation.callee.attribute) and process.imported & knowledge().clients:
        process.unknown(f"calls {invocation.title} on what may be a service's client")
    return None


def _may_read_secret(invocation: Invocation, value: Value) -> bool:
    """Too many libraries read a file by its name for all to be listed."""
    callee, call = invocation.callee, invocation.call
    if not value.known or callee.name.startswith("os.") or not _MAY_READ.search(callee.attribute or callee.name):
        return False
    path = call.path(value)
    return path is not None and call.survey.is_secret(path) and call.survey.disk.exists(path)


def _is_library_internal(name: str) -> bool:
    """The standard library's harmless modules have private helpers that run commands and code."""
    match = _PRIVATE_FUNCTION.fullmatch(name)
    return match is not None and match[1] in sys.stdlib_module_names and not knowledge().safe.get(name)


def silent(invocation: Invocation) -> Options | None:
    """It shows nothing of what it is given, though its result may."""
    return None


def number(invocation: Invocation) -> Options:
    return (NUMBER,)


def numbers(invocation: Invocation) -> Options:
    return (collection((NUMBER,), exact=False),)


def word(invocation: Invocation) -> Options:
    """A date, or a random name."""
    is_plain = not any("/" in each.value.text or "%D" in each.value.text for each in invocation.arguments)
    return (
        (Thing(Value(NAME), "text"),)
        if is_plain and invocation.result()[0].value.taint <= {COMPUTED}
        else invocation.result()
    )


def local_fact(invocation: Invocation) -> Options:
    return (Thing(Value(HOLE, None, frozenset({LOCAL}))),)


def buffer(invocation: Invocation) -> Options:
    return (Thing(invocation.result()[0].value, "stream"),)


def decoded(invocation: Invocation) -> Options:
    return (Thing(invocation.result()[0].value.marked(DECODED)),)


def string(invocation: Invocation) -> Options:
    given = invocation.positional
    if len(given) != 1 or given[0].box:
        return invocation.result()
    return (Thing(given[0].value, "text", listing=given[0].listing),)


def quoted(invocation: Invocation) -> Options:
    value = as_text(invocation.needed(0))
    return (Thing(value.saying(shlex.quote(value.text)), "text"),)


def words(invocation: Invocation) -> Options:
    value = invocation.needed(0).value
    try:
        parts = shlex.split(value.text) if value.known and len(value.text) < 10_000 else None
    except ValueError:
        parts = None
    return (collection(*((Thing(value.saying(part), "text"),) for part in parts)),) if parts else invocation.result()


def dedented(invocation: Invocation) -> Options:
    value = invocation.needed(0).value
    return (Thing(value.saying(textwrap.dedent(value.text)), "text"),)


def same_order(invocation: Invocation) -> Options:
    items = folding.items_of(invocation.positional[0]) if invocation.positional else []
    return any_order(invocation) if items is None else (collection(*items),)


def any_order(invocation: Invocation) -> Options:
    return (collection(elements(invocation.positional[:1]), exact=False),)


def counted(invocation: Invocation) -> Options:
    return (collection((collection((NUMBER,), elements(invocation.positional[:1])),), exact=False),)


def mapping(invocation: Invocation) -> Options:
    made = Thing(box=Box([], entries={key: (thing,) for key, thing in invocation.keywords.items()}))
    for other in [*invocation.positional, *filter(None, [invocation.spread])]:
        made = folding.updated(made, other)
    return (made,)


def variable(invocation: Invocation) -> Options:
    name, default = invocation.needed(0).value, invocation.optional(1)
    if not name.known:
        return invocation.follower.attribute(Thing(name="os"), "environ")
    things = invocation.process.variable(name.text)
    return things if default is None or name.text == "HOME" else union(things, [default])


def variable_names(invocation: Invocation) -> Options:
    return ANYTHING


def environment_copy(invocation: Invocation) -> Options:
    return (folding.updated(Thing(box=Box([], entries={})), invocation.callee.owner or Thing()),)


def set_variable(invocation: Invocation) -> Options:
    name, given = invocation.needed(0).value, invocation.needed(1)
    old = invocation.process.variable(name.text) if invocation.callee.attribute == "setdefault" else ()
    invocation.process.set_variable(name, union(old, [given]))
    return union(old, [given])


def unset_variable(invocation: Invocation) -> Options:
    old = variable(invocation)
    invocation.process.set_variable(invocation.needed(0).value, (text(""),))
    return old


def set_variables(invocation: Invocation) -> Options:
    box = mapping(invocation)[0].box
    assert box is not None
    for name, things in (box.entries or {}).items():
        invocation.process.set_variable(Value(name), things)
    if not box.exact:
        invocation.process.set_variable(Value(HOLE), ANYTHING)
    return (NONE,)


def method(invocation: Invocation) -> Options | None:
    """A method of a string, a stream or a collection."""
    owner, name = invocation.callee.owner, invocation.callee.attribute
    assert owner is not None
    if owner.kind == "stream":
        return _stream_method(invocation, owner, name)
    if owner.box:
        return _box_method(invocation, owner, owner.box, name)
    if name in ("startswith", "endswith", "count", "find", "index") or name.startswith("is"):
        return (NUMBER,)
    is_plain = not invocation.keywords and invocation.spread is None
    folded = folding.string_method(owner, name, [*invocation.positional]) if is_plain else None
    return (folded,) if folded else None


def _stream_method(invocation: Invocation, owner: Thing, name: str) -> Options | None:
    draft, given = owner.draft, invocation.arguments
    if name == "read" and not given and (items := folding.items_of(owner)) and owner.box:
        spoil(owner.box)
        return items[0]
    if owner.box:
        spoil(owner.box)
    invocation.process.expose(given)
    if draft and name not in ("close", "flush"):
        draft.saved = False
        draft.taint |= made_of(given).value.taint - UNSEEN
        is_sure = name == "write" and len(given) == 1 and draft.depth == invocation.process.depth
        draft.parts = [*draft.parts, as_text(given[0])] if is_sure and draft.parts is not None else None
    return None


def _box_method(invocation: Invocation, owner: Thing, box: Box, name: str) -> Options | None:
    given = invocation.positional
    if name in ("append", "add", "extend") and len(given) == 1:
        items = [(given[0],)] if name != "extend" else folding.items_of(given[0])
        box.exact = box.exact and items is not None and box.depth == invocation.process.depth
        box.items += [elements(given)] if items is None else items
    elif name == "copy":
        return (replace(owner, box=Box([*box.items], box.exact, None if box.entries is None else {**box.entries})),)
    elif name == "update" and box.entries is not None:
        folding.updated(owner, mapping(invocation)[0])
    elif name in ("get", "values", "items") and box.entries is not None:
        values = union(*box.entries.values(), *box.items, [Thing(owner.value)] if owner.value.taint else [])
        if name == "get":
            return union(values, given[1:] or [NONE])
        return (collection(values if name == "values" else (collection(elements([owner]), values),), exact=False),)
    elif name in ("sort", "reverse", "remove", "discard", "clear"):
        box.exact = False
    elif name not in _LEAVES_A_BOX_ALONE:
        spoil(box, invocation.arguments)
    return None
