"""Compound commands, functions and coprocesses."""

import re
from typing import Literal

from sayso.shell.conditional import ConditionalReader
from sayso.shell.cursor import JOIN, NAME, WORD_END, spelled
from sayso.shell.syntax import (
    ArithmeticCommand,
    ArithmeticFor,
    Background,
    Case,
    CaseItem,
    Command,
    For,
    Function,
    Group,
    Heredoc,
    If,
    Redirect,
    Redirected,
    Script,
    Simple,
    Subshell,
    Text,
    While,
    Word,
)

_OPENERS = frozenset({"{", "[[", "if", "while", "until", "for", "select", "case"})
_IDENTIFIER = re.compile(NAME + r"(?![^ \t\n;&|()])")
_EMPTY_PARENTHESES = re.compile(r"\((?:[ \t]|\\\n)*\)")
_SEMICOLON = re.compile(rf";(?!{JOIN}[;&])")
_TERMINATORS: dict[str, Literal[";;", ";&", ";;&"]] = {";;": ";;", ";&": ";&", ";;&": ";;&"}
_TERMINATOR = re.compile(spelled(*_TERMINATORS))
_TIME = re.compile(spelled("time") + WORD_END)


class CompoundReader(ConditionalReader):
    def reserved_command(self) -> Command:
        """A command that `simple` declined."""
        start = self.pos
        if self.take_reserved("function"):
            self.blanks()
            name = self.word("a function name")
            self.blanks()
            self.take(_EMPTY_PARENTHESES)
            return self._function(start, name)
        if self.take_reserved("coproc"):
            command = self._coprocess()
            return Background(self.origin[start], command.end, command, True)
        # After a pipe, `time` is the program of that name.
        if _TIME.match(self.text, start) and (timed := self.simple(reserved_words=False)):
            return timed
        return self._compound()

    def function_after(self, start: int, head: Simple) -> Function:
        """A simple command ran into `(`, which is right only as `name ()`."""
        name = head.words[0] if len(head.words) == 1 and not head.assignments and not head.redirects else None
        if not isinstance(name, Word) or not self.take(_EMPTY_PARENTHESES):
            raise self.error("unexpected `(`; quote it if it is text (extended globs are not read)")
        return self._function(start, name)

    def _function(self, start: int, name: Word) -> Function:
        if name.literal is None or any(isinstance(part, Text) and part.quoted for part in name.parts):
            raise self.error("a function's name must be plain text", start)
        self.blank_lines()
        body = self._compound()
        return Function(self.origin[start], body.end, name.literal, body)

    def _at_compound(self) -> bool:
        return self.blanks() == "(" or self.peek_reserved() in _OPENERS

    def _coprocess(self) -> Command:
        if self._at_compound():
            return self._compound()
        start = self.pos
        if not self.peek_reserved() and self.take(_IDENTIFIER):
            if self._at_compound():
                return self._compound()
            if self.peek_reserved():
                raise self.expected("a command")
        self.pos = start
        command = self.simple()
        if not command:
            raise self.expected("a command")
        return command

    def _compound(self) -> Command:
        start = self.pos
        command: Command
        if self.text.startswith("(", start) and (expression := self.double_parentheses()):
            command = ArithmeticCommand(self.origin[start], self.origin[self.pos], expression)
        else:
            self.descend()
            match "(" if self.text.startswith("(", start) else self.peek_reserved():
                case "(":
                    command = self._subshell()
                case "{":
                    body = self._block("{", "}")
                    command = Group(self.origin[start], self.origin[self.pos], body)
                case "[[":
                    command = self.conditional()
                case "if":
                    command = self._if()
                case "while" | "until" as keyword:
                    condition = self._block(keyword)
                    body = self._block("do", "done")
                    command = While(self.origin[start], self.origin[self.pos], condition, body, keyword == "until")
                case "for" | "select" as keyword:
                    command = self._for(keyword)
                case "case":
                    command = self._case()
                case _:
                    raise self.expected("a command")
            self.depth -= 1
        redirects: list[Redirect | Heredoc] = []
        while self.blanks() and (redirect := self.redirect()):
            redirects.append(redirect)
        if not redirects:
            return command
        if self.peek_reserved():
            raise self.expected("`;` or a newline")
        return Redirected(command.start, redirects[-1].end, command, tuple(redirects))

    def _block(self, opener: str, closer: str = "") -> Script:
        self.expect_reserved(opener)
        body = self.script()
        if not body.commands:
            raise self.expected("a command")
        if closer:
            self.expect_reserved(closer)
        return body

    def _subshell(self) -> Subshell:
        start = self.pos
        self.pos += 1
        self.spend()
        body = self.script()
        if not body.commands:
            raise self.expected("a command")
        self.expect_character(")")
        if self.text.startswith("(", self.after_continuations(start + 1)):
            self.require_countable(start, self.pos)
        return Subshell(self.origin[start], self.origin[self.pos], body)

    def _if(self) -> If:
        start = self.pos
        branches = [(self._block("if"), self._block("then"))]
        while self.peek_reserved() == "elif":
            branches.append((self._block("elif"), self._block("then")))
        otherwise = self._block("else") if self.peek_reserved() == "else" else None
        self.expect_reserved("fi")
        return If(self.origin[start], self.origin[self.pos], tuple(branches), otherwise)

    def _for(self, keyword: str) -> For | ArithmeticFor:
        start = self.pos
        self.expect_reserved(keyword)
        header = self._arithmetic_header() if self.blanks() == "(" and keyword == "for" else None
        name = "" if header else self.take(_IDENTIFIER)
        if not header and not name:
            raise self.expected("a variable name")
        words = None
        separator = self.blanks()
        if not self.take(_SEMICOLON) and name:
            self.blank_lines()
            if self.take_reserved("in"):
                words = self._loop_words()
            elif separator != "\n" and self.peek_reserved() != "do":
                raise self.expected("`in` or `do`")
        self.blank_lines()
        body = self._block("{", "}") if self.peek_reserved() == "{" else self._block("do", "done")
        if header:
            return ArithmeticFor(self.origin[start], self.origin[self.pos], header, body)
        return For(self.origin[start], self.origin[self.pos], name, words, body, keyword == "select")

    def _arithmetic_header(self) -> Word:
        start = self.pos
        header = self.double_parentheses()
        if not header or sum(part.value.count(";") for part in header.parts if isinstance(part, Text)) != 2:
            raise self.error("expected `((start; test; step))`", start)
        return header

    def _loop_words(self) -> tuple[Word, ...]:
        words: list[Word] = []
        while self.blanks() != "\n" and not self.take(_SEMICOLON):
            words.append(self.word("a word, `;` or a newline"))
        return tuple(words)

    def _case(self) -> Case:
        start = self.pos
        self.expect_reserved("case")
        self.blanks()
        subject = self.word()
        self.blank_lines()
        self.expect_reserved("in")
        items: list[CaseItem] = []
        self.blank_lines()
        while self.peek_reserved() != "esac":
            item_start = self.pos
            patterns = self._patterns()
            body = self.script()
            terminator = self.take(_TERMINATOR)
            end = self.origin[self.pos]
            items.append(CaseItem(self.origin[item_start], end, patterns, body, _TERMINATORS[terminator or ";;"]))
            if not terminator:
                break
            self.blank_lines()
        self.expect_reserved("esac")
        return Case(self.origin[start], self.origin[self.pos], subject, tuple(items))

    def _patterns(self) -> tuple[Word, ...]:
        self.take_character("(")
        patterns: list[Word] = []
        while not patterns or self.take_character("|"):
            self.blanks()
            # Bash prints a substitution back without the `(` and reads it again, and then this would end the `case`.
            if not patterns and self.peek_reserved() == "esac":
                raise self.error("quote `esac` to use it as a pattern")
            patterns.append(self.word("a pattern"))
            self.blanks()
        self.expect_character(")")
        return tuple(patterns)
