"""Draws the one dispatch that may verify an item."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sayso.custody import dispatches, items
from sayso.custody.items import HANDED_IN, Item
from sayso.custody.refusals import UnresolvableLineage, VerifierConflict
from sayso.custody.separation import Line, are_kin, contributors_of, is_independent
from sayso.store.seam import Transaction
from sayso.store.tenant_states import TenantState

_LIVE = "c.role = 'orchestrator' AND c.revoked IS NULL AND c.suspended IS NULL AND c.expires > ?"


def verifier_for(tx: Transaction, tenant: str, item: Item, state: TenantState) -> str | None:
    """The item's own verifier for as long as that one can serve, and else a new draw, if anyone is eligible.

    The caller commits a draw whatever happens next: one that can be undone can be repeated until it pleases.
    """
    if _seated(tx, tenant, item, state):
        return item.verifier
    try:
        contributors = contributors_of(tx, tenant, item)
    except UnresolvableLineage:
        return None
    by_root: dict[str, list[str]] = defaultdict(list)
    for candidate in dispatches.select(tx, tenant, _LIVE, (time.time(),)):
        with suppress(UnresolvableLineage):
            if _can_serve(dispatches.line_of(tx, tenant, candidate.id), item, contributors, state):
                by_root[candidate.lineage[0]].append(candidate.id)
    # A root comes first, so that none can raise its chances by making more dispatches.
    return secrets.choice(secrets.choice(list(by_root.values()))) if by_root else None


@contextmanager
def keeping_seats(
    tx: Transaction, tenant: str, state: TenantState, party: Line, item: Item, artifact: str | None
) -> Iterator[None]:
    """Raises if the block, in which the party takes up this item or artifact, unseats a verifier that is not its kin.

    Otherwise a holder could have another drawn, by borrowing the verifier's agent name or one of its artifacts.
    """
    sharing = f"artifact = ? AND id != ? AND {items.one_of('state', HANDED_IN)}"
    at_stake = [item, *(items.select(tx, tenant, sharing, (artifact, item.id, *HANDED_IN)) if artifact else ())]
    seats = {one.id: line for one in at_stake if (line := _seated(tx, tenant, one, state))}
    yield
    for item_id, line in seats.items():
        if not are_kin(party, line, state.separation) and not _seated(
            tx, tenant, items.load(tx, tenant, item_id), state
        ):
            raise VerifierConflict(
                f"that would disqualify the verifier of {item_id}, by its agent's name or by the artifact;"
                f" a person can revoke {line[-1].id} to have another drawn"
            )


def _seated(tx: Transaction, tenant: str, item: Item, state: TenantState) -> Line | None:
    """The item's verifier, if it can still serve."""
    with suppress(UnresolvableLineage):
        if item.verifier is not None:
            line = dispatches.line_of(tx, tenant, item.verifier)
            return line if _can_serve(line, item, contributors_of(tx, tenant, item), state) else None
    return None


def _can_serve(line: Line, item: Item, contributors: list[Line], state: TenantState) -> bool:
    last = line[-1]
    is_other = not state.distinct_parties or last.identity not in (item.reporter, item.reviewer)
    fit = last.status == "active" and last.reaches(item.id) and is_other
    return fit and is_independent(line, contributors, state.separation)
