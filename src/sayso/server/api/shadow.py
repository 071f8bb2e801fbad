"""Shadow mode: verdicts that nobody enforces, what people made of the same actions, and a policy on trial."""

from datetime import UTC, datetime
from typing import Annotated

from litestar import delete, post, put
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import asdict

from sayso.consent.payloads import checked
from sayso.consent.records import Contract
from sayso.gate import candidate
from sayso.gate.observing import observe_shadow
from sayso.gate.wire import Body, Observing, ShadowAnswer, Shadowing
from sayso.server.visit import Visit


class Trying(Body, frozen=True, kw_only=True):
    """A policy file's `text`."""

    text: Annotated[str, Meta(max_length=1_000_000)]


class CandidateView(Struct, frozen=True):
    digest: str
    author: str
    started: datetime


@post("/v1/shadow", status_code=200, sync_to_thread=True)
def shadow(visit: NamedDependency[Visit], data: JSONBody[Shadowing]) -> ShadowAnswer:
    """Record what the policy would say to an action. It grants nothing, asks nobody and spends no budget."""
    action, by = checked(visit.action(data), Contract(), remote=True), visit.principal.identity
    assessment = visit.core.assess_remote(action, data.sighting, by, data.declaration)
    recorded = visit.core.record_shadow(assessment, host=data.host, call=data.call, by=by)
    return ShadowAnswer(data.id, **asdict(recorded.decision), receipt=recorded.receipt)


@post("/v1/shadow/{index:int}/observed", status_code=204, sync_to_thread=True)
def observe(visit: NamedDependency[Visit], index: FromPath[int], data: JSONBody[Observing]) -> None:
    """Say that a person was asked about the action of a shadow receipt, or what they answered.

    An agent reaches only its own receipts. A repeat adds nothing, and anything else after an answer gives 409.
    """
    who = visit.principal
    observe_shadow(visit.core.ledger, index, data.event, by=who.identity, only_own=not who.is_person, at=data.time)


@put("/v1/shadow/candidate", sync_to_thread=True)
def start_candidate(visit: NamedDependency[Visit], data: JSONBody[Trying]) -> CandidateView:
    """Put a policy on trial: each receipt then also holds its verdict. A faulty one gives 400 `invalid_policy`."""
    started = candidate.start(visit.core, data.text, by=visit.desk.by)
    return CandidateView(started.digest, started.author, datetime.fromtimestamp(started.started, UTC))


@delete("/v1/shadow/candidate", sync_to_thread=True)
def stop_candidate(visit: NamedDependency[Visit]) -> None:
    """End the trial, if there is one."""
    candidate.stop(visit.core, by=visit.desk.by)


ROUTES = [shadow, observe, start_candidate, stop_candidate]
