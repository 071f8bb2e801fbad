"""What the door reads in a request's headers, and the session cookie."""

from urllib.parse import urlsplit

from litestar.datastructures import Cookie
from litestar.types import Scope

from sayso.server.settings import Settings

SAFE_METHODS = ("GET", "HEAD")


def header(scope: Scope, name: bytes) -> str | None:
    """Repeats are joined, so that two answers to one question match nothing."""
    values = [value for key, value in scope["headers"] if key == name]
    return b"; ".join(values).decode("latin-1") if values else None


def bearer_key(scope: Scope) -> str | None:
    """Another scheme is no concern of ours: a proxy in front may have a password of its own."""
    scheme, _, key = (header(scope, b"authorization") or "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else None


def session_secret(scope: Scope, settings: Settings) -> str | None:
    """A second cookie of our name was planted by a neighbouring site, and there is no telling which is which."""
    start = f"{_cookie_name(settings)}="
    cookies = map(str.strip, (header(scope, b"cookie") or "").split(";"))
    values = [cookie.removeprefix(start) for cookie in cookies if cookie.startswith(start)]
    return values[0] if len(values) == 1 else None


def session_cookie(settings: Settings, secret: str, seconds: int) -> Cookie:
    """Lax, since with Strict a link from a chat message would arrive signed out."""
    name = _cookie_name(settings)
    return Cookie(name, value=secret, max_age=seconds, httponly=True, secure=is_https(settings), samesite="lax")


def is_https(settings: Settings) -> bool:
    return settings.origin.startswith("https:")


def _cookie_name(settings: Settings) -> str:
    # Browsers share cookies between the ports of a host.
    port = urlsplit(settings.origin).port
    return f"{'__Host-' if is_https(settings) else ''}sayso{f'-{port}' if port else ''}"
