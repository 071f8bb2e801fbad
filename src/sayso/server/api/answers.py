"""Answering: what a person does with a request."""

from litestar import post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from sayso.gate.wire import Approving, Closing, Editing, RequestView, Resolving
from sayso.model.action import command_of
from sayso.model.errors import InvalidPayload
from sayso.server.api.passkeys import prover
from sayso.server.api.requests import completing
from sayso.server.visit import Visit, view_of


@post("/v1/requests/{id:str}/approve", status_code=200, sync_to_thread=True)
def approve(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Approving]) -> RequestView:
    """Let a request run, once.

    It stays `pending` while a rule needs more people. If it has changed since it was shown, the code is `stale`.
    """
    visit.record(id)
    prove = None if data.passkey is None else prover(visit, data.passkey)
    record = visit.desk.approve(id, data.digest, data.always, prove)
    visit.node.metrics.answers.labels("approve").inc()
    return view_of(record)


@post("/v1/requests/{id:str}/edit", status_code=200, sync_to_thread=True)
def edit(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Editing]) -> RequestView:
    """Replace the payload. It is decided afresh, and is then pending again, or denied."""
    before = visit.record(id)
    action = before.request.action
    if (data.args is None) == (data.command is None):
        raise InvalidPayload("an edit has either `args`, which is the whole payload, or `command`")
    if data.command is not None and command_of(action) is None:
        raise InvalidPayload(f"request {id} has no command; give all its new `args`")
    args = action.args | {"command": data.command} if data.args is None else data.args
    complete = completing(before.terms.contract, data.derived)
    record = visit.desk.docket.edit(id, args, by=visit.desk.by, digest=data.digest, complete=complete)
    visit.node.metrics.answers.labels("edit").inc()
    return view_of(record)


@post("/v1/requests/{id:str}/reject", status_code=200, sync_to_thread=True)
def reject(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Closing]) -> RequestView:
    """Refuse a request, at any time before it starts."""
    visit.record(id)
    record = visit.desk.docket.reject(id, data.reason, by=visit.desk.by)
    visit.node.metrics.answers.labels("reject").inc()
    return view_of(record)


@post("/v1/requests/{id:str}/resolve", status_code=200, sync_to_thread=True)
def resolve(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Resolving]) -> RequestView:
    """Settle an unknown outcome."""
    visit.record(id)
    record = visit.desk.resolve(id, ran=data.ran, result=data.result)
    visit.node.metrics.answers.labels("resolve").inc()
    return view_of(record)


ROUTES = [approve, edit, reject, resolve]
