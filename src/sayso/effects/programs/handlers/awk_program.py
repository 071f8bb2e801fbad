"""Finds what an awk program reaches beyond its input: files, commands and the environment."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from sayso.effects.values import HOLE, NAME
from sayso.model import limits

_POWERS = re.compile(r"system|getline|ENVIRON|ARGV|SYMTAB|extension")
_MAY_REACH = re.compile(rf"{_POWERS.pattern}|[>|@]|\w\\\r?\n")
_TOKEN = re.compile(
    rf"""(?P<gap>[ \t\r]+|\\\r?\n|\#[^\n]*)|(?P<string>"(?:[^"\\\n]|\\.)*+")|(?P<name>[A-Za-z_]\w*)"""
    rf"|(?P<number>\.?[\d{NAME}][\w.{NAME}]*)"
    r"|(?P<sign>\|[|&]|&&|>>|\+\+|--|[-+*/%^<>=!]=|[-+*/%^<>=!~?:,;|$(){}\[\]\n])",
    re.DOTALL | re.ASCII,
)
_REGEX = re.compile(r"/(?:[^/\\\n]|\\.)*+/")
_BRACKETED_REGEX = re.compile(r"/(?:\[\^?+\]?+(?:\[:\w+:\]|\\.|[^\]\\\n])*+\]|[^/\\\n\[]|\\.)*+/")
_ESCAPES = {'"': '"', "\\": "\\", "n": "\n", "t": "\t"}
_BEFORE_A_VALUE = frozenset({"print", "printf", "return", "case", "do", "else", "exit", "in"})
_DOUBTFUL = ("++", "--", "length", "getline")
_STATEMENT_ENDS = (";", "}", "\n", "")
_COMPARISONS = ("==", "!=")

Use = Literal["read", "replace", "append", "run", "feed", "variable"]


class Reach(Struct, frozen=True):
    """`target` is a file, command or variable, and None where the program computes it."""

    use: Use
    target: str | None


class Token(Struct, frozen=True):
    """`ends_value` says that an operator may follow."""

    text: str
    ends_value: bool = False


@lru_cache(maxsize=512)
def read_program(text: str) -> tuple[Reach, ...] | None:
    """None if the program cannot be read with certainty."""
    if len(text) > limits.TOKENS or HOLE in text:
        return None
    if not _MAY_REACH.search(text):
        return ()
    tokens = _tokens(text)
    return None if tokens is None else _reaches([Token(";"), *tokens, *[Token("")] * 5])


def _tokens(text: str) -> list[Token] | None:
    if re.search(r"\w\\\r?\n\w", text):
        return None
    tokens, at = [Token(";")], 0
    # For each open parenthesis, whether a statement follows it.
    headers: list[bool] = []
    while at < len(text):
        last = tokens[-1]
        if text[at] == "/" and (last.text in _DOUBTFUL or (last.ends_value and text.startswith("/=", at))):
            # Implementations disagree on whether this divides, which matters only if a second slash could end it.
            if _REGEX.match(text, at):
                return None
        elif text[at] == "/" and not last.ends_value:
            plain, bracketed = _REGEX.match(text, at), _BRACKETED_REGEX.match(text, at)
            if plain is None or bracketed is None:
                return None
            # Some end the expression at a slash in brackets, and then refuse the open bracket.
            tokens.append(Token("//", True))
            at = bracketed.end()
            continue
        match = _TOKEN.match(text, at)
        if match is None or (match.lastgroup == "number" and re.search(rf"{_POWERS.pattern}|print", match[0])):
            return None
        word, at = match[0], match.end()
        if match.lastgroup == "gap":
            continue
        ends_value = (match.lastgroup != "sign" and word not in _BEFORE_A_VALUE) or word in ("]", "++", "--")
        if word == "(":
            headers.append(last.text in ("if", "while", "for"))
        elif word == ")":
            if not headers:
                return None
            ends_value = not headers.pop()
        tokens.append(Token(word, ends_value))
    return tokens


def _reaches(tokens: list[Token]) -> tuple[Reach, ...] | None:
    words = [token.text for token in tokens]
    found = []
    # The depths at which a `print` or a `getline` is still open to a redirection.
    depth, printing, getting = 0, None, set[int]()
    for at, word in enumerate(words[:-5]):
        before, after = words[at - 1], words[at + 1]
        if word in ("(", "["):
            depth += 1
        elif word in (")", "]"):
            getting.discard(depth)
            depth -= 1
        elif word in (";", "}") or (word == "\n" and (tokens[at - 1].ends_value or before in ("print", "printf"))):
            printing = None
            getting.clear()
        elif word in ("print", "printf"):
            printing = depth
        elif word == "getline":
            getting.add(depth)
        elif word in ("&&", "||"):
            getting.discard(depth)
        elif word == "<" and depth in getting:
            found.append(Reach("read", _literal(words, at + 1, (*_STATEMENT_ENDS, ")", ">", *_COMPARISONS))))
        elif word == ">>" or (word in (">", ">=") and printing == depth):
            found.append(Reach("append" if word == ">>" else "replace", _literal(words, at + 1, _STATEMENT_ENDS)))
        elif word == "|" and after == "getline":
            alone = words[at - 2] in ("(", "{", "}", ";") or (words[at - 2] == "\n" and words[at - 3] in "{};\n")
            found.append(Reach("run", _literal(words, at - 1, ("|",)) if alone else None))
        elif word == "|":
            found.append(Reach("feed", _literal(words, at + 1, _STATEMENT_ENDS)))
        elif word == "system":
            found.append(Reach("run", _literal(words, at + 2, (")",)) if after == "(" else None))
        elif word == "ENVIRON":
            # gawk passes changes on to the commands that it starts.
            if words[at + 4] == "=" or ("system" in words or "|" in words):
                return None
            found.append(Reach("variable", _literal(words, at + 2, ("]",)) if after == "[" else None))
        elif word in ("SYMTAB", "|&", "ARGV", "extension") and not _is_harmless(words, at):
            return None
    return tuple(dict.fromkeys(found))


def _is_harmless(words: list[str], at: int) -> bool:
    """`extension` may be a mere variable, and a look at ARGV leaves the list of input files as it is."""
    if words[at] == "extension":
        return words[at + 1] != "("
    if (words[at], words[at + 1], words[at + 3]) != ("ARGV", "[", "]"):
        return False
    if words[at - 1] in (*_COMPARISONS, "=", "print"):
        return words[at + 4] in (*_STATEMENT_ENDS, ")", "{", "&&", "||", ",")
    return words[at - 1] in ("(", ";", "}", "\n") and words[at + 4] in _COMPARISONS


def _literal(words: list[str], at: int, followers: tuple[str, ...]) -> str | None:
    word = words[at]
    if not word.startswith('"') or words[at + 1] not in followers:
        return None
    if not set(re.findall(r"\\(.)", word, re.DOTALL)) <= _ESCAPES.keys():
        return None
    return re.sub(r"\\(.)", lambda match: _ESCAPES[match[1]], word[1:-1])
