"""Consent, joined to the rest of the gate. Sayso's own ways in use this, and `Gate` wraps it."""

import time
from typing import Any

from sayso.consent import grants
from sayso.consent.docket import Docket, Prove
from sayso.consent.execution import Runs
from sayso.consent.grants import Always, Grant
from sayso.consent.records import Finding, Record, Terms
from sayso.consent.signatures import freeze
from sayso.gate.assessor import Assessment
from sayso.gate.core import GateCore
from sayso.identity.principals import OWNER
from sayso.model.action import Action
from sayso.model.decision import Decision
from sayso.model.errors import InvalidInput
from sayso.model.opinion import JUDGE, Opinion
from sayso.store.seam import Transaction


class _Examination:
    def __init__(self, core: GateCore, assessment: Assessment, terms: Terms) -> None:
        self._core, self._assessment, self._terms = core, assessment, terms
        self.action = assessment.action
        self.opinion = _judges(assessment)
        self.expired = assessment.policy.expired(time.time())
        self.finding = Finding(assessment.disk.digest_of_reads(), tuple(sorted(assessment.disk.at_risk)))

    def decide(self, tx: Transaction) -> Decision:
        return self._core.decide_in(tx, self._assessment)[0]

    def record(self, tx: Transaction, call: str) -> tuple[Decision, int]:
        by = self._terms.requester if self._terms.is_remote else None
        recorded = self._core.record_in(tx, self._assessment, host=self._terms.host, call=call, by=by)
        return recorded.decision, recorded.receipt


class Desk:
    """Opens the store. `by` is who answers at this desk, as the way in has established.

    `judged` is an action that is about to be submitted here, and that has been before the judge already.
    """

    def __init__(self, core: GateCore, by: str = OWNER, judged: Assessment | None = None) -> None:
        self._judged = judged
        self.core = core
        self.by = by
        self.docket = Docket(core.ledger, self._examine)
        self.runs = Runs(self.docket, self._settle)

    def get(self, request_id: str) -> Record:
        return self.runs.check_alive(self.docket.current(request_id))

    def waiting(self) -> list[Record]:
        """What needs a person, oldest first: requests to answer, and runs whose outcome is unknown."""
        self.runs.sweep()
        return self.docket.in_states("pending", "unknown")

    def proposed_grants(self, record: Record, always: Always) -> list[Grant]:
        if always not in ("session", "forever"):
            raise InvalidInput(f'always is "session" or "forever", not {always!r}')
        return grants.proposed(record.request, record.terms.contract.declaration, for_session=always == "session")

    def approve(self, request_id: str, digest: str, always: Always | None = None, prove: Prove | None = None) -> Record:
        """With `always`, the entries of `proposed_grants` are kept too, or else nothing is approved."""

        def grant(tx: Transaction, record: Record) -> None:
            if always is not None:
                grants.give(tx, self.core.ledger, self.proposed_grants(record, always), by=self.by)

        self.get(request_id)  # Withdraws it, if nobody waits for the answer any more.
        return self.docket.approve(request_id, digest, by=self.by, prove=prove, also=grant)

    def resolve(self, request_id: str, *, ran: bool, result: Any = None) -> Record:
        return self.runs.resolve(request_id, ran=ran, result=freeze(result), by=self.by)

    def grants(self) -> list[Grant]:
        with self.core.store.read() as tx:
            return grants.listed(tx, self.docket.tenant)

    def revoke(self, name: str) -> None:
        with self.core.store.write() as tx:
            grants.revoke(tx, self.core.ledger, name, by=self.by)

    def _examine(self, action: Action, terms: Terms, reviewing: bool, earlier: Record | None) -> _Examination:
        core, declaration = self.core, terms.contract.declaration
        if terms.sighting is not None:
            assessment = core.assess_remote(action, terms.sighting, terms.requester, declaration, ask_judge=False)
        else:
            # Whoever runs it decides again under their own policy, so this is only for what the reviewer is shown.
            borrowed = terms.policy if reviewing and core.explicit_policy is None else None
            assessment = core.assess(action, terms.environment, declaration, borrowed, ask_judge=False)
        return _Examination(core, self._with_opinion(assessment, earlier), terms)

    def _with_opinion(self, assessment: Assessment, earlier: Record | None) -> Assessment:
        """A judge is asked once about a request. Its answer holds only while the action and its effects do."""
        if assessment.policy.judge is None:
            return assessment
        if earlier is not None:
            action, effects, opinion = earlier.request.action, earlier.request.decision.effects, earlier.opinion
        elif self._judged is not None:
            action, effects, opinion = self._judged.action, self._judged.effects, _judges(self._judged)
        else:
            return self.core.with_judge(assessment)
        if opinion is None or (action, effects) != (assessment.action, assessment.effects):
            return assessment
        from sayso.gate.judging import opinion_again

        return assessment.with_opinion(opinion if earlier is None else opinion_again(assessment, opinion))

    def _settle(self, tx: Transaction, record: Record) -> None:
        call = record.terms.call or record.request.id
        self.core.settle_in(
            tx, record.request.action.session, call, succeeded=record.error is None, remote=record.terms.is_remote
        )


def _judges(assessment: Assessment) -> Opinion | None:
    return next((opinion for opinion in assessment.opinions if opinion.source == JUDGE), None)
