"""`find`: what it lists, deletes, writes and runs."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from sayso.effects.call import Call
from sayso.effects.files import deleting, reading, writing
from sayso.effects.programs.arguments import may_be_flag
from sayso.effects.programs.handlers.feeding import mixed, run_each, substituted
from sayso.effects.programs.handlers.find_expression import (
    ACTIONS,
    ARITY,
    RUNS,
    WRITES,
    Expression,
    Primary,
    plain_reach,
)
from sayso.effects.values import COMPUTED, HOLE, LOCAL, SPLITS, UNSEEN, Selection, Value, taint_of

_OPTION = re.compile(r"-[HLPEXdsx]+|-O[0-9]*|--")
_BSD_DEPTH = re.compile(r"[-+]?[0-9]+")
_PATH_FORMATS = ("%p\\n", "%p\\0", "%p\n")
_LISTED = frozenset({LOCAL})


class _LazyExpression(Struct):
    """Parsed only once something asks which paths it selects. It holds no call, which would make a reference cycle."""

    primaries: list[Primary]
    doubtful: bool
    depth_first: bool
    _parsed: Expression | None = None

    @property
    def parsed(self) -> Expression:
        if self._parsed is None:
            self._parsed = Expression(self.primaries, doubtful=self.doubtful, depth_first=self.depth_first)
        return self._parsed

    def admits(self, action: Primary | None, path: str, is_directory: bool, depth: int) -> bool:
        return self.parsed.reaches(action, path, is_directory, depth)


class _Search:
    """One command line."""

    __slots__ = ("_expression", "call", "doubtful", "follows_links", "options", "primaries", "roots")

    def __init__(self, call: Call) -> None:
        self.call = call
        self.options = ""
        self.roots: list[Value] = []
        self.primaries: list[Primary] = []
        self.doubtful = self.follows_links = False
        self._read_expression(self._read_roots())
        self._expression = _LazyExpression(self.primaries, self.doubtful, "d" in self.options)
        self.roots = self.roots or [Value(".", call.span)]

    def found(self, action: Primary | None) -> Value:
        """Any path that reaches `action`."""
        taint = taint_of(self.roots) - {SPLITS} | _LISTED
        if any(root.found for root in self.roots):
            return Value(HOLE, None, taint | UNSEEN)
        expression = self._expression
        reach = None if self.doubtful else plain_reach(self.primaries, action)
        names, everything = reach or (expression.parsed.names(action), expression.parsed.takes_everything(action))
        roots = tuple([root.text for root in self.roots])
        selection = Selection(roots, partial(expression.admits, action), names, everything, self.follows_links)
        return Value(HOLE, action.word.span if action else None, taint, selection)

    def _read_roots(self) -> int:
        words, position = self.call.args, 0
        while position < len(words):
            word = words[position]
            text = word.text
            if text[:1] == "-" and len(text) > 1:
                if text in ("-f", "-D") and position + 1 < len(words):
                    position += 1
                    self._check_argument(words[position])
                    self.roots += [words[position]] if text == "-f" else []
                elif not self.roots and _OPTION.fullmatch(text):
                    self.options += text
                    self.follows_links = "L" in self.options or "H" in self.options
                else:
                    break
            elif text in ("(", "!"):
                break
            else:
                if word.taint and may_be_flag(word):
                    self._refuse(word)
                self.roots.append(word)
            position += 1
        return position

    def _read_expression(self, position: int) -> None:
        words = self.call.args
        while position < len(words):
            word = words[position]
            name = word.text
            position += 1
            count = ARITY.get(name)
            if count is not None:
                if name == "-depth" and position < len(words) and _BSD_DEPTH.fullmatch(words[position].text):
                    count = 1
                arguments = words[position : position + count]
                position += count
                for argument in arguments:
                    if argument.taint:
                        self._check_argument(argument)
                if name == "-follow":
                    self.follows_links = True
                elif name == "-files0-from" and arguments:
                    self.roots.append(Value(HOLE, word.span, reading.read(self.call, arguments[0]).taint | UNSEEN))
            elif name in RUNS:
                arguments = self._read_command(words[position:])
                position += len(arguments) + 1
            else:
                # find refuses a stray word, but nothing that stands beside one is trusted to narrow the search.
                self.doubtful = True
                if name[:1] == "-" or (HOLE in name and (name[0] == HOLE or SPLITS in word.taint)):
                    self._refuse(word)
                else:
                    self.roots.append(word)
                continue
            self.primaries.append(Primary(name, word, arguments))

    def _read_command(self, words: Sequence[Value]) -> Sequence[Value]:
        for end, word in enumerate(words):
            if word.text == ";" or (word.text == "+" and end and words[end - 1].text == "{}"):
                words = words[:end]
                break
        if COMPUTED not in taint_of(words):
            return words
        # A computed word could be the `;` that ends the command, and make actions of the words after it.
        last_action = max((number for number, word in enumerate(words) if word.text in ACTIONS), default=0)
        for number, word in enumerate(words):
            if may_be_flag(word) and (SPLITS in word.taint or number < last_action):
                self._refuse(word)
        return words

    def _check_argument(self, argument: Value) -> None:
        if SPLITS in argument.taint:
            self.doubtful = True
            if COMPUTED in argument.taint:
                self._refuse(argument)

    def _refuse(self, word: Value) -> None:
        self.doubtful = True
        what = f"{word.shown[:80]}, which Sayso does not know" if word.known else "a word that could be any action"
        self.call.unknown(f"{self.call.name} is given {what}", at=word)


def find(call: Call) -> None:
    search = _Search(call)
    for root in search.roots:
        reading.inspect(call, root)
    actions = [primary for primary in search.primaries if primary.name in ACTIONS]
    if call.is_last and (not actions or all(action.name in ("-print", "-print0") for action in actions)):
        return
    call.output = mixed([_act(search, action) for action in actions]) if actions else search.found(None)


def _act(search: _Search, action: Primary) -> Value:
    """Emit an action's effects, and return what it prints."""
    call, name, arguments = search.call, action.name, action.arguments
    if name in RUNS:
        return _run(search, action)
    if name == "-delete":
        deleting.delete(call, [search.found(action)], recursive=False)
        return Value("")
    lists_paths = name in ("-print", "-print0") or (
        name == "-printf" and any(argument.text in _PATH_FORMATS for argument in arguments)
    )
    printed = search.found(action) if lists_paths else Value(HOLE, None, UNSEEN | taint_of(call.args) - {SPLITS})
    if name in WRITES and arguments:
        writing.write(call, arguments[0], "replace", printed)
        return printed if arguments[0].text.startswith(("/dev/", "/proc/")) else Value("")
    return printed


def _run(search: _Search, action: Primary) -> Value:
    call, item = search.call, search.found(action)
    if not action.name.endswith("dir"):
        return run_each(call, [[substituted(word, "{}", item) for word in action.arguments]])
    # It runs beside each file, so only a word that starts with the file's own name says where it leads.
    anchored, unplaced = _anchored(item, call.cwd), Value(HOLE, None, item.taint | UNSEEN)
    command = [substituted(word, "{}", anchored if word.text[:2] == "{}" else unplaced) for word in action.arguments]
    output = run_each(replace(call, cwd=HOLE), [command])
    return Value(HOLE, None, output.taint | UNSEEN) if output.text else output


def _anchored(item: Value, cwd: str) -> Value:
    """The same paths, spelled so that they hold in any working directory."""
    if item.found is None or item.found.admits is None:
        return item
    # No spelling that the search prints is taken to begin like this.
    prefix, admits = cwd + "/././", item.found.admits
    roots = tuple(root if root.startswith("/") else prefix + root for root in item.found.roots)
    if any(root.startswith(prefix) for root in item.found.roots):
        return Value(HOLE, item.span, item.taint | UNSEEN)
    selection = replace(
        item.found, roots=roots, admits=lambda path, folder, depth: admits(path.removeprefix(prefix), folder, depth)
    )
    return replace(item, found=selection)
