"""What the loop needs of a model, and a client for any OpenAI-compatible API."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from .menu import SCHEMA, TOOL

KEY_VARIABLE = "CAFE_API_KEY"
TOOLS = [{"type": "function", "function": {"name": TOOL, "description": "Propose an order.", "parameters": SCHEMA}}]

Message = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # meant to be JSON


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()

    def as_message(self) -> Message:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.calls
        ]
        return {"role": "assistant", "content": self.text} | ({"tool_calls": calls} if calls else {})


Model = Callable[[list[Message]], Reply]


class ModelError(Exception):
    """The API gave no usable reply."""


@dataclass(frozen=True)
class LiveModel:
    url: str
    name: str
    timeout: float
    key: str = field(repr=False)

    def __call__(self, messages: list[Message]) -> Reply:
        body = self._post({"model": self.name, "messages": messages, "tools": TOOLS})
        try:
            return _reply(json.loads(body))
        except (ValueError, RecursionError) as error:
            raise ModelError(f"{self.url} sent a malformed reply ({error}): {self._excerpt(body)}") from error

    def _post(self, payload: dict[str, Any]) -> bytes:
        try:
            request = Request(f"{self.url.rstrip('/')}/chat/completions", json.dumps(payload).encode())
            request.add_header("Content-Type", "application/json")
            if self.key:
                request.add_unredirected_header("Authorization", f"Bearer {self.key}")
            try:
                with urlopen(request, timeout=self.timeout) as response:
                    return bytes(response.read())
            except HTTPError as error:
                cure = {401: f"; check ${KEY_VARIABLE}", 404: "; check --url and --model"}.get(error.code, "")
                raise ModelError(f"{self.url} gave HTTP {error.code}{cure}: {self._excerpt(error.read())}") from error
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise ModelError(f"{self.url} did not answer in {self.timeout:g} s; raise --timeout") from error
            raise ModelError(f"no reply from {self.url} ({cause}); check --url, and that the server is up") from error

    def _excerpt(self, body: bytes) -> str:
        text = body.decode(errors="replace")
        return (text.replace(self.key, "[key]") if self.key else text)[:300]


def _reply(completion: object) -> Reply:
    match completion:
        case {"choices": [{"message": dict(message)}, *_]}:
            text, calls = message.get("content") or "", message.get("tool_calls") or []
            if isinstance(text, str) and isinstance(calls, list) and (text or calls):
                return Reply(text, tuple(map(_tool_call, calls)))
    raise ValueError("it is not a chat completion with text or tool calls")


def _tool_call(call: object) -> ToolCall:
    match call:
        case {"id": str(call_id), "function": {"name": str(name), "arguments": arguments}}:
            # Some servers send the arguments already decoded.
            return ToolCall(call_id, name, arguments if isinstance(arguments, str) else json.dumps(arguments))
    raise ValueError("a tool call lacks its id, name or arguments")
