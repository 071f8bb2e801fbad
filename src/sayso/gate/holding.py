"""Keeps a host's call waiting in our queue while a person decides. It knows no host: adapters translate.

Every call passes through here and few are held, so consent is imported only for those.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from sayso.gate.core import GateCore
from sayso.model.action import Action
from sayso.model.decision import Decision
from sayso.model.errors import KeyConflict, RequestError, SaysoError, Stale
from sayso.model.request import Request
from sayso.store.database import LOCAL_TENANT, Transaction
from sayso.store.request_keys import id_for_key

if TYPE_CHECKING:
    from sayso.consent.records import Record
    from sayso.gate.desk import Desk

_NO_WAY_ROUND = "Do not reach the same result another way. Carry on with the work that does not need it."


class Caller(Protocol):
    """Whoever waits for the answer."""

    def keep_waiting(self, seconds: float) -> None:
        """The call is held, and its answer may take this much longer."""

    def has_gone(self) -> bool: ...


class HostCall(Struct, frozen=True):
    """`id` is the host's name for the call. Without one, neither a repeat nor a report can be matched to it."""

    action: Action
    host: str
    id: str | None
    environment: Mapping[str, str]


class Released(Struct, frozen=True):
    """A person approved it, and the host may run it once. After an edit it must run `edited`, and pass `notice` on."""

    request: str
    edited: dict[str, Any] | None
    notice: str | None


class Refused(Struct, frozen=True):
    """It was held, and may not run. `reason` is for the agent."""

    reason: str


def decide_or_hold(core: GateCore, call: HostCall, seconds: float, caller: Caller) -> Decision | Released | Refused:
    """The policy's allow or deny, or else what came of asking a person and waiting up to `seconds`."""
    assessment = core.assess(call.action, call.environment)
    with core.store.write() as tx:
        # A call that was once held is answered by its request, whatever the policy would say by now.
        if _request_for(tx, call) is None and core.decide_in(tx, assessment)[0].verdict != "ask":
            return core.record_in(tx, assessment, host=call.host, call=call.id).decision
    return _hold(core, call, seconds, caller)


def report_run(core: GateCore, call: HostCall, *, succeeded: bool) -> None:
    """The host has run a call. If that was held, this is its request's outcome."""
    with core.store.read() as tx:
        request_id = _request_for(tx, call)
    if request_id is None:
        core.record_run(call.action, host=call.host, call=call.id, succeeded=succeeded)
        return
    from sayso.gate.desk import Desk

    runs = Desk(core).runs
    with core.store.write() as tx:
        core.record_run_in(tx, call.action, host=call.host, call=call.id, succeeded=succeeded)
        runs.finish_in(tx, request_id, error=None if succeeded else f"{call.host} reported that it failed")


def _hold(core: GateCore, call: HostCall, seconds: float, caller: Caller) -> Decision | Released | Refused:
    from sayso.consent.records import Terms
    from sayso.gate.desk import Desk

    desk, holder = Desk(core), f"hook:{call.host}"
    terms = Terms(holder, call.host, call=call.id, environment=dict(call.environment), policy=core.explicit_policy)
    with desk.runs.attending(terms, seconds) as terms:
        try:
            request_id = desk.docket.submit(call.action, terms, key=_key(call)).request.id
        except KeyConflict as conflict:
            return Refused(f"Sayso already has this call as request {conflict.request.id}, with other arguments.")
        try:
            caller.keep_waiting(seconds)
            return _await_answer(desk, request_id, holder, caller)
        except (SaysoError, OSError):
            desk.runs.withdraw(request_id, "the gate could not go on holding the call")
            raise


def _await_answer(desk: "Desk", request_id: str, holder: str, caller: Caller) -> Decision | Released | Refused:
    # An earlier hook may have made the request, and died.
    desk.get(request_id)
    while True:
        record = desk.docket.wait(request_id, None, caller.has_gone)
        if caller.has_gone():
            return _refusal(desk.runs.withdraw(request_id, "the host stopped waiting for the answer"))
        if record.request.state not in ("pending", "approved"):
            return _refusal(record)
        try:
            record, notice = desk.runs.release(request_id, holder)
        except RequestError as error:
            # It was asked again, edited or closed meanwhile, unless the permit itself is at fault.
            if error.request.state == "approved" and not isinstance(error, Stale):
                raise
            continue
        if record.approver is None:
            return record.request.decision
        return Released(request_id, record.request.action.args if record.request.original else None, notice)


def _refusal(record: "Record") -> Decision | Refused:
    from sayso.consent.comparing import edit_notice

    refusal, notice = _why_not(record.request), edit_notice(record.request)
    return Refused(f"{refusal.reason}\n{notice}") if notice and isinstance(refusal, Refused) else refusal


def _why_not(request: Request) -> Decision | Refused:
    call = f"this call (Sayso request {request.id})"
    match request.state:
        case "denied" if request.original is None:
            return request.decision
        case "denied":
            return Refused(f"A person edited {call}, and the policy denies the edit: {request.reason}\n{_NO_WAY_ROUND}")
        case "rejected" if request.reason:
            return Refused(f"A person rejected {call}: {request.reason}\nFollow that, and do not work around it.")
        case "rejected":
            return Refused(f"A person rejected {call}, and gave no reason.\n{_NO_WAY_ROUND}")
        case "expired":
            return Refused(f"A person has to approve {call}, and {request.reason}. It did not run.\n{_NO_WAY_ROUND}")
        case "cancelled":
            return Refused(f"Nothing ran, because {call} was withdrawn: {request.reason or 'no reason was given'}.")
        case _:
            return Refused(f"An approval is good for one run, and {call} has already been released for it.")


def _key(call: HostCall) -> str | None:
    return None if call.id is None else json.dumps(["hook", call.host, call.action.session, call.id])


def _request_for(tx: Transaction, call: HostCall) -> str | None:
    key = _key(call)
    return None if key is None else id_for_key(tx, LOCAL_TENANT, key)
