"""One tenant's ledger: an append-only Merkle tree in the store, always covered by a signed checkpoint."""

import functools
import hashlib
import os

from msgspec import Struct

from sayso.ledger import entries, handover, merkle, search
from sayso.ledger.notes import Checkpoint, Signer, VerifierKey, open_checkpoint
from sayso.model.errors import InvalidInput, NotFound, StoreError, VerificationError
from sayso.store import tenants
from sayso.store.seam import Row, Store, Transaction
from sayso.store.tenants import LOCAL_TENANT

_signer = functools.lru_cache(maxsize=64)(Signer)


class Head(Struct, frozen=True):
    """The current checkpoint, the signed note that says so, and the key that signed it."""

    checkpoint: Checkpoint
    note: str
    key: VerifierKey


class Inclusion(Struct, frozen=True):
    """An entry's stored bytes, and the hashes that lead from them to a checkpoint's root."""

    index: int
    body: bytes
    proof: list[bytes]
    head: Head


class _Signed(Struct, frozen=True):
    """What a `Ledger` signed last, and how. While that is still the checkpoint, the key has not been rotated."""

    head: Head
    signer: Signer
    seal_file: str | None


class Ledger:
    """Writes join the caller's transaction. Reads take their own, so they never publish what is not committed."""

    def __init__(self, store: Store, tenant: str = LOCAL_TENANT) -> None:
        self.store = store
        self.tenant = tenant
        self._last_signed: _Signed | None = None

    def keep_policy(self, tx: Transaction, digest: str, canonical: bytes) -> None:
        """Keep a policy's UTF-8 text under its digest, before appending an entry that names it. Idempotent."""
        if self._has_policy(tx, digest):
            return
        if digest != policy_digest(canonical) or canonical.decode(errors="replace").encode() != canonical:
            raise InvalidInput(f"a policy is kept as UTF-8 text under its own SHA-256, which {digest} is not")
        tx.execute(
            "INSERT INTO policies (tenant, digest, canonical) VALUES (?, ?, ?)",
            (self.tenant, digest, canonical),
        )

    def append(self, tx: Transaction, entry: entries.Entry) -> int:
        """Add an entry and sign the new checkpoint, both in the caller's transaction. Returns the entry's index."""
        row, seal_file, last = self._note_row(tx), tenants.seal_file(), self._last_signed
        if last is not None and row == (last.head.note,) and seal_file == last.seal_file:
            signer = last.signer
        else:
            signer = _signer(*tenants.signing_key(tx, self.tenant))
        head = self._append(tx, entry, self._signed_frontier(tx, row, signer.key), signer)
        self._last_signed = _Signed(head, signer, seal_file)
        return head.checkpoint.size - 1

    def hand_over(self, tx: Transaction, *, by: str, seal_file: str | None) -> tuple[Signer, Signer]:
        """Retire the signing key, which first signs for its successor. Returns both. Permits must then be reissued."""
        old = Signer(*tenants.signing_key(tx, self.tenant, retiring=True))
        seed = os.urandom(tenants.SEED_BYTES)
        new = Signer(old.key.name, seed)
        frontier, latest = self._signed_frontier(tx, self._note_row(tx), old.key)
        note = old.sign(handover.text_of(Checkpoint(old.key.name, frontier.size, frontier.root()), new.key))
        details = {"old": str(old.key), "new": str(new.key), "handover": note, "sealed": seal_file is not None}
        self._append(tx, entries.change_for(handover.EVENT, old.key.name, by=by, **details), (frontier, latest), new)
        tenants.replace_key(tx, self.tenant, seed, seal_file)
        return old, new

    def head(self) -> Head:
        """The checkpoint of everything committed."""
        with self.store.read() as tx:
            return self.head_in(tx)

    def head_in(self, tx: Transaction) -> Head:
        """The checkpoint as this transaction sees it. Publish it only from a read transaction."""
        key = self.key_in(tx)
        head = self._head(self._note_row(tx), key)
        return head or _sign(_signer(*tenants.signing_key(tx, self.tenant)), merkle.Frontier())

    def key(self) -> VerifierKey:
        """The public key that checks this ledger's checkpoints."""
        with self.store.read() as tx:
            return self.key_in(tx)

    def key_in(self, tx: Transaction) -> VerifierKey:
        return VerifierKey(*tenants.public_key(tx, self.tenant))

    def find(self, wanted: search.Filter, limit: int) -> list[tuple[int, bytes]]:
        """The index and stored bytes of the newest entries that match, newest first."""
        with self.store.read() as tx:
            return list(search.newest_first(tx, self.tenant, wanted, limit))

    def inclusion(self, index: int) -> Inclusion:
        """An entry, once it is proved to be under the current checkpoint."""
        with self.store.read() as tx:
            return self.inclusion_in(tx, index)

    def inclusion_in(self, tx: Transaction, index: int) -> Inclusion:
        head = self.head_in(tx)
        size = head.checkpoint.size
        if not 0 <= index < size:
            known = f"the last is {size - 1}" if size else "the ledger is empty"
            raise NotFound(f"there is no entry {index}; {known}")
        body = self._column(tx, "body", index)
        proof = merkle.inclusion_proof(functools.partial(self._subtree, tx), index, size)
        merkle.check_inclusion(merkle.leaf_hash(body), index, size, proof, head.checkpoint.root)
        return Inclusion(index, body, proof, head)

    def consistency(self, old_size: int) -> tuple[list[bytes], Head]:
        """The proof that the current checkpoint continues the one that had `old_size` entries."""
        with self.store.read() as tx:
            head = self.head_in(tx)
            if not 0 <= old_size <= head.checkpoint.size:
                raise InvalidInput(f"the ledger has {head.checkpoint.size} entries, so it never had {old_size}")
            return merkle.consistency_proof(functools.partial(self._subtree, tx), old_size, head.checkpoint.size), head

    def _append(self, tx: Transaction, entry: entries.Entry, onto: tuple[merkle.Frontier, int], signer: Signer) -> Head:
        body = entries.encode(entry)
        header = entries.header_of(body)
        if header is None:
            raise InvalidInput("a ledger entry needs a type and a time")
        if header.policy is not None and not self._has_policy(tx, header.policy):
            raise InvalidInput(f"the entry names the policy {header.policy}; call keep_policy for it first")
        frontier, latest = onto
        index = frontier.size
        hashes = b"".join(frontier.add(merkle.leaf_hash(body)))
        head = _sign(signer, frontier)
        time = entries.microseconds(header.time)
        tx.execute(
            "INSERT INTO ledger (tenant, position, time, latest, hashes, root, body) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (self.tenant, index, time, max(time, latest), hashes, head.checkpoint.root, body),
        )
        if terms := header.terms:
            tx.execute(
                "INSERT INTO ledger_terms (tenant, term, position) VALUES " + ", ".join(["(?, ?, ?)"] * len(terms)),
                [value for term in terms for value in (self.tenant, term, index)],
            )
        tx.execute("UPDATE checkpoints SET note = ? WHERE tenant = ?", (head.note, self.tenant))
        return head

    def _has_policy(self, tx: Transaction, digest: str) -> bool:
        return tx.one("SELECT 1 FROM policies WHERE tenant = ? AND digest = ?", (self.tenant, digest)) is not None

    def _note_row(self, tx: Transaction) -> Row | None:
        return tx.one("SELECT note FROM checkpoints WHERE tenant = ?", (self.tenant,))

    def _head(self, row: Row | None, key: VerifierKey) -> Head | None:
        """None until the first entry."""
        if row is None:
            raise VerificationError("the ledger's signed checkpoint was removed")
        if row[0] is None:
            return None
        known = self._last_signed
        if known is not None and (known.head.note, known.head.key) == (row[0], key):
            return known.head
        return Head(open_checkpoint(str(row[0]), key), row[0], key)

    def _signed_frontier(self, tx: Transaction, note: Row | None, key: VerifierKey) -> tuple[merkle.Frontier, int]:
        """The tree to build on, and its latest time. Signing on top of a damaged one would hide the damage."""
        try:
            head = self._head(note, key)
            signed = head.checkpoint if head else Checkpoint(key.name, 0, merkle.EMPTY_ROOT)
            peaks = merkle.peaks_of(0, signed.size)
            # Any row past the checkpoint spoils the comparison too.
            rows = tx.all(
                "SELECT hashes, latest FROM ledger WHERE tenant = ?"
                f" AND position IN ({', '.join('?' * (len(peaks) + 1))}) ORDER BY position",
                [self.tenant, *(last for last, _ in peaks), signed.size],
            )
            frontier = merkle.Frontier(signed.size, [search.as_bytes(row[0])[-merkle.HASH_BYTES :] for row in rows])
            if len(rows) != len(peaks) or frontier.root() != signed.root:
                raise VerificationError("the entries do not match the signed checkpoint")
            latest = rows[-1][1] if rows else 0
            if not isinstance(latest, int):
                raise VerificationError("the time beside the last entry was changed")
        except VerificationError as error:
            raise StoreError(
                f"the ledger is damaged, so nothing can be recorded: {error}. Run `sayso log verify`, then restore"
                " a backup or move the store aside to start a new ledger"
            ) from error
        return frontier, latest

    def _subtree(self, tx: Transaction, last: int, height: int) -> bytes:
        return self._column(tx, "hashes", last)[height * merkle.HASH_BYTES : (height + 1) * merkle.HASH_BYTES]

    def _column(self, tx: Transaction, column: str, index: int) -> bytes:
        row = tx.one(f"SELECT {column} FROM ledger WHERE tenant = ? AND position = ?", (self.tenant, index))
        if row is None:
            raise VerificationError(f"entry {index} is missing from the store; run `sayso log verify`")
        return search.as_bytes(row[0])


def policy_digest(canonical: bytes) -> str:
    return "sha256:" + hashlib.sha256(canonical).hexdigest()


def _sign(signer: Signer, frontier: merkle.Frontier) -> Head:
    checkpoint = Checkpoint(signer.key.name, frontier.size, frontier.root())
    return Head(checkpoint, signer.sign(checkpoint.text()), signer.key)
