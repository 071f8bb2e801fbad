"""The gate as Sayso's own ways in use it. `Gate` is the small public face of this."""

import os
import threading
import time
from collections.abc import Mapping

from msgspec import Struct

from sayso.consent import grants
from sayso.effects.memory import CAUTIONARY, Memory
from sayso.effects.settling import settled
from sayso.gate.assessor import Assessment, Assessor
from sayso.ledger.entries import ran_for, receipt_for
from sayso.ledger.log import Ledger
from sayso.model.action import Action, StrPath, digest_of
from sayso.model.decision import Decision
from sayso.model.declaration import Declaration
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.source import named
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
        # How another process would name the same policy, if it is not the user's own.
        self.explicit_policy = None if policy is None else named(policy)
        self.presence_folder = os.path.realpath(self._location) + ".running"
        self._opening = threading.Lock()
        self._opened: tuple[Store, Ledger] | None = None

    def check(self, action: Action, declaration: Declaration | None = None) -> Decision:
        """Decide without recording anything."""
        return self.decide(self.assess(action, None, declaration))

    def assess(
        self,
        action: Action,
        environment: Mapping[str, str] | None = None,
        declaration: Declaration | None = None,
        policy: str | None = None,
    ) -> Assessment:
        """Understand an action in the light of what its session has done, under `policy` if not the gate's own."""
        assessor = self.assessor if policy is None else Assessor(policy, self._location)
        if action.session is None or not self._has_store():
            return assessor.assess(action, None, None, environment, declaration)
        with self.store.read() as tx:
            began = sessions.workspace_of(tx, LOCAL_TENANT, action.session)
            memory = Memory(sessions.facts(tx, LOCAL_TENANT, action.session))
        return assessor.assess(action, memory, began, environment, declaration)

    def decide(self, assessment: Assessment) -> Decision:
        """The store is asked only if a limit or a grant could change the answer."""
        policy = assessment.policy
        decision = decide(policy, assessment.effects, policy.expired(time.time()))
        if not ((policy.limits or decision.verdict == "ask") and self._has_store()):
            return decision
        with self.store.read() as tx:
            return self.decide_in(tx, assessment)[0]

    def decide_in(self, tx: Transaction, assessment: Assessment) -> tuple[Decision, Policy, frozenset[str]]:
        """The decision, with the policy that gave it and the allows that had lapsed. Grants count only for an ask."""
        policy = assessment.policy
        lapsed = _lapsed(tx, policy)
        decision = decide(policy, assessment.effects, lapsed)
        if decision.verdict == "ask":
            granted = policy.granting(grants.in_force(tx, LOCAL_TENANT, assessment.action.session))
            if (with_grants := decide(granted, assessment.effects, lapsed)).verdict == "allow":
                return with_grants, granted, lapsed
        return decision, policy, lapsed

    def record(
        self, action: Action, *, host: str, call: str | None, environment: Mapping[str, str] | None = None
    ) -> Recorded:
        """Decide, and return only once the receipt is on disk."""
        assessment = self.assess(action, environment)
        with self.store.write() as tx:
            return self.record_in(tx, assessment, host=host, call=call)

    def record_in(self, tx: Transaction, assessment: Assessment, *, host: str, call: str | None) -> Recorded:
        action = assessment.action
        decision, policy, lapsed = self.decide_in(tx, assessment)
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
        """The host has run a call."""
        with self.store.write() as tx:
            self.record_run_in(tx, action, host=host, call=call, succeeded=succeeded)

    def record_run_in(self, tx: Transaction, action: Action, *, host: str, call: str | None, succeeded: bool) -> None:
        receipt = self.settle_in(tx, action.session, call, succeeded=succeeded)
        self.ledger.append(tx, ran_for(action, host=host, call=call, receipt=receipt, succeeded=succeeded))

    def settle_in(self, tx: Transaction, session: str | None, call: str | None, *, succeeded: bool) -> int | None:
        """What was expected of a call becomes the session's memory. Returns the call's receipt, if it had one."""
        expected = None if session is None or call is None else sessions.take_call(tx, LOCAL_TENANT, session, call)
        if session is None or expected is None:
            return None
        receipt, _, news = expected
        known = sessions.facts(tx, LOCAL_TENANT, session)
        sessions.remember(tx, LOCAL_TENANT, session, settled(known, news, succeeded=succeeded))
        return receipt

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

    def _has_store(self) -> bool:
        return self._opened is not None or store_exists(self._location)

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
