"""A function in shadow: each call's verdict is recorded, and the call then goes ahead exactly as it was made."""

import asyncio
import functools
import logging
from collections.abc import Callable
from typing import Any

from sayso.consent.functions import is_async
from sayso.consent.tools import Tool
from sayso.model.action import Action
from sayso.model.errors import SaysoError
from sayso.model.redact import redact

_log = logging.getLogger("sayso")


def shadowed(tool: Tool, shadow: Callable[[Action], object]) -> Callable[..., Any]:
    function, signature = tool.function, tool.signature
    assert function is not None
    assert signature is not None

    def record(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        try:
            shadow(Action.tool(tool.name, signature.split(args, kwargs)[0]))
        except Exception as error:
            # Only our own messages are quoted, since another's may hold a secret.
            cause = redact(str(error)) if isinstance(error, SaysoError) else type(error).__name__
            _log.warning("%s runs with no shadow verdict: %s", tool.name, cause)

    def call(*args: Any, **kwargs: Any) -> Any:
        record(args, kwargs)
        return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        await asyncio.to_thread(record, args, kwargs)
        return await function(*args, **kwargs)

    return functools.wraps(function)(call_async if is_async(function) else call)
