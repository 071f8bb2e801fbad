"""Trying a policy on calls that never run, and on those already decided."""

import time

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from sayso.server.playground.history import History, HistoryDraft, rescore
from sayso.server.playground.scoring import Draft, Scores, score, starting_draft
from sayso.server.visit import Visit


@get("/v1/playground", sync_to_thread=True)
def get_playground() -> Draft:
    """The policy and the ten calls that the playground opens with, as a body for scoring."""
    return starting_draft()


@post("/v1/playground/score", status_code=200, sync_to_thread=True)
def score_draft(visit: NamedDependency[Visit], data: JSONBody[Draft]) -> Scores:
    """Decide each call under a draft policy, looking at no disk. Nothing is stored, and nothing live changes."""
    return score(visit.core.hearsay, data, time.time())


@post("/v1/playground/history", status_code=200, sync_to_thread=True)
def score_history(visit: NamedDependency[Visit], data: JSONBody[HistoryDraft]) -> History:
    """The latest decisions that a draft policy would flip, loosened ones first. Nothing is stored."""
    return rescore(visit.core, data.policy)


ROUTES = [get_playground, score_draft, score_history]
