"""Ways to look at a syntax tree."""

from msgspec import Struct, structs

from sayso.shell.parser import parse
from sayso.shell.syntax import Simple, Text, Word


def nodes(root):
    """Every node under `root`, parents first."""
    pending = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, Struct):
            yield item
            item = structs.astuple(item)
        if isinstance(item, tuple):
            pending += reversed(item)


def calls(script, program):
    """The arguments of each call of `program`, with substitutions counted as empty."""
    return [
        ["".join(part.value for part in word.parts if isinstance(part, Text)) for word in node.words[1:]]
        for node in nodes(parse(script))
        if isinstance(node, Simple) and node.words and isinstance(node.words[0], Word)
        if node.words[0].literal == program
    ]
