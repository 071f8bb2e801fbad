"""Words and quoting."""

import re
from abc import abstractmethod
from enum import Enum, auto

from sayso.shell import ansi_c
from sayso.shell.cursor import JOIN, Cursor, joined
from sayso.shell.literal import has_braces, literal_of
from sayso.shell.syntax import CommandSubstitution, Parameter, Part, ProcessSubstitution, Text, Word


class Context(Enum):
    """Where a `$` or a backtick stands."""

    BARE = auto()
    DOUBLE_QUOTES = auto()
    HEREDOC = auto()
    # The pattern of a quoted `${name#pattern}`, where quotes work as they do in a bare word.
    PATTERN = auto()
    # Arithmetic, or the word of a quoted `${name:-word}`. Bash finds its end by one set of rules and expands it by
    # another, so we refuse whatever the two might disagree on.
    OPERAND = auto()


PROCESS_OPENING = re.compile(rf"[<>]{JOIN}\(")
_BARE_RUN = re.compile(r"""(?:[^ \t\n;&|()<>'"\\$`]+|\\\n)+""")
_ESCAPED_RUN = re.compile(r"(?:\\[^\n])+")
_DOUBLE_QUOTED_RUN = re.compile(r'(?:[^"\\$`]+|\\.)+', re.DOTALL)
_DOUBLE_QUOTED_ESCAPE = re.compile(r'\\\n|\\([$`"\\])')
_HEREDOC_RUN = re.compile(r"(?:[^\\$`]+|\\.?)+", re.DOTALL)
_HEREDOC_ESCAPE = re.compile(r"\\\n|\\([$`\\])")
_ANSI_C_BODY = re.compile(r"(?:[^'\\]++|\\.)*(?=')", re.DOTALL)
_LIVE_WHEN_REREAD = re.compile(r"""[$`"'}]""")
_NAME_AFTER_BRACE = re.compile(r"[{,}]\w", re.ASCII)


def unescape(run: str, escape: re.Pattern[str]) -> str:
    return "".join(filter(None, escape.split(run))) if "\\" in run else run


class WordReader(Cursor):
    @abstractmethod
    def dollar(self, parts: list[Part], context: Context) -> None: ...

    @abstractmethod
    def backticks(self, context: Context) -> CommandSubstitution: ...

    @abstractmethod
    def process_substitution(self) -> ProcessSubstitution: ...

    def word(self, what: str = "a word") -> Word:
        start = self.pos
        parts: list[Part] = []
        self.bare_parts(parts)
        if not parts:
            raise self.expected(what)
        return self.finish_word(start, parts)

    def finish_word(self, start: int, parts: list[Part], assigned: bool = False) -> Word:
        self.spend()
        if len(parts) > 1 and self.text.find("{", start, self.pos) >= 0:
            self._refuse_names_built_by_braces(start, parts)
        return Word(self.origin[start], self.origin[self.pos], tuple(parts), literal_of(parts, assigned))

    def _refuse_names_built_by_braces(self, start: int, parts: list[Part]) -> None:
        """Braces expand first, so `{$,}HOME` is `$HOME` and `$HO{ME,}` is too."""
        bare = [part.value if isinstance(part, Text) and not part.quoted else "" for part in parts]
        if not has_braces("".join(bare)):
            return
        joins_name = False
        for index, (part, following) in enumerate(zip(parts, bare[1:], strict=False)):
            if following.startswith(("{", ",", "}")):
                if bare[index] == "$":
                    raise self.error("braces would build an expansion; quote the `$`", start)
                joins_name |= isinstance(part, Parameter) and part.end - part.start != len(part.name) + len("${}")
            if joins_name and _NAME_AFTER_BRACE.search(following):
                raise self.error("braces may extend a variable's name; write it as `${name}`", start)

    def add_text(self, parts: list[Part], end: int, value: str, quoted: bool) -> None:
        """Consume up to `end` as one piece of text."""
        self.spend()
        parts.append(Text(self.origin[self.pos], self.origin[end], value, quoted))
        self.pos = end

    def bare_parts(self, parts: list[Part], run: re.Pattern[str] = _BARE_RUN, context: Context = Context.BARE) -> None:
        """Read outside quotes, up to a character that neither `run` matches nor opens a quote or an expansion."""
        text = self.text
        while True:
            if match := run.match(text, self.pos):
                if value := joined(match[0]):
                    self.add_text(parts, match.end(), value, False)
                else:
                    self.pos = match.end()
            character = text[self.pos : self.pos + 1]
            if character == " ":
                return
            if character == '"':
                self.double_quoted(parts, self.pos, Context.DOUBLE_QUOTES)
            elif character == "$":
                self.dollar(parts, context)
            elif character == "'":
                closing = self.closing_single_quote()
                self.add_text(parts, closing + 1, text[self.pos + 1 : closing], True)
            elif character == "\\":
                if match := _ESCAPED_RUN.match(text, self.pos):
                    self.add_text(parts, match.end(), match[0][1::2], True)
                else:
                    self.add_text(parts, self.pos + 1, "\\", True)
            elif character == "`":
                parts.append(self.backticks(context))
            elif character and PROCESS_OPENING.match(text, self.pos):
                parts.append(self.process_substitution())
            else:
                return

    def closing_single_quote(self) -> int:
        closing = self.text.find("'", self.pos + 1)
        if closing < 0:
            raise self.error("this single quote is never closed")
        return closing

    def double_quoted(self, parts: list[Part], start: int, context: Context) -> None:
        """Read from the opening quote. `start` is before the `$` of `$"..."`. Text spans take in adjacent quotes."""
        text, first = self.text, len(parts)
        self.pos += 1
        while True:
            match = _DOUBLE_QUOTED_RUN.match(text, self.pos)
            end = match.end() if match else self.pos
            character = text[end : end + 1]
            closed = character == '"'
            if match or (closed and len(parts) == first):
                value = unescape(text[self.pos : end], _DOUBLE_QUOTED_ESCAPE)
                if context is Context.OPERAND and "\\" in value:
                    raise self.error("bash may drop a backslash in these nested quotes; use a variable", start)
                if len(parts) == first:
                    self.pos = start
                self.add_text(parts, end + closed, value, True)
            else:
                self.pos = end + closed
            if closed:
                return
            if character == "$":
                self.dollar(parts, context)
            elif character == "`":
                parts.append(self.backticks(context))
            else:
                raise self.error("this double quote is never closed", start)

    def ansi_c_quoted(self, parts: list[Part], quote: int, context: Context) -> None:
        match = _ANSI_C_BODY.match(self.text, quote + 1)
        if not match:
            raise self.error("this `$'` is never closed")
        self.spend(match[0].count("\\"))
        value = ansi_c.decode(match[0])
        if value is None:
            raise self.error("this `$'...'` has an unknown escape or is not UTF-8")
        if context is not Context.BARE and ("\\" in value or _LIVE_WHEN_REREAD.search(value + match[0])):
            raise self.error("bash may expand the result of this `$'...'` again; use a variable")
        self.add_text(parts, match.end() + 1, value, True)

    def expansions(self, context: Context = Context.HEREDOC) -> Word:
        """All of the text, as the body of an unquoted heredoc: quotes are plain characters."""
        text = self.text
        parts: list[Part] = []
        while self.pos < len(text):
            if match := _HEREDOC_RUN.match(text, self.pos):
                self.add_text(parts, match.end(), unescape(match[0], _HEREDOC_ESCAPE), True)
            elif text[self.pos] == "$":
                self.dollar(parts, context)
            else:
                parts.append(self.backticks(context))
        return self.finish_word(0, parts)
