"""The health of each tenant's judge, as this node sees it."""

import threading
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime

from sayso.gate.core import GateCore
from sayso.judges import panel
from sayso.judges.health import JudgeHealth, Streak, health_of
from sayso.model.errors import PolicyError
from sayso.policy.document import Judging
from sayso.store import policy_versions
from sayso.store.seam import Store

# Anyone may read these, so they name no tenant, model or address. The gravest comes first.
_TROUBLES = {
    "failing": "a judge keeps failing, so people are asked instead; the console's Judge page says why",
    "misconfigured": "a judge is misconfigured; `sayso doctor` says how",
    "failover": "a judge cannot be reached, and its stand-in is answering",
}


class JudgeWatch:
    """Safe across threads."""

    def __init__(self, store: Store, core_of: Callable[[str], GateCore]) -> None:
        self._store, self._core_of = store, core_of
        self._lock = threading.Lock()
        self._published: dict[str, tuple[int, Judging | None]] = {}
        self._counts, self._streak = Counter(panel.counts()), Streak()

    def health(self, tenant: str) -> JudgeHealth:
        judges, streak = self._look()
        # A process counts for all its tenants together, so its counts speak of one only if no other has a judge.
        return health_of(judges.get(tenant), self._core_of(tenant).ledger, streak if len(judges) == 1 else Streak())

    def trouble(self) -> str | None:
        judges, streak = self._look()
        found = set()
        for tenant, judging in judges.items():
            found.add(health_of(judging, self._core_of(tenant).ledger, streak if len(judges) == 1 else Streak()).status)
        if len(judges) > 1 and streak.is_repeated:
            found.add("failing")
        return next((words for status, words in _TROUBLES.items() if status in found), None)

    def _look(self) -> tuple[dict[str, Judging], Streak]:
        with self._lock:
            with self._store.read() as tx:
                versions = tx.all("SELECT tenant, max(version) FROM policy_versions GROUP BY tenant")
            for tenant, version in versions:
                if tenant not in self._published or self._published[tenant][0] != version:
                    self._published[tenant] = version, self._judging_of(tenant)
            counts = Counter(panel.counts())
            self._streak, self._counts = self._streak.after(counts - self._counts, datetime.now(UTC)), counts
            return {tenant: judging for tenant, (_, judging) in self._published.items() if judging}, self._streak

    def _judging_of(self, tenant: str) -> Judging | None:
        with self._store.read() as tx:
            version = policy_versions.newest(tx, tenant)
        try:
            return self._core_of(tenant).hearsay.policy_of(version.text).judge if version else None
        except PolicyError:
            return None  # Its own calls report that, and the other tenants must still be watched.
