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
    return not any(are_kin(party, other, separation) or _share_an_agent(party, other) for other in contributors)


def are_kin(one: Line, other: Line, separation: Separation) -> bool:
    shared = 1 if separation == "root" else min(len(one), len(other))
    return one[shared - 1].id == other[shared - 1].id


def _share_an_agent(one: Line, other: Line) -> bool:
    """Whatever an agent dispatches acts for it, under any root. A common ancestor is for `are_kin` to judge."""
    return any(a.agent is not None and a.agent == b.agent and a.id != b.id for a in one for b in other)
