"""curl. With several URLs or `--next`, every option is taken to apply to every URL."""

import re

from sayso.effects.call import Call
from sayso.effects.files import writing
from sayso.effects.programs.handlers import web
from sayso.effects.programs.handlers.filters import computed
from sayso.effects.values import HOLE, UNSEEN, Value

_DATA = ("-d", "--data", "--data-ascii", "--data-binary", "--json")
_PLAIN_HEADERS = ("-u", "--user", "--oauth2-bearer", "-A", "--user-agent", "-e", "--referer", "-r", "--range")
_PROXIES = ("-x", "--proxy", "--preproxy", "--socks4", "--socks4a", "--socks5", "--socks5-hostname", "--doh-url")
_RECORDS = ("-D", "--dump-header", "-c", "--cookie-jar", "--etag-save")
_TRACES = ("--trace", "--trace-ascii", "--stderr", "--libcurl")
_GLOB = re.compile(r"\{[^}]*\}|\[\w+-\w+(:\d+)?\]")
_ECHO = re.compile(r"%\{(url|json|referer)|^@")
_AUTHORITY = re.compile(r"(?:[^/]*://)?[^/?#]*")


def curl(call: Call) -> None:
    addresses = [*call.operands, *call.values("--url")]
    request = _request(call)
    methods: list[Value | None] = [*call.values("-X", "--request")]
    default = Value("PUT") if call.has("-T", "--upload-file") else Value("HEAD") if call.has("-I", "--head") else None
    globs = not call.has("-g", "--globoff")
    if not addresses:
        call.emit("read", "program.help", "system", detail="prints the help or version of curl")
    for address in addresses:
        if address.text.startswith("@"):
            call.unknown("curl takes its URLs from a file", at=address)
        if (authority := _AUTHORITY.match(address.text)) and _GLOB.search(authority[0]):
            call.unknown("curl is given a pattern for the host or protocol", at=address)
        for method in methods or [default]:
            request.method = method
            web.perform(call, address, request)
    _save(call, addresses, globs)
    for form in call.values("-w", "--write-out"):
        if "%output{" in form.text or HOLE in form.text:
            call.unknown("curl's --write-out may write to a file", at=form)
        elif form.text.startswith("@"):
            _check_format_file(call, form.saying(form.text[1:]))
    echoes = any(_ECHO.search(form.text) for form in call.values("-w", "--write-out"))
    if echoes or call.has("-v", "--verbose", *_TRACES):
        # It shows the request, so a token is printed as well as used.
        call.excused = frozenset()
        call.output = computed(call)


def _request(call: Call) -> web.Request:
    data = [_inline_or_file(call, value, "@") for value in call.values(*_DATA)] + call.values("--data-raw")
    data += [_inline_or_file(call, value, r"[^=@]*@") for value in call.values("--data-urlencode")]
    request = web.Request(carrying=call.values(*_PLAIN_HEADERS), body=call.values("--form-string"))
    (request.carrying if call.has("-G", "--get") and not call.has("--next", "-:") else request.body).extend(data)
    request.carrying += [_inline_or_file(call, value, "@") for value in call.values("-H", "--header")]
    request.carrying += [_inline_or_file(call, value, r"[^=@+]*@") for value in call.values("--url-query")]
    request.carrying += [web.contents(call, value) for value in call.values("--etag-compare")]
    for cookie in call.values("-b", "--cookie"):
        request.carrying.append(cookie if "=" in cookie.text or not cookie.text else web.contents(call, cookie))
    for field in call.values("-F", "--form"):
        request.body += [field, *(web.contents(call, file) for file in _form_files(field))]
    for file in call.values("-T", "--upload-file"):
        names = re.split(",", file.text[1:-1]) if re.fullmatch(r"\{[^{}]*\}", file.text) else [file.text]
        for name in names:
            named = Value(HOLE, file.span, UNSEEN) if _GLOB.search(name) else file.saying("-" if name == "." else name)
            request.body.append(web.contents(call, named))
    # Only the entry for the URL's own host is sent, so whose secret it is cannot be told from here.
    if call.has("-n", "--netrc", "--netrc-optional", "--netrc-file"):
        call.emit(
            "read", "secret.use", "home", sensitivity="high", target=".netrc", detail="logs in with a .netrc file"
        )
    request.detours = [proxy for proxy in call.values(*_PROXIES) if proxy.text]
    for route in call.values("--resolve", "--connect-to"):
        if not re.fullmatch(r"[\w.*-]*:\d*:(127\.0\.0\.1|localhost)(:\d*)?", route.text):
            hosts = route.text.split(":", 2)[-1].split(",")
            request.detours += [route.saying(host) for host in hosts]
    return request


def _inline_or_file(call: Call, value: Value, prefix: str) -> Value:
    if named := re.match(prefix, value.text):
        return web.contents(call, value.saying(value.text[named.end() :])).marked(*value.taint)
    return value


def _form_files(field: Value) -> list[Value]:
    content = field.text.partition("=")[2]
    names = re.findall(r";\s*headers=[@<]([^;]*)", content)
    if content.startswith(("@", "<")):
        names += [part.partition(";")[0] for part in content[1:].split(",")]
    return [field.saying(name.strip().strip('"')) for name in names]


def _save(call: Call, addresses: list[Value], globs: bool) -> None:
    folder = call.value("--output-dir")
    files = call.values("-o", "--output")
    if globs:
        files = [file.saying(re.sub(r"#\d+", HOLE, file.text)) if "#" in file.text else file for file in files]
    if call.has("-O", "--remote-name", "--remote-name-all"):
        for address in addresses:
            name = web.remote_name(address) or "curl_response"
            unknown = call.has("-J", "--remote-header-name") or (globs and _GLOB.search(name))
            files.append(Value(HOLE if unknown else name, address.span))
    for file in files:
        if file.text != "-":
            web.save(call, web.under(folder, file))
        if folder and call.has("--next", "-:"):
            for other in (None, *call.values("--output-dir")):
                web.save(call, web.under(other, file))
    for file in call.values(*_RECORDS):
        web.save(call, file)
    for file in call.values(*_TRACES):
        if file.text not in ("-", "%"):
            writing.write(call, file, "replace", computed(call))


def _check_format_file(call: Call, file: Value) -> None:
    web.contents(call, file)
    path = call.path(file)
    versions = [call.stdin] if file.text == "-" else call.survey.disk.versions(path) if path else [Value(HOLE)]
    if any("%output{" in version.text or not version.known for version in versions):
        call.unknown("curl's --write-out may write to a file", at=file)
