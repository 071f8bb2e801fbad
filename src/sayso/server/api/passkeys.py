"""Routes."""

from typing import Any

from litestar.handlers import HTTPRouteHandler

from sayso.consent.docket import Prove
from sayso.server.visit import Visit

ROUTES: list[HTTPRouteHandler] = []


def prover(visit: Visit, answer: dict[str, Any]) -> Prove:
    """Checks the browser's answer to a challenge, inside the transaction that approves."""
    raise NotImplementedError
