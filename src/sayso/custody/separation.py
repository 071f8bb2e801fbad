"""Whether a party is independent of everyone who had a hand in an item."""

from collections.abc import Sequence

from sayso.custody import dispatches, items
from sayso.custody.dispatches import Dispatch
from sayso.custody.items import Item
from sayso.store.seam import Transaction
from sayso.store.tenant_states import Separation

# A dispatch, after its ancestors.
Line = tuple[Dispatch, ...]


def contributors_of(tx: Transaction, tenant: str, item: Item) -> list[Line]:
    """Raises if any of their lineages cannot be loaded."""
    return [dispatches.line_of(tx, tenant, dispatch_id) for dispatch_id in items.contributors(tx, tenant, item)]


def is_independent(party: Line, contributors: Sequence[Line], separation: Separation) -> bool:
    return not any(_are_related(party, contributor, separation) for contributor in contributors)


def _are_related(party: Line, contributor: Line, separation: Separation) -> bool:
    # Whatever an agent dispatches acts for it, under any root.
    if contributor[-1].agent is not None and contributor[-1].agent in [dispatch.agent for dispatch in party]:
        return True
    shared = 1 if separation == "root" else min(len(party), len(contributor))
    return party[shared - 1].id == contributor[shared - 1].id
