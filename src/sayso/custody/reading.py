"""What a principal may read of the work. A dispatch with a scope sees nothing outside it."""

from collections.abc import Sequence

from sayso.custody import dispatches, items
from sayso.custody.bodies import History, Moment, WorkPage
from sayso.custody.items import HANDED_IN, Item, State
from sayso.custody.refusals import OutOfScope
from sayso.identity.principals import Principal
from sayso.ledger import entries, search
from sayso.ledger.log import Ledger
from sayso.store.seam import Transaction

_MOST_MOMENTS = 1000


def item(ledger: Ledger, caller: Principal, item_id: str) -> Item:
    with ledger.store.read() as tx:
        return _reached(tx, caller, item_id)


def page(
    ledger: Ledger, caller: Principal, states: Sequence[State], to_verify: bool, before: str | None, limit: int
) -> WorkPage:
    with ledger.store.read() as tx:
        wanted: list[tuple[str, Sequence[str]]] = [("state", states)] if states else []
        wanted += [("state", HANDED_IN), ("verifier", [caller.key])] if to_verify else []
        if (own := dispatches.find(tx, caller.tenant, caller.key)) and own.scope is not None:
            wanted.append(("id", own.scope))
        conditions = [items.one_of(column, values) for column, values in wanted] or ["1 = 1"]
        params: list[str | float] = [value for _, values in wanted for value in values]
        if before is not None:
            conditions.append("(created, id) < (?, ?)")
            params += [_reached(tx, caller, before).created.timestamp(), before]
        query = f"{' AND '.join(conditions)} ORDER BY created DESC, id DESC LIMIT ?"
        found = items.select(tx, caller.tenant, query, [*params, limit + 1])
    return WorkPage(found[:limit], found[limit - 1].id if len(found) > limit else None)


def history(ledger: Ledger, caller: Principal, item_id: str) -> History:
    with ledger.store.read() as tx:
        found = _reached(tx, caller, item_id)
        stored = search.newest_first(tx, caller.tenant, search.Filter(item=item_id), _MOST_MOMENTS)
        decoded = [(index, entries.decode(body)) for index, body in stored]
        timeline = [Moment(index, entry) for index, entry in reversed(decoded) if isinstance(entry, entries.Custody)]
        contributors = items.contributors(tx, caller.tenant, found)
        named = [dispatches.find(tx, caller.tenant, one) for one in filter(None, [*contributors, found.verifier])]
        lineages = [*(one.lineage for one in named if one), *(moment.entry.lineage or () for moment in timeline)]
        tree = [dispatches.find(tx, caller.tenant, one) for one in {one for lineage in lineages for one in lineage}]
    return History(timeline, contributors, sorted(filter(None, tree), key=lambda dispatch: dispatch.lineage))


def _reached(tx: Transaction, caller: Principal, item_id: str) -> Item:
    found, own = items.load(tx, caller.tenant, item_id), dispatches.find(tx, caller.tenant, caller.key)
    if own and not own.reaches(item_id):
        raise OutOfScope(f"this dispatch is not for {item_id}")
    return found
