"""For agents that expect a model to guard their commands. What fails here is caught by server/guardian/net.py."""

import asyncio
import threading
from typing import Any, cast

from litestar import Request, Response, get, post
from litestar.di import NamedDependency

from sayso.server.guardian import deciding, reading
from sayso.server.guardian.wire import PATH, REQUEST_SCHEMA, ChatCompletion, ChatModel, ChatModels, spoken
from sayso.server.visit import Visit


@post(PATH, status_code=200, opt={"body_schema": REQUEST_SCHEMA, "may_stream": True})
async def guard_command(request: Request[Any, Any, Any], visit: NamedDependency[Visit]) -> Response[ChatCompletion]:
    """Decide the command in a chat request, record it, and answer APPROVE, DENY or ESCALATE.

    `X-Sayso-Receipt` gives the receipt. A request that cannot be read or decided gets ESCALATE, also with status 200,
    and `X-Sayso-Reason` says why.
    """
    body, abandoned = await request.body(), threading.Event()
    # OpenAI's clients count their own retries.
    count = request.headers.get("x-stainless-retry-count", "")
    retries = int(count) if count.isdecimal() and len(count) < 4 else 0

    def decide() -> Response[ChatCompletion]:
        asked = reading.read(body)
        word, receipt = deciding.answer(visit, asked, retries, abandoned)
        media, content = spoken(word, stream=asked.stream)
        return Response(cast(Any, content), media_type=media, headers={"X-Sayso-Receipt": str(receipt)})

    async def watch() -> None:
        # All that can follow the body is word that the client has gone.
        await request.receive()
        abandoned.set()

    watching = asyncio.create_task(watch())
    try:
        return await asyncio.to_thread(decide)
    finally:
        watching.cancel()
        abandoned.set()


@get("/v1/models")
async def list_models() -> ChatModels:
    """The one model, for clients that look before they ask. A request may name any."""
    return ChatModels([ChatModel()])


ROUTES = [guard_command, list_models]
