"""The console's pages and their files. A page is only a frame: its script fills it from the HTTP API."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar import Request, Response, get
from litestar.params import FromPath

from sayso.identity.principals import Principal
from sayso.model.errors import NotFound

Visitor = Request[Principal, Any, Any]

_HERE = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_NAVIGATION = {
    "/": "Queue",
    "/work": "Work",
    "/activity": "Activity",
    "/playground": "Playground",
    "/shadow": "Shadow",
    "/judge": "Judge",
    "/settings": "Settings",
}
_templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@get("/sign-in", sync_to_thread=True)
def sign_in_page() -> Response[str]:
    """Takes a one-time link or a key."""
    return _render("sign-in.html", me=None, csrf="")


@get("/", sync_to_thread=True)
def queue_page(request: Visitor) -> Response[str]:
    """What waits for a person."""
    return _page(request, "queue.html")


@get("/requests/{id:str}", sync_to_thread=True)
def request_page(request: Visitor, id: FromPath[str]) -> Response[str]:
    """One request, in any state. Opening it changes nothing."""
    return _page(request, "request.html", request_id=id)


@get("/activity", sync_to_thread=True)
def activity_page(request: Visitor) -> Response[str]:
    """Every decision."""
    return _page(request, "activity.html")


@get("/playground", sync_to_thread=True)
def playground_page(request: Visitor) -> Response[str]:
    """A policy to try out."""
    return _page(request, "playground.html")


@get("/shadow", sync_to_thread=True)
def shadow_page(request: Visitor) -> Response[str]:
    """What Sayso would have done, beside what people did."""
    return _page(request, "shadow.html")


@get("/judge", sync_to_thread=True)
def judge_page(request: Visitor) -> Response[str]:
    """How the judge is doing, and which thresholds suit it."""
    return _page(request, "judge.html")


@get("/work", sync_to_thread=True)
def work_page(request: Visitor) -> Response[str]:
    """Work items, and who has custody of them."""
    return _page(request, "work.html")


@get("/work/{id:str}", sync_to_thread=True)
def item_page(request: Visitor, id: FromPath[str]) -> Response[str]:
    """One item's timeline and lineages."""
    return _page(request, "item.html", item_id=id)


@get("/settings", sync_to_thread=True)
def settings_page(request: Visitor) -> Response[str]:
    """Passkeys, grants, the policy and keys."""
    return _page(request, "settings.html")


@get("/static/{file:str}", sync_to_thread=True)
def static_file(request: Request[Any, Any, Any], file: FromPath[str]) -> Response[bytes]:
    """A script, style sheet or image. Browsers ask again each time, so an upgrade never mixes old and new."""
    if file not in _static_files():
        raise NotFound("the console has no such file")
    content, tag, media_type = _static_files()[file]
    headers = {"ETag": tag, "Cache-Control": "no-cache"}
    if request.headers.get("If-None-Match", "").removeprefix("W/") == tag:
        return Response(b"", status_code=304, headers=headers, media_type=media_type)
    return Response(content, headers=headers, media_type=media_type)


@cache
def _static_files() -> dict[str, tuple[bytes, str, str]]:
    """By name, so that no caller's text ever becomes a path."""
    contents = {path: path.read_bytes() for path in (_HERE / "static").iterdir() if path.suffix in _MEDIA_TYPES}
    return {
        path.name: (content, f'"{hashlib.sha256(content).hexdigest()[:16]}"', _MEDIA_TYPES[path.suffix])
        for path, content in contents.items()
    }


def _page(request: Visitor, template: str, **values: str) -> Response[str]:
    csrf = request.scope["state"].get("csrf") or ""
    return _render(template, me=request.user, csrf=csrf, navigation=_NAVIGATION, path=request.url.path, **values)


def _render(template: str, **values: Any) -> Response[str]:
    html = _templates.get_template(template).render(values)
    return Response(html, media_type="text/html", headers={"Cache-Control": "no-store"})


ROUTES = [
    sign_in_page,
    queue_page,
    request_page,
    activity_page,
    playground_page,
    shadow_page,
    judge_page,
    work_page,
    item_page,
    settings_page,
    static_file,
]
