"""The syntax tree. `start` and `end` are character offsets into the text given to `parse`."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class Node(Struct, frozen=True, gc=False):
    start: int
    end: int


class Text(Node, frozen=True):
    """Characters with quotes and escapes removed. Unquoted ones are still open to brace, tilde and glob expansion.

    An empty pair of quotes is an empty quoted `Text`, since it makes a word exist.
    """

    value: str
    quoted: bool


class Parameter(Node, frozen=True):
    """`$name` or `${name[index]<operator><argument>}`.

    `operator` is as written (`:-`, `##`, `//`, `^^`, `@Q`, `:` for a substring), or empty. `second` is the
    replacement of a `/` form, or the length of a substring. `prefix` is `#` for a length and `!` for indirection.
    """

    name: str
    quoted: bool
    operator: str = ""
    argument: Word | None = None
    second: Word | None = None
    index: Word | None = None
    prefix: Literal["", "#", "!"] = ""


class CommandSubstitution(Node, frozen=True):
    """`$(...)` or backticks."""

    body: Script
    quoted: bool


class ProcessSubstitution(Node, frozen=True):
    body: Script
    direction: Literal["<", ">"]


class ArithmeticExpansion(Node, frozen=True):
    """`$((...))` or `$[...]`. The expression is text and substitutions; its operators are not parsed."""

    expression: Word
    quoted: bool


Part = Text | Parameter | CommandSubstitution | ProcessSubstitution | ArithmeticExpansion


class Word(Node, frozen=True):
    """`literal` is the word's final value if no expansion of any kind can change it, and otherwise None."""

    parts: tuple[Part, ...]
    literal: str | None


class Assignment(Node, frozen=True):
    """`name=value`, `name+=value` or `name[index]=value`. The value of `name=(a b)` is a tuple."""

    name: str
    value: Word | tuple[Word, ...]
    append: bool = False
    index: Word | None = None


RedirectOperator = Literal["<", ">", ">>", ">|", "<>", "<&", ">&", "&>", "&>>", "<<", "<<-", "<<<"]


class Redirect(Node, frozen=True):
    """`descriptor` is what stands before the operator: digits, a `{name}` with its braces, or nothing."""

    operator: RedirectOperator
    descriptor: str
    target: Word


class Heredoc(Struct, gc=False):
    """`<<` or `<<-`. Every part of `body` is quoted. It is not frozen, because the body is read after the line ends."""

    start: int
    end: int
    descriptor: str
    body: Word


class Simple(Node, frozen=True):
    """A command. An `Assignment` stands among `words` only after `declare`, `export`, `local` and their kin."""

    assignments: tuple[Assignment, ...]
    words: tuple[Word | Assignment, ...]
    redirects: tuple[Redirect | Heredoc, ...]


class Pipeline(Node, frozen=True):
    """Two or more commands, or one after `!` or `time`. A stage before `|&` gets an explicit `2>&1`."""

    commands: tuple[Command, ...]
    negated: bool


class AndOr(Node, frozen=True):
    first: Command
    rest: tuple[tuple[Literal["&&", "||"], Command], ...]


class Background(Node, frozen=True):
    """`command &`, or a `coproc`."""

    command: Command
    coprocess: bool = False


class Script(Node, frozen=True):
    commands: tuple[Command, ...]


class Subshell(Node, frozen=True):
    body: Script


class Group(Node, frozen=True):
    body: Script


class If(Node, frozen=True):
    """`branches` pairs the condition of the `if` and of each `elif` with its body."""

    branches: tuple[tuple[Script, Script], ...]
    otherwise: Script | None


class For(Node, frozen=True):
    """`for` or `select`. Without `in`, `words` is None."""

    name: str
    words: tuple[Word, ...] | None
    body: Script
    select: bool = False


class ArithmeticFor(Node, frozen=True):
    """`header` is everything between `((` and `))`."""

    header: Word
    body: Script


class While(Node, frozen=True):
    condition: Script
    body: Script
    until: bool


class CaseItem(Node, frozen=True):
    patterns: tuple[Word, ...]
    body: Script
    terminator: Literal[";;", ";&", ";;&"]


class Case(Node, frozen=True):
    subject: Word
    items: tuple[CaseItem, ...]


class Function(Node, frozen=True):
    name: str
    body: Command


class Conditional(Node, frozen=True):
    """`[[ ... ]]`: its operands and operators in order, each as a word."""

    words: tuple[Word, ...]


class ArithmeticCommand(Node, frozen=True):
    expression: Word


class Redirected(Node, frozen=True):
    """A compound command with redirections."""

    command: Command
    redirects: tuple[Redirect | Heredoc, ...]


Command = (
    Simple
    | Pipeline
    | AndOr
    | Background
    | Subshell
    | Group
    | If
    | For
    | ArithmeticFor
    | While
    | Case
    | Function
    | Conditional
    | ArithmeticCommand
    | Redirected
)
