"""Finds credentials in text, by their shape or by the name they are given.

Every pattern starts at a word boundary or a literal and never backtracks far, so the time is linear. A pattern is
compiled and run only if the text holds one of its hints.
"""

import functools
import re
from collections.abc import Iterator

MARK = "[redacted]"

_Span = tuple[int, int]

_TOKEN = r"""(?x) (?<![A-Za-z0-9]) (?P<secret>
      gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt|ptt)-[\w-]{16,}
    | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,}
    | xox[abeprs]-[\w-]{10,} | xapp-\d-[\w-]{10,}
    | (?<![/.-])sk-(?:ant-|proj-|or-|svcacct-)[\w-]{16,} | (?<![/.-])sk-[A-Za-z0-9]{20,}
    | [sr]k_(?:live|test)_[A-Za-z0-9]{10,} | whsec_[A-Za-z0-9+/=]{20,}
    | npm_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{20,} | hf_[A-Za-z0-9]{30,} | dckr_pat_[\w-]{20,}
    | do[opr]_v1_[a-f0-9]{40,} | shp(?:at|ca|pa|ss)_[a-fA-F0-9]{30,} | hv[sb]\.[\w-]{24,}
    | SG\.[\w-]{16,64}\.[\w-]{16,} | AGE-SECRET-KEY-1[A-Z0-9]{20,} | (?:gsk_|xai-|lin_api_)[A-Za-z0-9]{30,}
    | (?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*+
)"""
_TOKEN_HINTS = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "glrt-", "gldt-", "glptt-", "akia", "asia", "aiza"),
    *("ya29.", "gocspx-", "xox", "xapp-", "sk-", "k_live_", "k_test_", "whsec_", "npm_", "pypi-age", "hf_", "_v1_"),
    *("shp", "hvs.", "hvb.", "sg.", "age-secret", "gsk_", "xai-", "lin_api_", "eyj"),
)

# One value, quoted or bare. A quote before a space closes an outer string: `grep "password=" file` has no value.
_VALUE = r"""(?P<secret>
      \\"(?:[^"\\\n]|\\(?!"))*+(?:\\")?
    | (?:"(?![\s;|&)]|$)(?:[^"\\]|\\.)*+"? | \$?'(?![\s;|&)]|$)[^']*+'? | \$\{\{[^{}]*+\}\} | \{\{[^{}]*+\}\}
        | \$\( | \\. | [^\s"'\\;&|<>()`])
      (?:"(?![\s;|&),}\]]|$)[^"\s]*+" | '(?![\s;|&),}\]]|$)[^'\s]*+' | \\[^"\n] | (?<!["'(])[^\s"'\\;&|<>()`])*+
)"""


def _option(programs: str, option: str) -> str:
    """The value of an option that means a password only to these programs."""
    return rf"(?x) (?<![\w-])(?:{programs})(?=\s) (?:[^\n;|&]|(?<=\\)\n){{0,300}}? \s(?:{option}) {_VALUE}"


_SHAPES: tuple[tuple[tuple[str, ...], str], ...] = (
    (_TOKEN_HINTS, _TOKEN),
    (
        ("private key",),
        r"(?s)(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=\s|\\[nr]|[A-Za-z0-9+/]{20})"
        r"(?:(?!-----END ).)*+(?:-----END [A-Z0-9 ]{0,40}-----)?)",
    ),
    (("://",), r"://[^\s/:@'\"]*+:(?P<secret>[^\s/'\"]+)@"),
    (("://",), r"https?://(?P<secret>[\w-]{20,}+)(?::[\w-]*+)?@"),
    (("sig", "key=", "code="), r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature|key|code)=(?P<secret>[^\s&#'\"]{12,})"),
    (
        ("hooks.slack.com", "/api/webhooks/", "api.telegram.org"),
        r"(?:hooks\.slack\.com/\w{1,20}/|/api/webhooks/\d{1,30}/|api\.telegram\.org/bot)(?P<secret>[\w/:-]{20,})",
    ),
    (
        ("authorization",),
        r"""(?ix) authorization \\?["']? \s{0,9}[:=]\s{0,9} \\?["']? (?:(?:bearer|basic|token|bot|apikey)[ ]++)?+
            (?P<secret> (?:digest|oauth|aws4-[\w-]++)[ ][^\n']++ | \$\{\{[^{}]*+\}\} | [^\s'"\\]++ )""",
    ),
    (("bearer ",), r"(?i)\bbearer +(?=[a-z._~+/-]{0,40}\d)(?P<secret>[\w.~+/=-]{12,})"),
    (("cookie",), r"""(?i)\bcookie\\?["']?: *+\\?["']?(?P<secret>[^\s'"=:]++=[^\n'"]++)"""),
    (("curl",), _option("curl", r"""(?:-b|--cookie)[ =]*+(?=["']?[\w.-]++=)""")),
    (
        (" -u", "-user", "curl", " -a ", "--auth"),
        r"""(?x) (?:\s-[uU]|\s--(?:proxy-)?user|\s--auth|\bcurl\ -[a-zA-Z]{1,6}u|\bhttps?\ -a) [ =]*+
            (?:(?P<quote>["'])|(?![+%])) (?!\d++:\d++\b|root:root\b) [\w.@${}\\-]*+ :(?!//)
            (?P<secret>(?(quote)[^"'\n]++|(?:"[^"\n]*+"|'[^'\n]*+'|[^\s;&|"'])++))""",
    ),
    (("mysql", "mariadb"), _option(r"mysql\w{0,12}|mariadb[\w-]{0,12}", r"-p(?=\S)")),
    (("sshpass",), rf"(?x) \bsshpass\ ++-p\ *+ {_VALUE}"),
    (("login", "mongo"), _option(r"(?:docker|podman|az|oc|registry)\ login|mongo\w{0,8}", r"-p\ *+")),
    (("redis-cli",), _option("redis-cli", r"-a\ ++")),
    (("sqlcmd", "zip"), _option("sqlcmd|zip|unzip", r"-P\ *+")),
    (("openssl",), _option("openssl", r"-pass(?:in|out|word)?\ ++pass:|-k\ ++")),
    (("secret",), _option(r"secret\ set", r"(?:-b|--body)[ =]++")),
    (("identified", "password"), r"(?i)\b(?:identified by|password) +(?P<secret>'[^'\s][^'\n]*+')"),
    (("machine ",), r"\bmachine \S{1,200}\s+login \S{1,200}\s+password (?P<secret>[^\s'\"]+)"),
)

# A name, then what joins it to a value: `NAME=`, `"name": `, `--name `, `config set name `.
_NAMED = r"""(?x) (?<![\w.-]) (?P<setter>(?:set|config)\ ++(?=[\w.-]++\ ++[^\s=]))? (?P<name>[\w.-]++)
    (?: \\?["']?\]? (?:\ *+:?=(?![=~>])(?:(?<=\ =)\ ++)? | (?P<colon>:)(?:\ ++|(?=\\?["']))) | (?P<space>\ ++) )"""
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "_pat")
_SECRET_WORDS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "credential", "credentials")
_SECRET_ENDINGS = frozenset({"pass", "pwd", "auth", "pat"})
_KEY_KINDS = frozenset(
    {"api", "access", "account", "app", "auth", "client", "encryption", "license", "master", "private", "signing"}
)
_PUBLIC_KEY_KINDS = frozenset({"public", "pub", "primary", "foreign", "sort", "partition", "cache", "idempotency"})
# Last words that make a name about a secret rather than the secret itself.
_ABOUT = frozenset(
    {"file", "path", "dir", "url", "uri", "endpoint", "stdin", "env", "helper", "command", "type", "id", "arn"}
    | {"count", "limit", "length", "size", "ttl", "expiry", "timeout", "policy", "required", "enabled", "prompt"}
)
_NOT_A_SECRET = r"""(?x)
      (?:[\w.-]{1,40}=)? (?:\$[A-Za-z_]\w* | \$\d | \$\{\w+\}) | \$\(.* | `.* | \$?\{\{.* | <[\w -]+> | \*+ | [{\[|].?
    | \[redacted\].* | (?i:true|false|null|none|yes|no|str|string) | os\.(?:environ|getenv).* | process\.env\..*
    | (?:~|\.\.?|\$\{?\w+\}?)/.* | /(?:dev|etc|home|mnt|opt|root|run|srv|tmp|usr|var|Users)/.*
"""


def redact(text: str) -> str:
    """The text with each credential replaced by `[redacted]`."""
    parts = []
    done = 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            parts += [text[done:start], MARK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def holds_credential(text: str) -> bool:
    """Whether `redact` would change the text."""
    return next(_spans(text), None) is not None


def credentials_in(text: str) -> Iterator[str]:
    """What `redact` would remove, so that it can also be removed from text that quotes it without its name."""
    return (text[start:end] for start, end in _spans(text))


def names_secret(name: str) -> bool:
    """Whether a variable, option or field with this name holds a credential."""
    words = [word.lower() for word in _compiled(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]
    if not words or words[-1] in _ABOUT or words[0] in ("no", "ask"):
        return False
    if words[-1].endswith(_SECRET_WORDS) or (words[-1] in _SECRET_ENDINGS and (len(words) > 1 or name == "_auth")):
        return True
    if words[-1] == "key" and len(words) > 1:
        return words[-2] in _KEY_KINDS or "secret" in words or (name.isupper() and words[-2] not in _PUBLIC_KEY_KINDS)
    return name.isupper() and (name == "PASS" or any(word in _SECRET_WORDS for word in words))


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _spans(text: str) -> Iterator[_Span]:
    lowered = text.lower()
    for hints, pattern in _SHAPES:
        if any(hint in lowered for hint in hints):
            for match in _compiled(pattern).finditer(text):
                yield from _literal(match)
    if any(hint in lowered for hint in _NAME_HINTS):
        yield from _named_values(text)


def _named_values(text: str) -> Iterator[_Span]:
    position = 0
    while named := _compiled(_NAMED).search(text, position):
        position = named.end()
        name = named["name"]
        if named["space"] and (text.startswith("-", position) or not (name.startswith("-") or named["setter"])):
            continue
        if names_secret(name) and (value := _compiled("(?x)" + _VALUE).match(text, position)):
            position = value.end()
            yield from _literal(value)


def _literal(match: re.Match[str]) -> Iterator[_Span]:
    """The span of a value without its quotes, unless it only refers to a secret kept elsewhere."""
    value = match["secret"]
    start, end = match.span("secret")
    for quote in ('\\"', '"', "'"):
        if value.startswith(quote):
            start += len(quote)
            end -= len(quote) if value.endswith(quote) else 0
            break
    if start < end and not _compiled(_NOT_A_SECRET).fullmatch(match.string, start, end):
        yield start, end
