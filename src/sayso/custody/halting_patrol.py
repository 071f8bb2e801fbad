"""Verifies every tenant's ledger a page at a time, and halts a tenant whose ledger fails."""

import time

from sayso.custody import halting
from sayso.ledger.audit import Audit, Pins
from sayso.ledger.log import Ledger
from sayso.ledger.stored import walk
from sayso.model.errors import VerificationError
from sayso.store import tenant_states
from sayso.store.seam import Transaction

_PAGE = 1000
# How long only new entries are followed, before the old ones are read again.
_ROUND_SECONDS = 600.0


class Patrol:
    """Each round must continue the last checkpoint of the one before, so a rollback shows, and so does a rewrite."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._begin(Pins())

    def step(self) -> VerificationError | None:
        """Returns the damage for which it has just halted the tenant."""
        try:
            with self._ledger.store.read() as tx:
                if tenant_states.load(tx, self._ledger.tenant).halted is None:
                    self._advance(tx)
                    return None
        except VerificationError as damage:
            self._begin(self._seen)  # If the halt cannot be stored, the damage is found again.
            halting.halt_for_damage(self._ledger, damage)
            self._begin(Pins())
            return damage
        except BaseException:
            self._begin(self._seen)
            raise
        # A lift verifies everything, and vouches for a backup that was restored meanwhile.
        self._begin(Pins())
        return None

    def _advance(self, tx: Transaction) -> None:
        head, audit = self._ledger.head_in(tx), self._audit
        if head.checkpoint.size < audit.size:
            raise VerificationError(f"it had {audit.size} entries, and has been put back to {head.checkpoint.size}")
        if sum(1 for _ in walk(tx, self._ledger.tenant, audit, _PAGE)) == _PAGE:
            return
        audit.close(head.note, head.key)
        self._seen = Pins(head.key, head.note)
        if time.monotonic() - self._began >= _ROUND_SECONDS:
            self._begin(self._seen)

    def _begin(self, seen: Pins) -> None:
        self._seen = seen
        self._audit: Audit = Audit(seen)
        self._began: float = time.monotonic()
