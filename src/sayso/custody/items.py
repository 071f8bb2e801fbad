"""Work items as the store keeps them."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from sayso.model.errors import NotFound
from sayso.store.seam import Params, Transaction

State = Literal["pending", "contracted", "assigned", "implementing", "in_review", "reported", "reviewed", "verified"]

ID_PATTERN = "w[0-9a-f]{12}"
# The states in which an artifact waits for its verdict.
HANDED_IN: tuple[State, ...] = ("in_review", "reported", "reviewed")


class Item(Struct, frozen=True, kw_only=True):
    """`holder` and `verifier` are dispatches. `artifact`, `reporter`, `reviewer` and `findings` are of this `attempt`.

    `rejection` is the reason that the last one was sent back.
    """

    id: str
    title: str
    criteria: tuple[str, ...]
    author: str
    created: datetime
    state: State = "pending"
    attempt: int = 1
    holder: str | None = None
    artifact: str | None = None
    reporter: str | None = None
    reviewer: str | None = None
    findings: tuple[str, ...] = ()
    verifier: str | None = None
    verifier_needed: bool = False
    rejection: str | None = None


def save(tx: Transaction, tenant: str, item: Item) -> None:
    body = json.dumps(msgspec.to_builtins(item))
    tx.execute(
        "INSERT INTO work_items (tenant, id, created, state, holder, verifier, artifact, body)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, id) DO UPDATE SET state = excluded.state,"
        " holder = excluded.holder, verifier = excluded.verifier, artifact = excluded.artifact, body = excluded.body",
        (tenant, item.id, item.created.timestamp(), item.state, item.holder, item.verifier, item.artifact, body),
    )


def load(tx: Transaction, tenant: str, item_id: str) -> Item:
    found = select(tx, tenant, "id = ?", (item_id,)) if re.fullmatch(ID_PATTERN, item_id) else []
    if not found:
        raise NotFound("there is no such work item; `sayso work list` shows them")
    return found[0]


def select(tx: Transaction, tenant: str, condition: str, params: Params) -> list[Item]:
    """`condition` is SQL of our own."""
    rows = tx.all(f"SELECT body FROM work_items WHERE tenant = ? AND {condition}", (tenant, *params))
    return [msgspec.convert(json.loads(body), Item) for (body,) in rows]


def one_of(column: str, values: Sequence[str]) -> str:
    return f"{column} IN ({', '.join('?' * len(values)) or 'NULL'})"


def is_verified(tx: Transaction, tenant: str, artifact: str) -> bool:
    """Whether some item stands verified with exactly this artifact."""
    query = "SELECT 1 FROM work_items WHERE tenant = ? AND artifact = ? AND state = 'verified'"
    return tx.one(query, (tenant, artifact)) is not None


def tenants_awaiting_verdicts(tx: Transaction) -> list[str]:
    query = f"SELECT DISTINCT tenant FROM work_items WHERE {one_of('state', HANDED_IN)}"
    return [tenant for (tenant,) in tx.all(query, HANDED_IN)]


def add_contributor(tx: Transaction, tenant: str, item: Item, dispatch_id: str) -> None:
    for subject in _subjects(item):
        query = "INSERT INTO contributors (tenant, subject, dispatch) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        tx.execute(query, (tenant, subject, dispatch_id))


def contributors(tx: Transaction, tenant: str, item: Item) -> list[str]:
    """Whoever ever held the item, or handed its artifact in for any item: a new item is no way to disown one."""
    subjects = _subjects(item)
    query = f"SELECT DISTINCT dispatch FROM contributors WHERE tenant = ? AND {one_of('subject', subjects)}"
    return sorted({*(dispatch for (dispatch,) in tx.all(query, (tenant, *subjects))), *filter(None, [item.holder])})


def add_refusal(tx: Transaction, tenant: str, item: Item, identity: str, step: str, code: str) -> bool:
    """Whether it is the first of its kind in this attempt."""
    query = "INSERT INTO refusals (tenant, item, attempt, party, step, code) VALUES (?, ?, ?, ?, ?, ?)"
    return tx.execute(f"{query} ON CONFLICT DO NOTHING", (tenant, item.id, item.attempt, identity, step, code)) == 1


def _subjects(item: Item) -> list[str]:
    return [f"item:{item.id}", *([f"artifact:{item.artifact}"] if item.artifact else [])]
