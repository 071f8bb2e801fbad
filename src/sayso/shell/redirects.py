"""Redirections and heredocs."""

import re
from typing import get_args

from sayso.shell.cursor import CONTINUATION, JOIN, NAME, joined, spelled
from sayso.shell.expansions import ExpansionReader
from sayso.shell.literal import may_spell
from sayso.shell.syntax import Heredoc, Part, Redirect, RedirectOperator, Text, Word

_OPERATORS: dict[str, RedirectOperator] = {operator: operator for operator in get_args(RedirectOperator)}
_DESCRIPTOR = rf"(?:[0-9](?:[0-9]|\\\n)*|\{{{JOIN}{NAME}\}}{JOIN})(?=[<>])"
_REDIRECT = re.compile(rf"({_DESCRIPTOR})?(?![<>]{JOIN}\()({spelled(*_OPERATORS)})")
_LONGEST_DESCRIPTOR = 9  # More digits may overflow, and bash then reads them as a word.
_EXPANDS_AGAIN = re.compile(r"""[$`\\'"(~*?\[{]""")
_UNSURE_DELIMITER = re.compile(r"^\t|[\n\x01\x7f]")

_LINE_COST = 10  # In characters read again: a flood of tiny lines is slower than its size suggests.
_LINE = re.compile(r"([^\n]*)\n?")
_CONTINUED_LINE = re.compile(r"((?:[^\\\n]+|\\.?)*)\n?", re.DOTALL)
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
# Only the last of an odd number of backslashes continues a line, and tabs after that are not leading ones.
_CONTINUATIONS = re.compile(r"(?<!\\)((?:\\\\)*)(?:\\\n)+")
_TABS_AND_CONTINUATIONS = re.compile(r"^(?:\t|\\\n)+|(?<!\\)((?:\\\\)*)(?:\\\n)+(\t*)", re.MULTILINE)


class RedirectReader(ExpansionReader):
    def redirect(self) -> Redirect | Heredoc | None:
        start = self.pos
        match = _REDIRECT.match(self.text, start)
        if not match:
            return None
        descriptor, operator = joined(match[1] or ""), _OPERATORS[joined(match[2])]
        if descriptor.isdigit() and len(descriptor) > _LONGEST_DESCRIPTOR:
            raise self.error("this file descriptor is too large")
        self.spend()
        self.pos = match.end()
        character = self.blanks()
        target_start = self.pos
        duplicates = operator in ("<&", ">&")
        parts: list[Part] = []
        if duplicates and character == "-":
            # A token by itself: `>&-rm x` closes the output and runs `rm`.
            self.add_text(parts, self.pos + 1, "-", False)
        elif (duplicates and character.isdigit()) or not _REDIRECT.match(self.text, self.pos):
            self.bare_parts(parts)
        if not parts:
            raise self.expected(f"a word after `{operator}`")
        target = self.finish_word(target_start, parts)
        if operator in ("<<", "<<-"):
            return self._open_heredoc(start, target_start, descriptor, target, operator == "<<-")
        if operator == ">&" and descriptor.lstrip("0") in ("", "1") and may_spell(target, _EXPANDS_AGAIN):
            raise self.error("bash expands a file name after `>&` twice; use `&>`", target_start)
        return Redirect(self.origin[start], target.end, operator, descriptor, target)

    def _open_heredoc(self, start: int, word_start: int, descriptor: str, word: Word, strip_tabs: bool) -> Heredoc:
        texts = [part for part in word.parts if isinstance(part, Text)]
        delimiter = "".join(part.value for part in texts)
        written = joined(self.text[word_start : self.pos])
        if len(texts) < len(word.parts) or "$'" in written or '$"' in written or _UNSURE_DELIMITER.search(delimiter):
            raise self.error("this heredoc delimiter is not plain text; use one like 'EOF'", word_start)
        heredoc = Heredoc(self.origin[start], word.end, descriptor, Word(word.end, word.end, (), ""))
        self.open_heredocs.append((heredoc, delimiter, any(part.quoted for part in texts), strip_tabs))
        return heredoc

    def heredoc_bodies(self) -> None:
        heredocs, self.open_heredocs = self.open_heredocs, []
        for heredoc, delimiter, quoted, strip_tabs in heredocs:
            start = self.pos
            end = self._skip_body(delimiter, quoted, strip_tabs)
            if quoted:
                value = self.text[start:end]
                value = _LEADING_TABS.sub("", value) if strip_tabs else value
                first, last = self.origin[start], self.origin[end]
                heredoc.body = Word(first, last, (Text(first, last, value, True),), value)
            else:
                with self.reading(start, end, _TABS_AND_CONTINUATIONS if strip_tabs else _CONTINUATIONS):
                    heredoc.body = self.expansions()

    def _skip_body(self, delimiter: str, quoted: bool, strip_tabs: bool) -> int:
        """Move past the delimiter's line, and return where the body ends. The end of the text closes it too."""
        for match in (_LINE if quoted else _CONTINUED_LINE).finditer(self.text, self.pos):
            self.reread(_LINE_COST)
            line = match[1]
            if not quoted and CONTINUATION in line:
                line = joined(line)
            if strip_tabs:
                line = line.lstrip("\t")
            if not line.startswith(delimiter):
                continue
            if line == delimiter:
                self.pos = match.end()
                return match.start()
            if self.in_substitution and ")" in line[len(delimiter) :]:
                raise self.error("bash may end the heredoc here; put its delimiter on a line by itself", match.start())
        self.pos = len(self.text)
        return self.pos
