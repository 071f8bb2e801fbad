"""Signed webhooks, as the Standard Webhooks specification describes them."""

import asyncio
import base64
import functools
import hmac
import json
import logging
import os
import ssl
import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx

from sayso.model.errors import InvalidInput
from sayso.model.version import VERSION
from sayso.notify.message import Message
from sayso.notify.undelivered import Undelivered

SECONDS = 15.0
_LONGEST_WAIT = 3600.0
_PREFIX = "whsec_"

# Below this level it logs every URL in full.
logging.getLogger("httpx").setLevel(logging.WARNING)
_trust = functools.cache(httpx.create_ssl_context)


def new_secret() -> str:
    return _PREFIX + base64.b64encode(os.urandom(32)).decode()


def check(url: str) -> None:
    try:
        parts = httpx.URL(url)
        sound = bool(parts.host and urlsplit(url).hostname) and (parts.port is None or 0 < parts.port < 65536)
    except (httpx.InvalidURL, ValueError):
        sound = False
    if not sound:
        raise InvalidInput("a webhook's URL needs a valid host and port, as in https://hooks.example/sayso")


async def send(url: str, secret: str, message: Message) -> None:
    """Raises `Undelivered` unless the receiver answers 2xx. Its body is never read."""
    payload = {"type": message.type, "timestamp": message.time.isoformat(), "data": message.data}
    body = json.dumps(payload | {"text": f"{message.title}\n{message.text}"}).encode()
    try:
        async with (
            asyncio.timeout(SECONDS),
            httpx.AsyncClient(verify=await asyncio.to_thread(_trust), timeout=None, follow_redirects=False) as client,
            client.stream("POST", url, content=body, headers=_headers(secret, message.id, body)) as response,
        ):
            status, wait = response.status_code, seconds_to_wait(response.headers.get("retry-after", ""))
    except TimeoutError:
        raise Undelivered(f"the receiver did not answer within {SECONDS:g} seconds") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        raise Undelivered(_why_not(error)) from None
    if 300 <= status < 400:
        raise Undelivered(f"the receiver answered {status}, and redirects are not followed; add its final URL")
    if not 200 <= status < 300:
        raise Undelivered(f"the receiver answered {status}", wait=wait, gone=status == 410)


def seconds_to_wait(retry_after: str) -> float:
    """Retry-After holds seconds or a date. Anything else asks for no wait."""
    try:
        if retry_after.isdecimal():
            seconds = float(retry_after)
        else:
            date = parsedate_to_datetime(retry_after)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_WAIT)


def _headers(secret: str, id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    signature = hmac.digest(base64.b64decode(secret.removeprefix(_PREFIX)), f"{id}.{now}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": f"sayso/{VERSION}",
        "webhook-id": id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _why_not(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "the receiver's certificate is not trusted; name its authority in SSL_CERT_FILE"
        cause = cause.__cause__ or cause.__context__
    return f"the receiver could not be reached ({type(error).__name__})"
