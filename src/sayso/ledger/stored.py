"""Reads a whole ledger from its store, checking it on the way."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from sayso.ledger import entries
from sayso.ledger.audit import Audit, Fault, Listener, Pins, Progress, Verified
from sayso.ledger.log import Ledger
from sayso.ledger.search import as_bytes
from sayso.model.errors import VerificationError
from sayso.store.seam import Row, Transaction


class Checked(Struct, frozen=True):
    """An entry, the tree's root once it was added, and the text of its policy if no earlier entry named that."""

    index: int
    body: bytes
    header: entries.Header
    root: bytes
    new_policy: bytes | None


def verify_store(
    ledger: Ledger, pins: Pins, progress: Progress | None = None, listener: Listener | None = None
) -> Verified:
    """Raise `VerificationError` unless the store holds exactly what its checkpoint signed, and can find all of it."""
    with ledger.store.read() as tx:
        head = ledger.head_in(tx)
        audit = Audit(pins, progress, head.checkpoint.size, listener=listener)
        # A sum compares the two sets in constant memory, although they come in different orders.
        expected = sum(
            hash(f"{entry.index} {term}") for entry in walk(tx, ledger.tenant, audit) for term in entry.header.terms
        )
        verified = audit.close(head.note, head.key)
        terms = tx.stream("SELECT position, term FROM ledger_terms WHERE tenant = ?", (ledger.tenant,))
        if sum(hash(f"{index} {term}") for index, term in terms) != expected:
            raise VerificationError(
                "the entries are intact, but their search terms were changed, so filters may hide some;"
                " read an export instead, or restore a backup"
            )
    return verified


def published_by(entry: entries.Entry | None) -> str | None:
    """The digest of the policy that this entry puts in force on a server, if it does."""
    if not isinstance(entry, entries.Change) or entry.event != "policy.published":
        return None
    digest = entry.details.get("digest")
    return digest if isinstance(digest, str) else None


def walk(tx: Transaction, tenant: str, audit: Audit, limit: int | None = None) -> Iterator[Checked]:
    """Every entry or, with a `limit`, the next so many that the audit has not seen, oldest first.

    They are known to be the signed ones only once `audit.close` returns.
    """
    query = "SELECT position, time, latest, hashes, root, body FROM ledger WHERE tenant = ?"
    rows: Iterable[Row]
    if limit is None:
        rows, latest = tx.stream(f"{query} ORDER BY position", (tenant,)), 0
    else:
        rows = tx.all(f"{query} AND position >= ? ORDER BY position LIMIT ?", (tenant, audit.size, limit))
        last = tx.one("SELECT latest FROM ledger WHERE tenant = ? AND position = ?", (tenant, audit.size - 1))
        latest = last[0] if last else 0
    for index, stored_time, stored_latest, hashes, root, column in rows:
        if index != audit.size:
            raise Fault(audit.size, f"was dropped or moved: the next one in the store is {index}")
        body = as_bytes(column)
        header = entries.header_of(body)
        policy = None
        named = None if header is None else header.policy
        if header is not None and header.type == "change":
            named = named or published_by(entries.decode(body))
        if named is not None and named not in audit.policies:
            row = tx.one("SELECT canonical FROM policies WHERE tenant = ? AND digest = ?", (tenant, named))
            if row is not None:
                policy = as_bytes(row[0])
                audit.add_policy(named, policy)
        completed = audit.add_entry(body, header, root)
        assert header is not None  # The audit refuses an entry without one.
        time = entries.microseconds(header.time)
        latest = max(latest, time)
        if (stored_time, stored_latest, hashes) != (time, latest, b"".join(completed)):
            raise Fault(index, "is intact, but the time or hashes stored beside it were changed")
        yield Checked(index, body, header, root, policy)
