"""HTTPie and xh: `[METHOD] URL [ITEM...]`, where an item's separator says what it is."""

import re

from sayso.effects.call import Call
from sayso.effects.programs.handlers import web
from sayso.effects.values import HOLE, Value

_ITEM = re.compile(r"(?:\\.|[^\\])*?(:=@|==@|=@|:@|:=|==|[=@:;])(.*)", re.DOTALL)
_OUTSIDE_THE_BODY = ("==", "==@", ":", ":@", ";")


def httpie(call: Call) -> None:
    operands = list(call.operands)
    request = web.Request(body=call.values("--raw"), carrying=call.values("-a", "--auth", "--bearer"))
    if len(operands) > 1 and operands[0].text.isalpha() and operands[0].text != "localhost":
        request.method = operands.pop(0)
    if not operands:
        call.unknown(f"{call.name} is given no URL")
        return
    address, *items = operands
    if re.match(r":(\d|/|$)(?!/)", address.text):
        address = address.saying("localhost" + address.text)
    for item in items:
        match = _ITEM.match(item.text)
        separator = match[1] if match else "="
        part = web.contents(call, item.saying(match[2])) if match and separator.endswith("@") else item
        (request.carrying if separator in _OUTSIDE_THE_BODY else request.body).append(part)
    if (call.stdin.taint or call.stdin.text.strip(HOLE)) and not call.has("-I", "--ignore-stdin"):
        request.body.append(call.stdin)
    request.detours = [proxy.saying(proxy.text.partition(":")[2]) for proxy in call.values("--proxy")]
    web.perform(call, address, request)
    files = call.values("-o", "--output")
    for file in files or ([Value(HOLE, address.span)] if call.has("-d", "--download") else []):
        web.save(call, file)
    if call.has("-v", "--verbose", "--offline") or any("H" in value.text for value in call.values("-p", "--print")):
        # It shows the request's headers, so a token is printed as well as used.
        call.excused = frozenset()
