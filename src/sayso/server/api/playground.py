"""Trying a policy on calls that never run, and on those already decided."""

import time
from typing import Any

from litestar import Request, Response, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from sayso.gate.wire import Failure, Fault
from sayso.server.bodies import JsonResponse
from sayso.server.playground.generating import Generated, NothingGenerated, Practice, generate, provider_of
from sayso.server.playground.history import History, HistoryDraft, rescore
from sayso.server.playground.scoring import Draft, Scores, score, starting_draft
from sayso.server.visit import Visit


class Opening(Draft, frozen=True, kw_only=True):
    """`provider` says whether the live policy has a chat model, which can generate more calls."""

    provider: bool


@get("/v1/playground", sync_to_thread=True)
def get_playground(visit: NamedDependency[Visit]) -> Opening:
    """The policy and the ten calls that the playground opens with, and whether more can be generated."""
    draft = starting_draft()
    return Opening(policy=draft.policy, calls=draft.calls, provider=provider_of(visit.core) is not None)


@post("/v1/playground/score", status_code=200, sync_to_thread=True)
def score_draft(visit: NamedDependency[Visit], data: JSONBody[Draft]) -> Scores:
    """Decide each call under a draft policy, looking at no disk. Nothing is stored, and nothing live changes."""
    return score(visit.core.hearsay, data, time.time())


@post("/v1/playground/history", status_code=200, sync_to_thread=True)
def score_history(visit: NamedDependency[Visit], data: JSONBody[HistoryDraft]) -> History:
    """The latest decisions that a draft policy would flip, loosened ones first. Nothing is stored."""
    return rescore(visit.core, data.policy)


def _unavailable(_: Request[Any, Any, Any], error: NothingGenerated) -> Response[Failure]:
    return JsonResponse(Failure(Fault(error.code, str(error))), status_code=503, media_type="application/json")


@post(
    "/v1/playground/generate",
    status_code=200,
    sync_to_thread=True,
    exception_handlers={NothingGenerated: _unavailable},
)
def generate_calls(visit: NamedDependency[Visit], data: JSONBody[Practice]) -> Generated:
    """A few more calls, written by the live policy's chat model and scored by the engine. Nothing is stored.

    The model is sent nothing of the body. With no model, or if it fails, the answer is 503 `provider_unavailable`.
    """
    return generate(visit.core, data)


ROUTES = [get_playground, score_draft, score_history, generate_calls]
