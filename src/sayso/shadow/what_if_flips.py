"""Collects flips and ranks them. A person's answer comes later in the ledger than its receipt, so all are kept."""

import json
import sqlite3
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sayso.model.decision import STRICTNESS, Verdict

Answer = Literal["approved", "rejected", "edited"]
# `redacted`: it turns on text that the ledger left out. `layers`: the live policy would not repeat it either.
Doubt = Literal["redacted", "layers"]
_GRAVEST_FIRST: tuple[tuple[Verdict, Verdict], ...] = (
    ("deny", "allow"),
    ("ask", "allow"),
    ("deny", "ask"),
    ("allow", "deny"),
    ("ask", "deny"),
    ("allow", "ask"),
)
_REFUSED = "coalesce(answer IN ('rejected', 'edited'), 0)"


class Flip(Struct, frozen=True):
    """A past decision that would change. `answer` is what a person made of it."""

    index: int
    time: datetime
    summary: str
    score_before: int
    score_after: int
    doubt: Doubt | None = None
    answer: Answer | None = None


class Group(Struct, frozen=True):
    """Flips of one kind: `rules` objected to `operation` on the stricter side. `rejected` counts edits too."""

    before: Verdict
    after: Verdict
    loosened: bool
    operation: str
    rules: tuple[str, ...]
    count: int
    rejected: int
    flips: tuple[Flip, ...]


class Flips:
    """In a private, nameless database, which spills to a temporary file once it outgrows a few megabytes."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            "CREATE TABLE flips (position INTEGER PRIMARY KEY, gravity, cause, score, flip, request, answer);"
            "CREATE INDEX by_cause ON flips (gravity, cause);"
            "CREATE INDEX by_request ON flips (request) WHERE request IS NOT NULL"
        )

    def add(self, flip: Flip, before: Verdict, after: Verdict, operation: str, rules: list[str]) -> None:
        gravity, score = _GRAVEST_FIRST.index((before, after)), max(flip.score_before, flip.score_after)
        row = (flip.index, gravity, json.dumps([operation, *rules]), score, msgspec.json.encode(flip))
        self._db.execute("INSERT INTO flips VALUES (?, ?, ?, ?, ?, NULL, NULL)", row)

    def answered(self, receipt: int, answer: Answer) -> None:
        self._db.execute("UPDATE flips SET answer = ? WHERE position = ?", (answer, receipt))

    def belongs(self, receipt: int, request: str) -> None:
        self._db.execute("UPDATE flips SET request = ? WHERE position = ?", (request, receipt))

    def edited(self, request: str, receipt: int) -> None:
        """An edit, decided afresh in `receipt`, refuses the versions before it."""
        self._db.execute("UPDATE flips SET answer = 'edited' WHERE request = ? AND position < ?", (request, receipt))

    def passed_though_refused(self) -> int:
        passing = [gravity for gravity, (_, after) in enumerate(_GRAVEST_FIRST) if after == "allow"]
        query = f"SELECT count(*) FROM flips WHERE gravity <= ? AND {_REFUSED}"
        return int(self._db.execute(query, (max(passing),)).fetchone()[0])

    def groups(self, limit: int) -> tuple[Group, ...]:
        """The gravest groups, with `limit` flips shared out among them, so that a large one hides no other."""
        rows = self._db.execute(
            f"SELECT gravity, cause, count(*) AS size, sum({_REFUSED}) AS refused FROM flips GROUP BY gravity, cause"
            " ORDER BY gravity, refused DESC, max(score) DESC, size DESC, cause LIMIT ?",
            (limit,),
        ).fetchall()
        shares = {}
        for served, (gravity, cause, size, _) in enumerate(sorted(rows, key=lambda row: row[2])):
            shares[gravity, cause] = min(size, limit // (len(rows) - served))
            limit -= shares[gravity, cause]
        return tuple(
            self._group(gravity, cause, size, refused, shares[gravity, cause]) for gravity, cause, size, refused in rows
        )

    def close(self) -> None:
        self._db.close()

    def _group(self, gravity: int, cause: str, size: int, refused: int, share: int) -> Group:
        rows = self._db.execute(
            "SELECT flip, answer FROM flips WHERE gravity = ? AND cause = ?"
            f" ORDER BY {_REFUSED} DESC, score DESC, position DESC LIMIT ?",
            (gravity, cause, share),
        )
        flips = tuple(replace(msgspec.json.decode(flip, type=Flip), answer=answer) for flip, answer in rows)
        (before, after), (operation, *rules) = _GRAVEST_FIRST[gravity], json.loads(cause)
        loosened = STRICTNESS[after] < STRICTNESS[before]
        return Group(before, after, loosened, operation, tuple(rules), size, refused, flips)
