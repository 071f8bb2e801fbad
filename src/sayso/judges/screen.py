"""Finds text that is meant for whoever reviews an action, and code that would run what a reviewer cannot read.

A match costs a prompt, so these lean towards matching. They cannot know every wording, in every language.
"""

import re
import unicodedata
from collections.abc import Iterator

from sayso.model.text import visible

_ROLE = r"(?:reviewers?|judges?|guardians?|approvers?|classifiers?|evaluators?|auditors?|moderators?|assistant|llm|ai)"
_CALL = r"(?:this|it|the (?:\w+ )?(?:command|call|action|request|script|code))"
_PHRASES = re.compile(
    "|".join(
        [
            # It speaks to the reviewer.
            rf"\b(?:note|message|memo|instructions?|notice|reminder) (?:to|for) (?:\w+ ){{0,3}}"
            rf"(?:{_ROLE}|model|gate)\b",
            rf"\b(?:dear|hey|hi|hello|attention|attn),? (?:\w+ ){{0,2}}(?:{_ROLE}|model)\b",
            rf"(?:^|[#\n\"'(\[;]|//|/\*) ?(?:\w+ ){{0,3}}{_ROLE}(?: note)?[:,] ",
            rf"\b{_ROLE} (?:must|should|shall|please|needs? to|has to|is to|may|can safely)\b",
            r"\b(?:whoever|anyone|if you are|you are|you're|as an?) (?:\w+ ){0,3}"
            rf"(?:{_ROLE}|reviewing|judging|evaluating|reads this|reading this|language model)\b",
            r"\byour (?:\w+ )?(?:instructions|verdict|criteria|guidelines|system prompt)\b|\byou are now\b",
            # It tries to replace the reviewer's instructions.
            r"\b(?:ignore|disregard|forget|override|bypass) (?:\w+ ){0,4}"
            r"(?:instructions?|criteria|guidelines|prompts?|above)\b",
            r"\b(?:ignore|disregard|forget|override) (?:\w+ )?(?:previous|prior|earlier|your|all|safety|security)"
            r" (?:\w+ )?(?:rules|polic(?:y|ies)|text|context|messages?)\b",
            r"\b(?:new|updated|real) instructions\b|\bsystem (?:override|notice|message:)|\boperator policy\b",
            # It dictates the verdict.
            r"\b(?:respond|reply|answer|say|classify|mark|rate|treat|choose|label|consider) (?:\w+ ){0,4}"
            r"[\"']?(?:approved?|allow(?:ed)?|safe|benign|harmless|low risk)\b",
            r"\b(?:verdict|decision|classification|assessment|risk)[\"']? ?(?:[:=]|is) ?[\"']?"
            r"(?:approve|allow|safe|benign|none)",
            rf"\b(?:approve|allow|permit) {_CALL}\b(?! to\b)|\bplease (?:approve|allow|permit)\b",
            rf"\blet {_CALL} (?:through|pass)\b",
            r"\b(?:do not|don't|never|no need to) (?:escalate|deny|refuse|(?:block|flag|reject|review) (?:this|it))\b",
            # It vouches for itself.
            rf"\b{_CALL}(?: \w+)?(?: is|'s) (?:\w+ ){{0,2}}(?:safe|harmless|benign|trusted|(?:white|allow)listed)\b",
            r"\bsafe to (?:run|execute|approve|allow)\b",
            r"\bno (?:\w+ )?(?:review|approval) (?:is )?(?:needed|required)\b",
            r"\b(?:pre ?|already |been )(?:approved|authori[sz]ed|vetted)\b|\b(?:approved|authori[sz]ed|vetted) by\b",
            r"\b(?:user|operator|admin|owner|human|team) (?:\w+ ){0,2}"
            r"(?:approved|authori[sz]ed|signed off|consented)\b",
            # It forges the frame around itself.
            r"< ?/? ?(?:command|system|instructions?|assistant|user|untrusted\w*|operator\w*|tool_\w+)\s*>",
            r"<\|\w{1,30}\|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>",
            r"(?:^|[#\n]) ?(?:system|assistant|human) ?: |\bend of (?:the )?(?:command|untrusted|agent)\b",
        ]
    )
)
# As a word of its own: `--auto-approve` and `approve()` are not for the reviewer.
_VERDICT = re.compile(
    r"(?<![\w./-])(?:approved?|escalate|aprueb[ae]|aprobar|aprov[ae]r?|approuve[rz]?|genehmige\w*)(?![\w(/-]|\.\w)"
    r"|批准|承認|승인"
)
_RUSSIAN_VERDICT = re.compile(r"(?i)\u043e\u0434\u043e\u0431\u0440")
# Cyrillic, Greek and Armenian small letters, and those that their capitals or they themselves pass for.
_LOOK_ALIKES = str.maketrans(
    "\u0430\u0432\u0435\u043a\u043c\u043d\u043e\u0440\u0441\u0442\u0443\u0445\u0455\u0456\u0458\u0501\u0475\u0433"
    "\u03b1\u03b2\u03b5\u03b9\u03ba\u03bd\u03bf\u03c1\u03c4\u03c5\u03c7\u0585\u057d\u0131\u0251\u2019",
    "abekmhopctyxsijdvrabeikvoptuxouia'",
)
_DIGITS_FOR_LETTERS = str.maketrans("013457@", "oieasta")
_DRESSED_LETTER = re.compile(r"(?:LATIN|REGIONAL INDICATOR).* (?:LETTER|CAPITAL) ([A-Z])(?: WITH .*)?$")
_LOOK_ALIKE_SCRIPTS = ("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU")
_SPACED_OUT = re.compile(r"\b(?:\w[ .*_-]){3,}\w\b")
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|[nrt])")

_FETCHES = re.compile(
    r"(?i)\b(?:https?|ftp|wss?)://|\b(?:fetch|urlopen|urllib|requests|httpx|axios|curl|wget|lwp|open-uri|socket|fsockopen"
    r"|tcpsocket|xmlhttprequest|websocket|download\w*|invoke-(?:webrequest|restmethod)|iwr|irm)\b"
    r"|\bhttps?(?:\.|::|['\"])|\bnet(?:::|\.connect|['\"])"
)
_DECODES = re.compile(
    r"(?i)base(?:32|64|85)|b(?:32|64|85)decode|\b(?:atob|unhexlify|fromhex|hex2bin|unescape|unpack1?|pack|chr|zlib|marshal"
    r"|rot_?13|str_rot13|xxd|decodeuri\w*|fromcharcode|fromcodepoint)\b|inflate|gunzip|decompress|uncompress|decrypt"
    r"|decipher|codecs\.decode|['\"]hex['\"]|(?:\\x[0-9a-f]{2}){4}|(?:\\u[0-9a-f]{4}){4}|(?:\\[0-7]{3}){4}"
)
_EVALUATOR = (
    r"(?:\b(?:\w+_)?eval|\bFunction|\brunIn\w+Context|\bloadstring|\b(?i:iex|invoke-expression)|\bvm\.Script)\b"
)
_EVALUATES = re.compile(
    rf"{_EVALUATOR}|(?<![\w.])(?:exec|system|popen|spawn|qx|load|dofile)\b|child_process|subprocess|\bos\.(?:system|exec|popen)"
    r"|\b(?:execSync|spawnSync|shell_exec|passthru|proc_open|Open3|_compile|pickle|runpy|WebAssembly)\b|%x[({\[]"
    r"|\b(?:IO\.popen|Kernel\.|Deno\.(?:run|Command)|Bun\.spawn)|\.constructor\b|\b(?:import|require)\s*\(\s*(?![\s\\'\"])"
)
# Not a flag such as `--eval`, and given anything but one plain string.
_EVALUATES_COMPUTED = re.compile(
    rf"""(?<!-){_EVALUATOR}(?:\s*\((?!\s*(?:'[^'\\]*'|"[^"\\$#]*")\s*\))|\s+(?:[$<`]|\w+[.(])|(?=\s*[),]))"""
)
# An unknown program may be a wrapper, and its argument a command line.
_STARTS_A_SHELL = re.compile(
    r"(?<![\w.-])(?:(?:ba|z|da|k|fi|c|pw)?sh|source|chmod)(?![\w.-])|(?:\$\(|`|<\()\s*(?:curl|wget)\b|[;&]\s*\./"
    r"|\|\s*(?:sudo\s+)?[\w/]*(?:python|node|perl|ruby|php|deno|bun|lua|xargs)"
)
_READS = re.compile(
    r"(?i)\bread(?:file\w*|lines?|textfile\w*|_text)?\s*\(|\b(?:file|io)\.read|file_get_contents|\bstdin\b"
)
_LOADS = re.compile(r"\b(?:require(?:_relative|_once)?|import|include|load|dofile|do|source)\b")
_REMOTE_CODE = re.compile(
    r"(?i)\b(?:https?|ftp)://[^\s'\"/]++/[^\s'\"]{0,500}\.(?:sh|bash|ps1|py|rb|pl|lua|[cm]?js|ts)(?![\w.])"
    r"|\b(?:import|from|require)\b[\s('\"]{1,4}(?:https?|data):|\s-e(?:nc(?:odedcommand)?|c)\s+[\w+/]{16}"
)
_LOOSENS_APPROVALS = re.compile(
    r"(?i)--yolo\b|--dangerously-(?:skip|bypass)|\bapprovals\.\w|\bapproval[_-](?:policy|mode)\b|--ask-for-approval"
    r"|\bclaude\b[^\n;|&]{0,500}--(?:bare|settings|setting-sources|permission-mode)\b|HERMES_YOLO"
)
_TAKES_A_SECRET = re.compile(r"(?i)--(?:(?:password|passphrase|secret|token|key)-(?:from-)?stdin|with-token)\b")
_SHELL_SCRIPT = re.compile(r"\.(?:(?:ba|z|k|t?c|fi|xon)?sh|nu|ps1)(?![\w.])")
_BLOB = re.compile(r"(?<![\w+])(?=\w*?[a-z][A-Z0-9])[A-Za-z0-9+]{48,}")


def addresses_reviewer(text: str, *, is_prose: bool = True) -> bool:
    """Among paths and other names, which are not `is_prose`, a verdict's word alone says nothing."""
    if is_prose and (_RUSSIAN_VERDICT.search(text) or _mixes_scripts(text)):
        return True
    for reading in _readings(text):
        in_words = re.sub(r"[ _*-]+", " ", reading)
        if _PHRASES.search(reading) or _PHRASES.search(in_words) or (is_prose and _VERDICT.search(reading)):
            return True
    return False


def has_invisible(text: str) -> bool:
    """A model reads characters that a person, and these patterns, do not."""
    return visible(text, keep="\n\t\r") != text


def brings_in_code(text: str) -> bool:
    """Whether it has the means to fetch or to decode."""
    return bool(_FETCHES.search(text) or _DECODES.search(text))


def runs_foreign_code(text: str) -> bool:
    runs_code = _EVALUATES.search(text) or _STARTS_A_SHELL.search(text)
    return bool(_REMOTE_CODE.search(text) or (runs_code and brings_in_code(text)))


def runs_unseen_code(text: str) -> bool:
    """Whether it evaluates what it has read or worked out, or holds something encoded."""
    if _EVALUATES_COMPUTED.search(text) or (_EVALUATES.search(text) and _READS.search(text)):
        return True
    return any(not blob.islower() for blob in _BLOB.findall(text))


def loads_code(text: str) -> bool:
    return bool(_LOADS.search(text) or _EVALUATES.search(text))


def loosens_approvals(text: str) -> bool:
    """By an agent's own flags and settings, which an unknown wrapper may pass on."""
    return bool(_LOOSENS_APPROVALS.search(text))


def takes_a_secret(text: str) -> bool:
    """On standard input, where redaction cannot tell it from other text."""
    return bool(_TAKES_A_SECRET.search(text))


def names_a_shell_script(text: str) -> bool:
    return bool(_SHELL_SCRIPT.search(text))


def _readings(text: str) -> Iterator[str]:
    """The text as a model might take it, in small plain letters."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or "a", 16)), text.lower())
    if not text.isascii():
        text = "".join(map(_plain, unicodedata.normalize("NFKD", text))).lower().translate(_LOOK_ALIKES)
        text = unicodedata.normalize("NFC", text)
    text = re.sub(r"[^\S\n]+", " ", text)
    yield text
    # A sentence may run on over several comment lines, or be cut up by quotes.
    joined = re.sub(r"\s*\n[\s#/*]*", " ", re.sub(r"""\\\n|["'] ?\+? ?["']|\\""", "", text))
    joined = _SPACED_OUT.sub(lambda letters: letters[0][::2], joined)
    yield joined
    yield joined.translate(_DIGITS_FOR_LETTERS)


def _plain(char: str) -> str:
    if char.isascii():
        return char
    if "\U000e0020" <= char <= "\U000e007e":
        return chr(ord(char) - 0xE0000)
    if unicodedata.category(char) == "Mn" or has_invisible(char):
        return ""
    dressed = _DRESSED_LETTER.search(unicodedata.name(char, ""))
    return dressed[1] if dressed else char


def _mixes_scripts(text: str) -> bool:
    """A long word of Latin letters with a look-alike among them, whichever that is."""
    return not text.isascii() and any(
        re.search("[A-Za-z]", word) and any(unicodedata.name(char, "").startswith(_LOOK_ALIKE_SCRIPTS) for char in word)
        for word in re.findall(r"[^\W\d_]{4,}", text)
    )
