"""Draws the one dispatch that may verify an item."""

import secrets
import time
from collections import defaultdict
from contextlib import suppress

from sayso.custody import dispatches
from sayso.custody.items import Item
from sayso.custody.refusals import UnresolvableLineage
from sayso.custody.separation import Line, contributors_of, is_independent
from sayso.store.seam import Transaction
from sayso.store.tenant_states import TenantState

_LIVE = "c.role = 'orchestrator' AND c.revoked IS NULL AND c.suspended IS NULL AND c.expires > ?"


def verifier_for(tx: Transaction, tenant: str, item: Item, state: TenantState) -> str | None:
    """The item's own verifier for as long as that one can serve, and else a new draw, if anyone is eligible."""
    try:
        contributors = contributors_of(tx, tenant, item)
    except UnresolvableLineage:
        return None

    def can_serve(line: Line) -> bool:
        last = line[-1]
        is_other = not state.distinct_parties or last.identity not in (item.reporter, item.reviewer)
        fit = last.status == "active" and last.reaches(item.id) and is_other
        return fit and is_independent(line, contributors, state.separation)

    with suppress(UnresolvableLineage):
        if item.verifier and can_serve(dispatches.line_of(tx, tenant, item.verifier)):
            return item.verifier
    by_root: dict[str, list[str]] = defaultdict(list)
    for candidate in dispatches.select(tx, tenant, _LIVE, (time.time(),)):
        with suppress(UnresolvableLineage):
            if can_serve(dispatches.line_of(tx, tenant, candidate.id)):
                by_root[candidate.lineage[0]].append(candidate.id)
    # A root comes first, so that none can raise its chances by making more dispatches.
    return secrets.choice(secrets.choice(list(by_root.values()))) if by_root else None
