"""Programs that turn their input into arguments: `xargs`, GNU `parallel` and `entr`."""

import re
import shlex

from sayso.effects.call import Call
from sayso.effects.files import reading
from sayso.effects.programs.handlers.feeding import mixed, run_each, substituted
from sayso.effects.values import EMPTY, HOLE, SPLITS, UNSEEN, Value, blurred, joined

# Past this many, items are followed as one unknown.
_MOST_ITEMS = 200
_BATCH_SIZE = re.compile(r"[1-9][0-9]{0,5}")
_LINE_ENDS = ("\n", "\\n", "\\0")
_QUOTING = re.compile(r"""['"\\]""")
# Anything but a bare `{}` where parallel would replace it, and any quoting that would change how it is put in.
_NOT_PLAIN = re.compile(r"""(?<!\$)\{(?!\})|^\s*\S*\{\}|['"\\`#<].*\{\}|\$\{\}""", re.DOTALL)


def xargs(call: Call) -> None:
    files = call.values("-a", "--arg-file")
    source = joined([reading.read(call, file) for file in files]) if files else call.stdin
    command = call.operands or [Value("echo", call.span)]
    marker = call.value("-I", "-i", "--replace", "-J")
    if marker is not None and not call.has("-I", "-J") and any(marker is word for word in call.args):
        marker = Value("{}")
    if marker is not None and not (marker.known and marker.text):
        call.unknown("xargs replaces text that is not known in advance", at=marker)
        marker = None
    commands = []
    if marker is not None and not call.has("-J"):
        items = _items(call, source, by_line=True)
        commands += [[substituted(word, marker.text, item) for word in command] for item in items]
    # GNU drops -I for a later -n or -L, and then appends as usual.
    size = call.value("-n", "--max-args")
    overruled = call.has("-L", "-l", "--max-lines") or (size is not None and size.text != "1")
    if marker is None or call.has("-J") or overruled:
        texts = [word.text for word in command]
        at = texts.index(marker.text) if marker and call.has("-J") and marker.text in texts else len(command)
        commands += [[*command[:at], *batch, *command[at + 1 :]] for batch in _batches(call, source)]
        if source.found and not call.has("-r", "--no-run-if-empty"):
            # A search may find nothing, and some commands then act on the whole working directory.
            commands.append([*command[:at], *command[at + 1 :]])
    keeps_input = bool(files) or call.has("-o", "--open-tty")
    call.output = run_each(call, commands, None if keeps_input else EMPTY)


def parallel(call: Call) -> None:
    texts = [word.text for word in call.operands]
    end = texts.index(":::") if ":::" in texts else len(texts)
    template, items = joined(call.operands[:end], " "), call.operands[end + 1 :]
    if end == len(texts):
        items = _items(call, call.stdin, by_line=True)
    sources = [text for text in texts if text.startswith(":::")]
    if sources not in ([], [":::"]) or "--" in texts or _NOT_PLAIN.search(template.text):
        call.unknown("parallel is used in a form that Sayso does not follow")
    text = template.text.replace("{}", '"$1"') if "{}" in template.text else template.text + ' "$1"'
    call.survey.uncertain += 1
    try:
        call.output = mixed(
            call.run_shell(template.saying(text), [item], stdin=EMPTY) if end else call.run_shell(item, stdin=EMPTY)
            for item in items
        )
    finally:
        call.survey.uncertain -= 1


def entr(call: Call) -> None:
    changed = _any_item(call.stdin)
    if call.has("-s"):
        call.output = call.run_shell(joined(call.operands, " "), name=changed, stdin=Value(HOLE))
    else:
        call.output = run_each(call, [[changed if word.text == "/_" else word for word in call.operands]], Value(HOLE))


def _batches(call: Call, source: Value) -> list[list[Value]]:
    """The arguments that are added for each run."""
    items = _items(call, source, by_line=False)
    size = call.value("-n", "--max-args")
    if len(items) < 2 or not (size or call.has("-L", "-l", "--max-lines", "-s", "--max-chars")):
        return [items]
    if size and _BATCH_SIZE.fullmatch(size.text) and not call.has("-L", "-l", "--max-lines", "-s", "--max-chars"):
        count = int(size.text)
        return [items[start : start + count] for start in range(0, len(items), count)]
    lines = call.value("-L", "-l", "--max-lines")
    one_by_one = lines is not None and lines.text in ("1", "-l") and not size and not call.has("-s", "--max-chars")
    if one_by_one and source.known and not re.search(r"[ \t\\]\n", source.text):
        return [_items(call, source.saying(line), by_line=False) for line in source.text.split("\n") if line]
    return [[blurred(source).marked(SPLITS)]]


def _items(call: Call, source: Value, *, by_line: bool) -> list[Value]:
    """What the input is cut into. An unknown item stands for any number of them."""
    delimiter = call.value("-d", "--delimiter")
    unknown = [blurred(source).marked(SPLITS)]
    if delimiter is not None and delimiter.text not in _LINE_ENDS:
        if source.known and delimiter.known and len(delimiter.text) == 1:
            pieces = source.text.split(delimiter.text)
            return [source.saying(piece) for piece in pieces] if len(pieces) <= _MOST_ITEMS else unknown
        return [Value(HOLE, None, source.taint | UNSEEN | {SPLITS})]
    if source.text.rstrip("\n") == HOLE:
        return [_any_item(source).marked(SPLITS)]
    if HOLE in source.text or call.has("-E", "-e", "--eof"):
        return unknown
    if call.has("-0", "--null") or (delimiter and delimiter.text == "\\0"):
        texts = [source.text]
    elif delimiter:
        texts = source.text.removesuffix("\n").split("\n")
    elif by_line:
        if _QUOTING.search(source.text):
            return unknown
        texts = [line.lstrip(" \t") for line in source.text.split("\n") if line.strip(" \t")]
    elif "\\" in source.text or "\r" in source.text:
        return unknown
    else:
        try:
            texts = shlex.split(source.text)
        except ValueError:
            return unknown
    if len(texts) > _MOST_ITEMS:
        return unknown
    return [Value(text, source.span, source.taint - {SPLITS}) for text in texts]


def _any_item(source: Value) -> Value:
    if source.text.rstrip("\n") == HOLE:
        return Value(HOLE, None, source.taint - {SPLITS}, source.found)
    return blurred(source)
