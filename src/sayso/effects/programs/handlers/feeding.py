"""What `find`, `xargs` and their kin share: running a command any number of times, with items put into it."""

from collections.abc import Iterable, Sequence

from sayso.effects.call import Call
from sayso.effects.values import EMPTY, HOLE, SPLITS, UNSEEN, Value, blurred


def substituted(word: Value, placeholder: str, item: Value) -> Value:
    """`word`, with `item` in place of each `placeholder`."""
    if placeholder not in word.text:
        return word
    text = word.text.replace(placeholder, item.text)
    taint = word.taint | (item.taint - {SPLITS})
    found = item.found or word.found
    if found and text.count(HOLE) > 1:
        return Value(text, word.span, taint | UNSEEN)
    return Value(text, word.span, taint, found)


def run_each(call: Call, commands: Iterable[Sequence[Value]], stdin: Value | None = None) -> Value:
    """Follow commands that may each run never or often, and return what they print between them."""
    call.survey.uncertain += 1
    try:
        return mixed([call.run_command(command, stdin=stdin) for command in commands])
    finally:
        call.survey.uncertain -= 1


def mixed(outputs: Iterable[Value]) -> Value:
    """These outputs, in any order and number."""
    printed = [output for output in outputs if output.text]
    if not printed:
        return EMPTY
    if len(printed) == 1 and printed[0].text.rstrip("\n") == HOLE:
        return Value(HOLE, None, printed[0].taint, printed[0].found)
    return Value(HOLE, None, blurred(*printed).taint)
