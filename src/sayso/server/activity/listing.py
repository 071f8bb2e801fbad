"""Pages of decisions, newest first."""

from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from sayso.ledger import entries, search
from sayso.ledger.entries import Receipt
from sayso.ledger.log import Ledger
from sayso.model.decision import Verdict
from sayso.server.activity.rows import Row, row_of
from sayso.store.seam import Transaction

MOST_SEARCHED = 2000


class ActivityPage(Struct, frozen=True):
    """Pass `next` as `before` for the following page. A search may give a short or empty page that has a `next`."""

    rows: list[Row]
    next: int | None


def page_of(ledger: Ledger, wanted: search.Filter, text: str, limit: int) -> ActivityPage:
    """Decisions that hold every word of `text`, whatever its case."""
    words = text.casefold().split()
    reach = MOST_SEARCHED if words else limit
    rows: list[Row] = []
    with ledger.store.read() as tx:
        found = _receipts(tx, ledger.tenant, wanted, reach + 1)
        for seen, (index, body) in enumerate(found):
            if len(rows) == limit or seen == reach:
                return ActivityPage(rows, index + 1)
            if not words or _holds(body, words):
                rows.append(row_of(ledger, tx, index, body))
    return ActivityPage(rows, None)


def _receipts(tx: Transaction, tenant: str, wanted: search.Filter, limit: int) -> list[tuple[int, bytes]]:
    """Only a receipt has a verdict or a rule to be found by."""
    if wanted.verdict or wanted.rule:
        return list(search.newest_first(tx, tenant, wanted, limit))
    each = (search.newest_first(tx, tenant, replace(wanted, verdict=verdict), limit) for verdict in get_args(Verdict))
    return sorted((receipt for found in each for receipt in found), reverse=True)[:limit]


def _holds(body: bytes, words: list[str]) -> bool:
    receipt = entries.decode(body)
    if not isinstance(receipt, Receipt):
        return True  # It might have, before it was damaged.
    fields = [receipt.summary, receipt.cwd, receipt.by, receipt.host, receipt.session, receipt.call, *receipt.authority]
    fields += [reason.rule for reason in receipt.reasons]
    fields += [field for effect in receipt.effects for field in (effect.operation, effect.target)]
    text = "\n".join(filter(None, fields)).casefold()
    return all(word in text for word in words)
