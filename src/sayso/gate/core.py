"""The gate as Sayso's own ways in use it. `Gate` is the small public face of this."""

import os
import threading
import time
from collections.abc import Mapping

from msgspec import Struct

from sayso.effects.memory import CAUTIONARY, Memory
from sayso.effects.settling import settled
from sayso.gate.assessor import Assessment, Assessor
from sayso.ledger.entries import ran_for, receipt_for
from sayso.ledger.log import Ledger
from sayso.model.action import Action, StrPath, digest_of
from sayso.model.decision import Decision
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.store import allowances, sessions
from sayso.store.database import LOCAL_TENANT, Store, Transaction, location_of, open_store, store_exists


class Recorded(Struct, frozen=True):
    decision: Decision
    receipt: int


class GateCore:
    """Safe across threads. The store is opened when something is first recorded or recalled."""

    def __init__(self, policy: StrPath | None = None, store: StrPath | None = None) -> None:
        self._location = location_of(store)
        self.assessor = Assessor(policy, self._location)
        self._opening = threading.Lock()
        self._opened: tuple[Store, Ledger] | None = None

    def check(self, action: Action) -> Decision:
        """Decide without recording anything."""
        return self.decide(self.assessor.assess(action) if action.session is None else self.assess(action))

    def assess(self, action: Action, environment: Mapping[str, str] | None = None) -> Assessment:
        """Understand an action in the light of what its session has done."""
        if action.session is None or not (self._opened or store_exists(self._location)):
            return self.assessor.assess(action, environment=environment)
        with self.store.read() as tx:
            began = sessions.workspace_of(tx, LOCAL_TENANT, action.session)
            memory = Memory(sessions.facts(tx, LOCAL_TENANT, action.session))
        return self.assessor.assess(action, memory, began, environment)

    def decide(self, assessment: Assessment) -> Decision:
        policy = assessment.policy
        if not (policy.limits and (self._opened or store_exists(self._location))):
            return decide(policy, assessment.effects, policy.expired(time.time()))
        with self.store.read() as tx:
            return decide(policy, assessment.effects, _lapsed(tx, policy))

    def record(
        self, action: Action, *, host: str, call: str | None, environment: Mapping[str, str] | None = None
    ) -> Recorded:
        """Decide, and return only once the receipt is on disk."""
        assessment = self.assess(action, environment)
        with self.store.write() as tx:
            return self.record_in(tx, assessment, host=host, call=call)

    def record_in(self, tx: Transaction, assessment: Assessment, *, host: str, call: str | None) -> Recorded:
        action, policy = assessment.action, assessment.policy
        lapsed = _lapsed(tx, policy)
        decision = decide(policy, assessment.effects, lapsed)
        self.ledger.keep_policy(tx, policy.digest, policy.canonical)
        receipt = self.ledger.append(tx, receipt_for(action, decision, host=host, call=call, lapsed=lapsed))
        if decision.verdict == "allow":
            _spend(tx, policy, decision, lapsed)
        if action.session is not None:
            sessions.begin(tx, LOCAL_TENANT, action.session, assessment.began)
            news = assessment.memory.news()
            if decision.verdict == "allow":
                sessions.remember(tx, LOCAL_TENANT, action.session, [fact for fact in news if fact[0] in CAUTIONARY])
            if call is not None and decision.verdict != "deny":
                sessions.expect_call(tx, LOCAL_TENANT, action.session, call, receipt, digest_of(action), news)
        return Recorded(decision, receipt)

    def record_run(self, action: Action, *, host: str, call: str | None, succeeded: bool) -> None:
        """The host has run a call, so what was expected of it becomes the session's memory."""
        with self.store.write() as tx:
            session, receipt = action.session, None
            if (
                session is not None
                and call is not None
                and (expected := sessions.take_call(tx, LOCAL_TENANT, session, call))
            ):
                receipt, _, news = expected
                known = sessions.facts(tx, LOCAL_TENANT, session)
                sessions.remember(tx, LOCAL_TENANT, session, settled(known, news, succeeded=succeeded))
            self.ledger.append(tx, ran_for(action, host=host, call=call, receipt=receipt, succeeded=succeeded))

    def policy_at(self, cwd: StrPath) -> Policy:
        return self.assessor.policy_at(os.path.realpath(cwd))

    def workspace_at(self, cwd: StrPath) -> str | None:
        return self.assessor.machine.workspace_at(os.path.realpath(cwd))

    @property
    def store(self) -> Store:
        return self._open()[0]

    @property
    def ledger(self) -> Ledger:
        return self._open()[1]

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[0].close()
            self._opened = None

    def _open(self) -> tuple[Store, Ledger]:
        with self._opening:
            if self._opened is None:
                store = open_store(self._location)
                self._opened = store, Ledger(store)
            return self._opened


def _spend(tx: Transaction, policy: Policy, decision: Decision, lapsed: frozenset[str]) -> None:
    """Count a use of each limited `[[allow]]` that the decision could not have done without."""
    for name in sorted({name for ruling in decision.rulings for name in ruling.authority if name in policy.limits}):
        if decide(policy, decision.effects, lapsed | {name}).verdict == "allow":
            lapsed |= {name}
        else:
            allowances.spend(tx, LOCAL_TENANT, name, time.time())


def _lapsed(tx: Transaction, policy: Policy) -> frozenset[str]:
    """The `[[allow]]` entries that have expired or been used up."""
    now = time.time()
    return policy.expired(now).union(
        name
        for name, (count, period) in policy.limits.items()
        if allowances.spent_since(tx, LOCAL_TENANT, name, now - period) >= count
    )
