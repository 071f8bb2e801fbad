"""What is being recorded, as it happens."""

import time
from collections.abc import AsyncIterator

from litestar import get
from litestar.di import NamedDependency
from litestar.response import Stream

from sayso.server.bodies import as_json
from sayso.server.visit import Visit

_KEEP_ALIVE_SECONDS = 15
# A credential is checked when a stream opens, so one that has been revoked must not keep it for long.
_LONGEST_SECONDS = 60


@get("/v1/events", media_type="text/event-stream")
async def events(visit: NamedDependency[Visit]) -> Stream:
    """Server-sent events: `ready`, then an `entry` with `index`, `type` and `request` for each new entry.

    The stream ends within a minute. Connect again, and on `ready` read whatever you show afresh.
    """

    async def stream() -> AsyncIterator[str]:
        deadline = time.monotonic() + _LONGEST_SECONDS
        async with visit.node.feed.listen(visit.core.tenant) as listener:
            yield "retry: 500\nevent: ready\ndata: {}\n\n"
            while not listener.ended and (left := deadline - time.monotonic()) > 0:
                heard = await listener.hear(min(left, _KEEP_ALIVE_SECONDS))
                news = [{"index": index, "type": header.type, "request": header.request} for index, header in heard]
                yield "".join(f"event: entry\ndata: {as_json(entry)}\n\n" for entry in news) or ":\n\n"

    return Stream(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


ROUTES = [events]
