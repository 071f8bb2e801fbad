"""Finds the command in a chat request. A host escapes nothing, so whatever can be read in two ways is refused."""

import re

import msgspec
from msgspec import Struct

from sayso.gate.lines import parse_object
from sayso.model.errors import InvalidInput
from sayso.model.opinion import Told

LONGEST_COMMAND = 32_768
LONGEST_MESSAGES = 131_072

_TAG = re.compile(r"<(/?)(command|code)>", re.IGNORECASE)
_FLAG = re.compile(r"flagged as:[ \t]*([^\n]*)")
_OPERATOR = re.compile(r"Additional policy rules from the operator(?: \([^()]{0,200}\))?:?(.*)", re.DOTALL)
_WRAPPED = re.compile(r"execute_code <<'PY'\n(.*)\nPY", re.DOTALL)
# As Hermes finds quotes: afresh on each line, where one may be left open.
_QUOTED = re.compile(r"""'[^'\n]*'?|"(?:\\.|[^"\\\n])*"?""")
_STUMP = re.compile(r"\$\{?$|\\\Z", re.MULTILINE)


class BadRequest(InvalidInput):
    code = "bad_request"


class NoEnvelope(InvalidInput):
    code = "no_envelope"


class TwoEnvelopes(InvalidInput):
    code = "two_envelopes"


class TooLong(InvalidInput):
    code = "too_long"


class Asked(Struct, frozen=True):
    """`command` is for bash. With `looks_cut`, the host seems to have dropped some of it as a comment."""

    command: str
    looks_cut: bool
    told: Told
    stream: bool


class _Part(Struct, frozen=True):
    type: str
    text: str


class _Message(Struct, frozen=True):
    role: str
    content: str | list[_Part]

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "".join(part.text for part in self.content)


class _Chat(Struct, frozen=True):
    messages: list[_Message]
    stream: bool | None = None


def read(body: bytes) -> Asked:
    """No error quotes the body."""
    try:
        chat = msgspec.convert(parse_object(body.decode("utf-8-sig"), ""), _Chat)
    except (ValueError, InvalidInput) as error:
        raise BadRequest("send a JSON object whose `messages` each have a `role` and text as `content`") from error
    if sum(len(message.text) for message in chat.messages) > LONGEST_MESSAGES:
        raise TooLong(f"the messages may hold {LONGEST_MESSAGES:,} characters")
    system = [message.text for message in chat.messages if message.role in ("system", "developer")]
    user = [message.text for message in chat.messages if message.role == "user"]
    if len(user) > 1:
        raise TwoEnvelopes("send one user message")
    lead, tag, text = _envelope("".join(user))
    flag, operator = _FLAG.search(lead), _OPERATOR.search("\n\n".join(system))
    told = Told(intent=_said(flag), operator_policy=_said(operator))
    if tag == "code":
        return Asked(_as_python(text), False, told, bool(chat.stream))
    looks_cut = _STUMP.search(_QUOTED.sub("_", text)) is not None
    return Asked(_unwrapped(text), looks_cut, told, bool(chat.stream))


def _envelope(message: str) -> tuple[str, str, str]:
    """What comes before it, its tag, and what it holds."""
    tags = list(_TAG.finditer(message))
    if len(tags) < 2:
        raise NoEnvelope("put the command between <command> and </command> in the user message")
    first, *inner, last = tags
    name = first[2].lower()
    # A command may well mention HTML's <code>.
    if any(tag[2].lower() in (name, "command") for tag in inner) or (inner and last[2].lower() != name):
        raise TwoEnvelopes("the user message may hold one pair of tags")
    text = message[first.end() : last.start()].removeprefix("\n").removesuffix("\n")
    if (first[0], last[0]) != (f"<{name}>", f"</{name}>") or not text.strip():
        raise NoEnvelope("put the command between <command> and </command> in the user message")
    if len(text) > LONGEST_COMMAND:
        raise TooLong(f"a command may hold {LONGEST_COMMAND:,} characters")
    return message[: first.start()], name, text


def _unwrapped(command: str) -> str:
    wrapped = _WRAPPED.fullmatch(command)
    if wrapped is None:
        return command
    # The same text could have come from the terminal tool, where bash would run all that follows such a line.
    if "PY" in wrapped[1].split("\n"):
        raise TwoEnvelopes("the script holds the line that ends it")
    return _as_python(wrapped[1])


def _as_python(code: str) -> str:
    lines, end = set(code.split("\n")), "PY"
    while end in lines:
        end += "_"
    return f"python3 - <<'{end}'\n{code}\n{end}"


def _said(found: re.Match[str] | None) -> str | None:
    return (found[1].strip() or None) if found else None
