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
    | sayso_(?:key|link|session)_[0-9a-f]{20,}
    | (?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*+
)"""
_TOKEN_HINTS = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "glrt-", "gldt-", "glptt-", "akia", "asia", "aiza"),
    *("ya29.", "gocspx-", "xox", "xapp-", "sk-", "k_live_", "k_test_", "whsec_", "npm_", "pypi-age", "hf_", "_v1_"),
    *("shp", "hvs.", "hvb.", "sg.", "age-secret", "gsk_", "xai-", "lin_api_", "eyj"),
    *("sayso_key_", "sayso_link_", "sayso_session_"),
)

# One value, quoted or bare. A quote before a space closes an outer string: `grep "password=" file` has no value.
# A value stops at a substitution, so that calling something a secret cannot hide a command.
_VALUE = r"""(?P<secret>
      \\"(?:[^"\\\n]|\\(?!"))*+(?:\\")?
    | (?:"(?![\s;|&)]|$)(?:(?!\$\()[^"\\`]|\\.)*+"? | \$?'(?![\s;|&)]|$)[^']*+'? | \$?\{\{[^{}]*+\}\}
        | \$\( | \\. | [^\s"'\\;&|<>()`])
      (?:"(?![;|&),}\]])[^"\s]*+" | '(?![;|&),}\]])[^'\s]*+' | \\[^"\n] | (?<!["'(])(?!\$\()[^\s"'\\;&|<>()`])*+
)"""
_STDIN_FLAG = r"--(?:(?:password|passphrase|secret|token|key)-(?:from-)?stdin|with-token)\b"
_JSON_SCALAR = r"(?P<secret>[^\s,}\];&|]++)"
_YAML_SCALAR = r"[^\n;&|`$#]*[^\s;&|`$#]"

# Hints, and a pattern whose group `secret` is a credential.
_SHAPES: tuple[tuple[tuple[str, ...], str], ...] = (
    (_TOKEN_HINTS, _TOKEN),
    (
        ("private key",),
        r"(?s)(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=\s|\\[nr]|[A-Za-z0-9+/]{20})"
        r"(?:(?!-----END |\$\()[^;&|`])*+(?:-----END [A-Z0-9 ]{0,40}-----)?)",
    ),
    (("://",), r"://[^\s/:@'\"]*+:(?!\d+[?#])(?P<secret>[^\s/'\"]+)@"),
    (("://",), r"https?://(?P<secret>[\w-]{20,}+)(?::[\w-]*+)?@"),
    (("sig", "key=", "code="), r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature|key|code)=(?P<secret>[^\s&#'\"]{12,})"),
    (
        ("hooks.slack.com", "/api/webhooks/", "api.telegram.org"),
        r"(?:hooks\.slack\.com/\w{1,20}/|/api/webhooks/\d{1,30}/|api\.telegram\.org/bot)(?P<secret>[\w/:-]{20,})",
    ),
    (
        ("authorization",),
        r"""(?ix) authorization \\?["']? \s{0,9}[:=]\s{0,9} \\?["']? (?:(?:bearer|basic|token|bot|apikey)[ ]++)?+
            (?P<secret> (?:digest|oauth|aws4-[\w-]{1,30})[ ][^\n']++ | \$\{\{[^{}]*+\}\} | [^\s'"\\]++ )""",
    ),
    (("bearer ",), r"(?i)\bbearer ++(?=[a-z._~+/-]{0,40}\d)(?P<secret>[\w.~+/=-]{12,})"),
    (("cookie",), r"""(?i)\bcookie\\?["']?: *+\\?["']?(?P<secret>[^\s'"=:]++=[^\n'"]++)"""),
    (
        (" -u", "-user", "curl", " -a ", "--auth"),
        # The first branch steps over programs to which `-u a:b` is an owner or a place.
        r"""(?x) \b(?:docker|podman|rsync|git)\ (?:(?!curl)[^\n;|&'"]){0,60}? (?<=\ )(?:-u|--user)\b
            | (?:\s-[uU]|\s--(?:proxy-)?user|\s--auth|\bcurl\ -[a-zA-Z]{1,6}u|\bhttps?\ -a) [ =]*+
            (?P<quote>["'])? (?!\d++:\d++\b) [\w.@${}\\-]*+ :(?!//)
            (?P<secret>(?(quote)[^"'\n]++|(?:"[^"\s]*+"|'[^'\s]*+'|[^\s;&|"'])++))""",
    ),
    (
        ("-stdin", "--with-token"),
        rf"""(?x) \b(?:echo(?:\ -n)?|printf(?:\ ['"]?%s(?:\\n)?['"]?)?)\ ++ {_VALUE}
            \ *+\|[^|;&\n]{{0,300}}? {_STDIN_FLAG}""",
    ),
    (("-stdin", "--with-token"), rf"(?x) {_STDIN_FLAG} [^|;&<\n]{{0,300}}+ <<<\ *+ {_VALUE}"),
    (("sshpass",), rf"(?x) \bsshpass\ ++-p\ *+ {_VALUE}"),
    (("identified", "password"), r"(?i)\b(?:identified by|password) ++(?P<secret>'[^'\s][^'\n]*+')"),
    (("machine ",), r"\bmachine \S{1,200}\s+login \S{1,200}\s+password (?P<secret>[^\s'\"]+)"),
)

# Options that take a credential only when given to these programs.
_OPTIONS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("mysql", "mariadb"), r"-p(?=\S)"),
    (("mongo", "docker login", "podman login", "registry login", "az login", "oc login"), r"-p\ *+"),
    (("redis-cli",), r"-a\ ++"),
    (("sqlcmd", "zip", "unzip"), r"-P\ *+"),
    (("openssl",), r"-pass(?:in|out|word)?\ ++pass:|-k\ ++"),
    (("secret set",), r"(?:-b|--body)[ =]++"),
    (("curl",), r"""(?:-b|--cookie)[ =]*+(?=["']?[\w.-]++=)"""),
)
_ARGUMENTS = r"""(?: '[^']*+' | "(?:[^"\\]|\\.)*+" | \\[\s\S] | [^\n;|&'"] )*+"""

# A name, then what joins it to a value: `NAME=`, `"name": `, `--name `, `config set name `.
_NAMED = r"""(?x) (?P<indent>(?<![^\n])[ \t]*+(?:-\ )?)? (?<![\w.-])
    (?:(?P<setter>set|config(?!\ set\ ))\ ++(?:[^\s:]{0,200}:)?(?=[\w.-]++\ ++[^\s=]))? (?P<name>[\w.-]++)
    (?: (?P<quote>\\?["'])?\]? (?:\ *+:?=(?![=~>])(?:(?<=\ =)\ ++)? | (?P<colon>:)(?!:)\ *+) | (?P<space>\ ++) )"""
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "_pat")
_SECRET_WORDS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "credential", "credentials")
_SECRET_ENDINGS = frozenset({"pass", "pwd", "auth", "pat"})
_BARE = frozenset({"PASS", "Pwd", "_auth", "--pass"})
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
      (?:[\w.-]{1,40}=)? (?:\$[A-Za-z_]\w* | \$\d | \$\{\w+(?::?[-?])?\})
    | \$\(.* | `.* | \$?\{\{.* | <[\w -]+> | \*+ | [{\[|].?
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
    if words[-1].endswith(_SECRET_WORDS) or (words[-1] in _SECRET_ENDINGS and (len(words) > 1 or name in _BARE)):
        return True
    if words[-1] == "key" and len(words) > 1:
        return words[-2] in _KEY_KINDS or "secret" in words or (name.isupper() and words[-2] not in _PUBLIC_KEY_KINDS)
    return name.isupper() and any(word in _SECRET_WORDS for word in words)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _spans(text: str) -> Iterator[_Span]:
    lowered = text.lower()
    for hints, pattern in _SHAPES:
        if any(map(lowered.__contains__, hints)):
            for match in _compiled(pattern).finditer(text):
                yield from _literal(match)
    for programs, option in _OPTIONS:
        if any(map(text.__contains__, programs)):
            yield from _option_values(text, programs, option)
    if any(map(lowered.__contains__, _NAME_HINTS)):
        yield from _named_values(text)


def _option_values(text: str, programs: tuple[str, ...], option: str) -> Iterator[_Span]:
    names = "|".join(map(re.escape, programs))
    for command in _compiled(rf"(?x) (?<![\w-])(?:{names})[\w-]*+(?=\s) {_ARGUMENTS}").finditer(text):
        position = command.start()
        while flag := _compiled(rf"(?x) \s(?:{option})").search(text, position, command.end()):
            position = flag.end()
            if value := _compiled("(?x)" + _VALUE).match(text, position, command.end()):
                position = value.end()
                yield from _literal(value)


def _named_values(text: str) -> Iterator[_Span]:
    position = 0
    while named := _compiled(_NAMED).search(text, position):
        position = named.end()
        if not _takes_secret(named):
            continue
        in_json = named["quote"] and named["colon"] and not text.startswith(("'", '"', "\\"), position)
        if value := _compiled(_JSON_SCALAR if in_json else "(?x)" + _VALUE).match(text, position):
            position = value.end()
            in_yaml = named["indent"] is not None and named["colon"] and not in_json
            for start, end in _literal(value):
                if in_yaml and end == position and (rest := _compiled(_YAML_SCALAR).match(text, position)):
                    position = end = rest.end()
                yield start, end


def _takes_secret(named: re.Match[str]) -> bool:
    name, text, after = named["name"], named.string, named.end()
    if named["space"] and (text.startswith("-", after) or not (name.startswith("-") or named["setter"])):
        return False
    # Only a header goes without a space or quote after its colon. `token:latest` is an image.
    if named["colon"] and text[after - 1] == ":" and not named["quote"] and not name.lower().startswith("x-"):
        return False
    # "PASS: all is well" is a test's report.
    return names_secret(name) and not (named["colon"] and name in _BARE and not named["quote"])


def _literal(match: re.Match[str]) -> Iterator[_Span]:
    """The span of a value without its quotes, unless it only refers to a secret kept elsewhere."""
    value = match["secret"] or ""
    quote = next((quote for quote in ('\\"', '"', "'") if value.startswith(quote)), "")
    inner = value.removeprefix(quote).removesuffix(quote)
    # Single quotes stop expansion, so '$ecret' is a password. '$NAME' is meant for a shell further on.
    unexpanded = quote == "'" and inner.startswith("$") and inner[1:].isalnum() and not inner.isupper()
    if inner and (unexpanded or not _compiled(_NOT_A_SECRET).fullmatch(inner)):
        start = match.start("secret") + len(quote)
        yield start, start + len(inner)
