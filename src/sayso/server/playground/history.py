"""Runs a draft policy over a tenant's latest decisions. It only reads."""

import time
from contextlib import closing
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from sayso.consent import grants
from sayso.gate.core import GateCore
from sayso.gate.wire import Body
from sayso.ledger import entries, search
from sayso.ledger.entries import Change, Granted, Header
from sayso.ledger.scrub import identifier
from sayso.ledger.stored import published_by
from sayso.model.errors import PolicyError
from sayso.policy.document import Allow
from sayso.server.playground.scoring import LONGEST_POLICY, Mistake, mistake_in
from sayso.shadow.what_if import Comparison, WhatIf
from sayso.shadow.what_if_layers import Layering
from sayso.store import policy_versions
from sayso.store.seam import Transaction

MOST_RECEIPTS = 2000
MOST_ENTRIES = 12_000
MOST_BYTES = 16_000_000
MOST_SECONDS = 3.0
MOST_FLIPS = 40
_LAST_VERSION = 2**31 - 1

_Row = tuple[int, bytes, Header]


class HistoryDraft(Body, frozen=True, kw_only=True):
    """The text of a policy file."""

    policy: Annotated[str, Meta(max_length=LONGEST_POLICY)]


class History(Struct, frozen=True):
    """It is `complete` if no bound left a decision out. A faulty policy gives a `mistake` and nothing else."""

    comparison: Comparison | None = None
    complete: bool = False
    mistake: Mistake | None = None


def rescore(core: GateCore, text: str) -> History:
    try:
        core.hearsay.policy_of(text)
    except PolicyError as error:
        return History(mistake=mistake_in(error))
    deadline = time.monotonic() + MOST_SECONDS
    layering = Layering(text)
    with closing(WhatIf(layering)) as what_if, core.store.read() as tx:
        rows = _latest(tx, core.tenant)
        acts = [entries.decode(body) for _, body, header in rows if header.type in ("grant", "change")]
        for allow, session in _grants_before(tx, core.tenant, acts):
            what_if.grant(allow, session)
        layering.published = core.hearsay.policy_of(_published_before(tx, core.tenant, acts))
        complete = not rows or rows[0][0] == 0
        loaded: set[str] = set()
        for index, body, header in rows:
            if time.monotonic() > deadline:
                complete = False
                break
            digest = published_by(entries.decode(body)) if header.type == "change" else header.policy
            if digest is not None and digest not in loaded:
                loaded.add(digest)
                query = "SELECT canonical FROM policies WHERE tenant = ? AND digest = ?"
                for (canonical,) in tx.all(query, (core.tenant, digest)):
                    what_if.policy(digest, search.as_bytes(canonical))
            what_if.entry(index, body, header)
        return History(what_if.comparison(MOST_FLIPS), complete)


def _latest(tx: Transaction, tenant: str) -> list[_Row]:
    """The end of the ledger, oldest first."""
    rows: list[_Row] = []
    receipts = size = 0
    before = None
    while page := list(search.newest_first(tx, tenant, search.Filter(before=before), 200)):
        for index, body in page:
            if receipts == MOST_RECEIPTS or len(rows) == MOST_ENTRIES or size > MOST_BYTES:
                return rows[::-1]
            if header := entries.header_of(body):
                rows.append((index, body, header))
                receipts += header.type == "receipt"
            size += len(body)
        before = page[-1][0]
    return rows[::-1]


def _grants_before(tx: Transaction, tenant: str, acts: list[entries.Entry | None]) -> list[tuple[Allow, str | None]]:
    """Today's grants, with these acts undone."""
    held = {one.allow.name: (one.allow, one.session and identifier(one.session)) for one in grants.listed(tx, tenant)}
    for act in reversed(acts):
        if isinstance(act, Granted):
            allow = msgspec.convert(act.allow, Allow)
            held.pop(allow.name, None)
            if act.event == "revoked":
                held[allow.name] = allow, act.session
    return list(held.values())


def _published_before(tx: Transaction, tenant: str, acts: list[entries.Entry | None]) -> str:
    first = next((int(act.subject) for act in acts if isinstance(act, Change) and published_by(act)), _LAST_VERSION)
    return next((version.text for version in policy_versions.before(tx, tenant, first, 1)), "")
