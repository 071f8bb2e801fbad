"""`[[ ... ]]`, which has its own operators and its own idea of a word."""

import re

from sayso.shell.cursor import JOIN, spelled
from sayso.shell.simple import SimpleReader
from sayso.shell.syntax import Conditional, Part, Text, Word

_UNARY = frozenset("-" + letter for letter in "abcdefghknoprstuvwxzGLNORS")
_MATCHING = frozenset({"=", "==", "!="})
_BINARY = _MATCHING | {"=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"}
_CONNECTIVE = re.compile(spelled("&&", "||"))
_ORDERING = re.compile(rf"[<>](?!{JOIN}[(<>&|])")
_OPENING = re.compile(r"\(")
_CLOSING = re.compile(r"\)")
_GROUP_RUN = re.compile(rf"""(?:[^()<>'"\\$`]+|\\\n|[<>](?!{JOIN}\())+""")


def _bare(word: Word) -> str:
    """The word's text if none of it is quoted or expanded, as an operator must be."""
    part = word.parts[0]
    return part.value if len(word.parts) == 1 and isinstance(part, Text) and not part.quoted else ""


class ConditionalReader(SimpleReader):
    def conditional(self) -> Conditional:
        start = self.pos
        self.expect_reserved("[[")
        words: list[Word] = []
        outer_depth = self.depth
        while True:
            self.blank_lines()
            if self._operator(words, _OPENING):
                self.descend()
                continue
            words.append(self._test_word())
            if _bare(words[-1]) == "!":
                continue
            self._rest_of_test(words)
            while self.depth > outer_depth and self._operator(words, _CLOSING):
                self.depth -= 1
                self.blank_lines()
            if not self._operator(words, _CONNECTIVE):
                break
        if self.depth > outer_depth:
            raise self.expected("`)`")
        self.expect_reserved("]]")
        return Conditional(self.origin[start], self.origin[self.pos], tuple(words))

    def _rest_of_test(self, words: list[Word]) -> None:
        character = self.blanks()
        if _bare(words[-1]) in _UNARY or self._operator(words, _ORDERING):
            words.append(self._test_word())
        elif character in ("&", "|", ")") or self.peek_reserved() == "]]":
            return
        else:
            start = self.pos
            words.append(self.word("a test operator or `]]`"))
            operator = _bare(words[-1])
            if operator not in _BINARY:
                self.pos = start
                raise self.expected("a test operator or `]]`")
            words.append(self._test_word(operator))
        self.blank_lines()

    def _operator(self, words: list[Word], pattern: re.Pattern[str]) -> bool:
        start = self.origin[self.pos]
        if token := self.take(pattern):
            end = self.origin[self.pos]
            words.append(Word(start, end, (Text(start, end, token, False),), token))
        return bool(token)

    def _test_word(self, operator: str = "") -> Word:
        """After `=~` a word takes in `|` and groups; after `==` it takes in extended globs."""
        self.blanks()
        start = self.pos
        if self.peek_reserved() == "]]":
            raise self.expected("an operand")
        parts: list[Part] = []
        grouped = False
        while True:
            self.bare_parts(parts)
            character = self.text[self.pos : self.pos + 1]
            if character == "|" and operator == "=~":
                self.add_text(parts, self.pos + 1, "|", False)
            elif character == "(" and (operator == "=~" or (operator in _MATCHING and _opens_extglob(parts))):
                self._group(parts)
                grouped = True
            else:
                break
        if not parts:
            raise self.expected("an operand")
        word = self.finish_word(start, parts)
        return Word(word.start, word.end, word.parts, None) if grouped else word

    def _group(self, parts: list[Part]) -> None:
        start, nested = self.pos, 0
        while True:
            character = self.text[self.pos : self.pos + 1]
            if character not in ("(", ")"):
                raise self.error("this `(` is never closed", start)
            nested += 1 if character == "(" else -1
            self.add_text(parts, self.pos + 1, character, False)
            if not nested:
                return
            stretch, first = self.pos, len(parts)
            self.bare_parts(parts, _GROUP_RUN)
            if not all(isinstance(part, Text) for part in parts[first:]):
                self.require_countable(stretch, self.pos)
                self.require_balanced(stretch, self.pos, "(", ")")


def _opens_extglob(parts: list[Part]) -> bool:
    last = parts[-1] if parts else None
    return isinstance(last, Text) and not last.quoted and last.value[-1] in "?*+@!"
