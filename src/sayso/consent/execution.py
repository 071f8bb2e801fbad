"""From an approved request to its one run, and from there to a stored outcome."""

import time
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from sayso.consent import permits, records
from sayso.consent.comparing import changes, differing_fields, edit_notice, what_got_worse
from sayso.consent.docket import Complete, Docket, Examination, check_reviewer, refusal
from sayso.consent.payloads import checked
from sayso.consent.presence import Claim, Presence
from sayso.consent.records import Record
from sayso.model.action import Action
from sayso.model.errors import Drift, InvalidInput, InvalidPayload, NotApproved, OutcomeUnknown, Stale, StoreError
from sayso.store.seam import Transaction

OnDrift = Literal["abort", "degrade"]
# Told of a finished run, inside the transaction that stores its outcome.
Settle = Callable[[Transaction, Record], None]

_Call = TypeVar("_Call")

_ENDED = ("succeeded", "failed")
_MAY_GO_ON = ("approved", "running", "unknown", *_ENDED)
# An outcome that cannot be stored is lost, so that is worth more patience than other writes get.
_STORE_ATTEMPTS = 3


class Runs:
    def __init__(self, docket: Docket, presence: Presence, settle: Settle) -> None:
        self._docket = docket
        self._presence = presence
        self._settle = settle

    def admit(
        self, request_id: str, holder: str, requested: Action | None, on_drift: OnDrift
    ) -> tuple[Record, str | None]:
        """Check that the caller may go on. Returns the request, and what the agent has to be told."""
        if on_drift not in ("abort", "degrade"):
            raise InvalidInput(f'on_drift is "abort" or "degrade", not {on_drift!r}')
        record = self._docket.current(request_id)
        request, contract = record.request, record.terms.contract
        if holder != record.terms.requester:
            raise NotApproved(f"request {request.id} can be run only by whoever made it ({record.terms.host})", request)
        if request.state not in _MAY_GO_ON:
            raise refusal(request)
        notice = edit_notice(request, contract.derived)
        if requested is None:
            return record, notice
        # A payload that is not even valid differs like any other.
        requested = checked(requested, replace(contract, schema=None))
        fields = differing_fields(request.action, requested, contract.derived)
        if not fields:
            return record, notice
        with self._docket.store.write() as tx:
            self._docket.note(tx, record, "refused", by=holder, note=f"{on_drift}: other {', '.join(fields)} asked for")
        differences = changes(request.action, requested, fields)
        if on_drift == "abort":
            edited = "A person edited this call. " if request.original else ""
            raise Drift(f"{edited}In what was approved, {differences}. Nothing was run.", request, fields)
        as_first_asked = request.original and not differing_fields(request.original, requested, contract.derived)
        return (
            record,
            notice if as_first_asked else f"{notice or ''} Only what was approved ran: {differences}.".strip(),
        )

    def claim(self, record: Record) -> Claim | None:
        """The right to go on to `start`, or None while somebody else is running the request."""
        return self._presence.claim(record.request.id)

    def start(
        self, admitted: Record, holder: str, prepare: Callable[[Record], _Call], complete: Complete | None = None
    ) -> tuple[Record, _Call | None]:
        """Under a claim. Gives the call that the caller is to make now, or None if the request has run already.

        `prepare` makes that call from the stored payload. If it raises, the permit is not used.
        """
        record = self._note_crash(admitted.request.id)
        if record.request.state in _ENDED:
            return record, None
        if record.request.state == "unknown":
            if not record.terms.contract.idempotent:
                raise _unknown(record)
            with self._docket.store.write() as tx:
                record = self._docket.load(tx, record.request.id)
                if record.request.state == "unknown":
                    record = self._docket.permit(tx, record, "retried", record.approver)
        if record.request.state == "approved" and record.request.action != admitted.request.action:
            raise Stale(f"request {record.request.id} was edited just now; nothing was run", record.request)
        record, examination = self._examine(record, complete)
        call = prepare(replace(record, request=replace(record.request, action=examination.action)))
        return self._use_permit(record, examination, holder, "running"), call

    def release(self, request_id: str, holder: str) -> tuple[Record, str | None]:
        """Use the permit on behalf of a host, which runs the action itself and reports back through `finish`."""
        record, notice = self.admit(request_id, holder, None, "abort")
        return self._use_permit(*self._examine(record, None), holder, "released"), notice

    def finish(self, request_id: str, *, result: Any = None, error: str | None = None) -> Record:
        """Store how the run ended. `result` is JSON."""
        attempts = _STORE_ATTEMPTS
        while True:
            try:
                with self._docket.store.write() as tx:
                    return self.finish_in(tx, request_id, result=result, error=error)
            except StoreError as failure:
                attempts -= 1
                if not attempts:
                    message = f"request {request_id} ran, but its outcome could not be stored: {failure}"
                    raise StoreError(message) from failure

    def finish_in(self, tx: Transaction, request_id: str, *, result: Any = None, error: str | None = None) -> Record:
        record = self._docket.load(tx, request_id)
        if record.request.state not in ("running", "released", "unknown"):
            return record
        record = replace(record, result=result, error=error)
        # What a tool says when it fails may quote anything, so it stays out of the ledger.
        record = self._docket.move(tx, record, "succeeded" if error is None else "failed", "finished")
        records.set_handle(tx, self._docket.tenant, request_id, None)
        self._settle(tx, record)
        return record

    def give_up(self, request_id: str, why: str) -> OutcomeUnknown:
        """The run was cut short, and may or may not have had its effect."""
        with self._docket.store.write() as tx:
            record = self._docket.load(tx, request_id)
            if record.request.state == "running":
                record = self._docket.move(tx, record, "unknown", "interrupted", reason=why)
        return _unknown(record)

    def sweep(self) -> None:
        """Find the runs whose process has died, so that a person hears of them without anyone retrying."""
        for record in self._docket.in_states("running"):
            self.check_alive(record)

    def check_alive(self, record: Record) -> Record:
        claim = self.claim(record) if record.request.state == "running" else None
        if claim is None:
            return record
        try:
            return self._note_crash(record.request.id)
        finally:
            claim.release()

    def resolve(self, request_id: str, *, ran: bool, result: Any, by: str) -> Record:
        """A person has found out. If it did not run, it may now run once."""
        self.check_alive(self._docket.current(request_id))
        with self._docket.store.write() as tx:
            record = self._docket.load(tx, request_id)
            request = record.request
            check_reviewer(record, by)
            if request.state != "unknown":
                raise Stale(
                    f"request {request.id} has no unknown outcome to resolve: its state is {request.state}", request
                )
            if not ran:
                return self._docket.permit(tx, record, "resolved", by)
            return self._docket.move(tx, replace(record, result=result), "succeeded", "resolved", by=by)

    def _note_crash(self, request_id: str) -> Record:
        """Under a claim, a request that is still `running` has lost its runner."""
        record = self._docket.current(request_id)
        if record.request.state == "running":
            self.give_up(request_id, "the process that was running it ended")
            record = self._docket.current(request_id)
        return record

    def _examine(self, seen: Record, complete: Complete | None) -> tuple[Record, Examination]:
        request = seen.request
        if request.state != "approved":
            raise refusal(request)
        action = request.action
        if complete:
            action = complete(checked(action, seen.terms.contract))
        elif any(name not in action.args for name in seen.terms.contract.derived):
            raise InvalidPayload(f"{action.name} has derived fields; register it with this gate before running it")
        return seen, self._docket.examine(action, seen.terms, False)

    def _use_permit(
        self, seen: Record, examination: Examination, holder: str, state: Literal["running", "released"]
    ) -> Record:
        docket, request = self._docket, seen.request
        with docket.store.write() as tx:
            record = docket.load(tx, request.id)
            if record.request.state == "approved" and record.request.digest != request.digest:
                raise Stale(f"request {request.id} changed just now; nothing was run", record.request)
            if record.request.state == "approved":
                record = self._reconsider(tx, record, examination)
            if record.request.state == "approved":
                if record.permit and permits.consume(tx, record.permit, docket.binding(record, holder), time.time()):
                    return docket.move(tx, record, state, "started", by=holder)
                raise NotApproved(f"the permit of request {request.id} is not valid for it; nothing was run", request)
        raise refusal(record.request)

    def _reconsider(self, tx: Transaction, record: Record, examination: Examination) -> Record:
        """The world and the policy may have moved since the approval."""
        docket, then = self._docket, record.request.decision
        now = examination.decide(tx)
        derived = differing_fields(examination.action, record.request.action)
        # The verdict is not compared: a limited allow may have been used up by this very request.
        if not derived and (now.policy, now.effects, examination.finding) == (
            then.policy,
            then.effects,
            record.finding,
        ):
            return record
        fresh = docket.decide_afresh(tx, record, examination)
        now = fresh.request.decision
        if derived and record.approver is not None:
            worse: str | None = f"its tool now works out another {', '.join(derived)}"
        elif now.verdict == "allow" and (record.approver is None or fresh.finding.scripts == record.finding.scripts):
            worse = None
        else:
            worse = what_got_worse(then, record.finding, now, fresh.finding)
        if worse is None and (now.verdict == "allow" or (now.verdict == "ask" and record.approver is not None)):
            return docket.permit(tx, fresh, "reconsidered", record.approver)
        return docket.hold(tx, fresh, "reconsidered", reason=worse or "the policy no longer allows it")


def _unknown(record: Record) -> OutcomeUnknown:
    request = record.request
    return OutcomeUnknown(
        f"{request.action.name} (request {request.id}) started, but {request.reason}, so it may or may not have had its"
        f" effect. Find out, and then say so with `sayso resolve {request.id}`.",
        request,
    )
