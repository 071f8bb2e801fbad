"""Decisions as CSV, in which no text can become a formula or break a row."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from sayso.ledger import search
from sayso.ledger.log import Ledger
from sayso.model.text import visible
from sayso.server.activity.listing import page_of
from sayso.server.activity.rows import Row

_BATCH = 200
# Where a comma is the decimal mark, a spreadsheet begins a new cell at a semicolon. Some take full-width signs too.
_BEFORE_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_COLUMNS: dict[str, Callable[[Row], object]] = {
    "index": lambda row: row.index,
    "time": lambda row: row.time and row.time.isoformat(),
    "verdict": lambda row: row.verdict,
    "enforced": lambda row: row.verdict and ("no" if row.shadow else "yes"),
    "score": lambda row: row.score,
    "action": lambda row: row.summary,
    "cwd": lambda row: row.cwd,
    "asker": lambda row: row.asker,
    "host": lambda row: row.host,
    "session": lambda row: row.session,
    "rules": lambda row: " ".join(reason.rule for reason in row.reasons),
    "decider": lambda row: row.decider.kind,
    "decider_names": lambda row: " ".join(row.decider.names),
    "request": lambda row: row.request,
    "outcome": lambda row: row.outcome,
    "observed": lambda row: row.observed,
    "claimed": lambda row: " ".join(row.claimed),
    "verification": lambda row: row.verification.status,
    "passkeys": lambda row: row.verification.passkeys,
}


def csv_of(ledger: Ledger, wanted: search.Filter, text: str) -> Iterator[str]:
    """No transaction stays open between pieces, however slowly they are read."""
    yield "\ufeff" + _lines([_COLUMNS])  # Without the mark, Excel does not take it for UTF-8.
    while True:
        page = page_of(ledger, wanted, text, _BATCH)
        yield _lines([_cell(value_in(row)) for value_in in _COLUMNS.values()] for row in page.rows)
        if page.next is None:
            return
        wanted = replace(wanted, before=page.next)


def _cell(value: object) -> str:
    return "" if value is None else _BEFORE_FORMULA.sub(r"\1'", visible(str(value)))


def _lines(rows: Iterable[Iterable[str]]) -> str:
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL).writerows(rows)
    return written.getvalue()
