"""The part of OpenAI's chat protocol that a guardian needs."""

import secrets
import time
from typing import Any, Literal

from litestar.types import Scope
from litestar.utils import normalize_path
from msgspec import Struct

from sayso.server.bodies import as_json

Word = Literal["APPROVE", "DENY", "ESCALATE"]

PATH = "/v1/chat/completions"
MODEL = "sayso"
REQUEST_SCHEMA = {
    "description": "A chat request with one user message, which holds the command between `<command>` tags. "
    "Any other body is answered with ESCALATE.",
    "examples": [{"model": MODEL, "messages": [{"role": "user", "content": "<command>\nls\n</command>"}]}],
}


class ChatMessage(Struct, frozen=True):
    role: Literal["assistant"]
    content: Word


class ChatChoice(Struct, frozen=True):
    index: int
    message: ChatMessage
    finish_reason: Literal["stop"]


class ChatUsage(Struct, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class ChatCompletion(Struct, frozen=True):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage


class ChatModel(Struct, frozen=True):
    id: str = MODEL
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = MODEL


class ChatModels(Struct, frozen=True):
    data: list[ChatModel]
    object: Literal["list"] = "list"


def is_guardian(scope: Scope) -> bool:
    """Before routing, which forgives a doubled or trailing slash."""
    return scope.get("method") == "POST" and normalize_path(scope["path"]) == PATH


def spoken(word: Word, *, stream: bool) -> tuple[str, bytes]:
    """The media type and body of an answer. A stream is whole from the start, so it cannot break off half-way."""
    name, now = f"chatcmpl-{secrets.token_hex(12)}", int(time.time())
    message = ChatMessage("assistant", word)
    if not stream:
        whole = ChatCompletion(name, "chat.completion", now, MODEL, [ChatChoice(0, message, "stop")], ChatUsage())
        return "application/json", as_json(whole).encode()
    head = {"id": name, "object": "chat.completion.chunk", "created": now, "model": MODEL}
    choices: list[dict[str, Any]] = [{"delta": message, "finish_reason": None}, {"delta": {}, "finish_reason": "stop"}]
    events = [as_json(head | {"choices": [{"index": 0} | choice]}) for choice in choices]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in (*events, "[DONE]")).encode()
