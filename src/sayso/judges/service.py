"""What the judges that are reached over HTTP have in common."""

import re
import time
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from sayso.judges.answer import NoAnswer
from sayso.model.redact import holds_credential
from sayso.outbound.calls import post_json
from sayso.outbound.faults import TimedOut
from sayso.outbound.services import KEY_VARIABLES, key_for, origin_of

Shape = TypeVar("Shape")


def endpoint(base: str, route: str) -> str:
    """The route's URL, if there is a key to go with it. The base may already end in the route, or the start of it."""
    origin = origin_of(base)
    if key_for(origin) is None and not origin.is_loopback:
        variable = f", or set ${KEY_VARIABLES[origin]}" if origin in KEY_VARIABLES else ""
        raise NoAnswer("no_credentials", f"there is no key for {origin}; add one to services.toml{variable}")
    parts = urlsplit(base)
    path = parts.path.rstrip("/").removesuffix(route).removesuffix(route.rpartition("/")[0])
    return parts._replace(path=path + route).geturl()


def post(url: str, body: dict[str, Any], end: float) -> Any:
    if (seconds := end - time.monotonic()) <= 0:
        raise TimedOut("no time was left to ask the judge")
    return post_json(url, body, seconds=seconds)


def shaped(reply: Any, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(reply, shape)
    except (msgspec.ValidationError, UnicodeError):
        raise NoAnswer("malformed_reply", "the judge's reply does not have the shape of its API") from None


def answered_by(named: object, asked: str) -> dict[str, str | float]:
    """An alias such as `jev-latest` moves, so the receipt also keeps the name in the reply."""
    if not isinstance(named, str) or named == asked or not re.fullmatch(r"[\w.:/@-]{1,100}", named, re.ASCII):
        return {}
    return {} if holds_credential(named) else {"answered_by": named}
