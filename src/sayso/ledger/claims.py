"""Dispatches' signatures in the ledger, checked against the enrolments before them. docs/custody.md specifies them."""

import hashlib
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Struct

from sayso.ledger import entries
from sayso.ledger.entries import Change, Claim, Custody
from sayso.ledger.framing import framed
from sayso.ledger.scrub import was_scrubbed
from sayso.model.errors import VerificationError

ENROLLED = "dispatch.key_enrolled"
_DOMAIN = "sayso/claim/v1"
# A dispatch's entries that move no item.
_UNSIGNED = ("create", "capability")


class Statement(Struct, frozen=True, kw_only=True):
    """What is signed. An item is never twice in one `attempt` and `state`, so a signature serves once."""

    log: str
    item: str
    step: str
    attempt: int
    state: str
    artifact: str
    capability: str
    words: str

    @property
    def message(self) -> bytes:
        fields = (self.step, str(self.attempt), self.state, self.artifact, self.capability, self.words)
        return framed(_DOMAIN, self.log, self.item, *fields)

    def is_signed(self, public_key: str, signature: str) -> bool:
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
            key.verify(raw := bytes.fromhex(signature), self.message)
        except (InvalidSignature, ValueError):
            return False
        return raw.hex() == signature


class Enrolment(Struct, frozen=True):
    """The details of a `dispatch.key_enrolled` change."""

    log: str
    public_key: str


class _Marks(Struct, frozen=True):
    """Enough of an entry to tell whether it concerns a claim, even if the rest is malformed."""

    event: Any = None
    by: Any = None
    lineage: Any = None
    claim: Any = None


def digest_of_words(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


class Register:
    """Follows a ledger from its first entry, and checks each step of a dispatch that has enrolled a key.

    An export names its log last, so `logs` has the first enrolment to name each, for the caller to compare.
    """

    def __init__(self) -> None:
        self.logs: dict[str, int] = {}
        # Under the dispatch's id and under its identity, so that leaving one out of an entry excuses nothing.
        self._enrolled: dict[str, Enrolment] = {}
        self._used: set[bytes] = set()

    @property
    def checked(self) -> int:
        return len(self._used)

    def add(self, index: int, body: bytes, header: entries.Header) -> None:
        if header.type not in ("change", "custody"):
            return
        try:
            marks = msgspec.json.decode(body, type=_Marks)
        except (ValueError, RecursionError) as error:
            raise VerificationError("the entry is malformed") from error
        if header.type == "change":
            if marks.event == ENROLLED:
                self._enrol(index, entries.decode(body))
            return
        names = [marks.by, *(marks.lineage[-1:] if isinstance(marks.lineage, list) else ())]
        enrolments = {self._enrolled.get(name) for name in names if isinstance(name, str)}
        if any(enrolments) or marks.claim is not None:
            self._add_step(entries.decode(body), enrolments)

    def _enrol(self, index: int, change: entries.Entry | None) -> None:
        if not isinstance(change, Change):
            raise VerificationError("the enrolment is malformed")
        try:
            enrolment = msgspec.convert(change.details, Enrolment)
        except msgspec.ValidationError as error:
            raise VerificationError(f"the enrolment is malformed: {error}") from error
        if change.subject in self._enrolled or change.by in self._enrolled:
            raise VerificationError("the dispatch had already enrolled a key")
        self._enrolled |= {change.subject: enrolment, change.by: enrolment}
        self.logs.setdefault(enrolment.log, index)

    def _add_step(self, entry: entries.Entry | None, enrolments: set[Enrolment | None]) -> None:
        if not isinstance(entry, Custody):
            raise VerificationError("the step is malformed")
        if entry.claim is None:
            if entry.refused is None and entry.step not in _UNSIGNED:
                raise VerificationError("the dispatch had enrolled a key, and the step is not signed")
            return
        if len(enrolments) != 1 or (enrolment := next(iter(enrolments))) is None:
            raise VerificationError("the dispatch had not enrolled a key")
        statement = _statement_in(entry, entry.claim, enrolment.log)
        if not statement.is_signed(enrolment.public_key, entry.claim.signature):
            raise VerificationError("the signature is not the dispatch's, or is for something else")
        if (use := hashlib.sha256(statement.message).digest()) in self._used:
            raise VerificationError("the signature had already been used")
        self._used.add(use)


def _statement_in(entry: Custody, claim: Claim, log: str) -> Statement:
    begins_another = entry.step == "request-review" and claim.state != "implementing"
    if entry.attempt != claim.attempt + begins_another:
        raise VerificationError("the signature is for another attempt")
    note = entry.note or ""
    if digest_of_words(note) != claim.words and not was_scrubbed(note):
        raise VerificationError("the note is not the one that was signed")
    return Statement(
        log=log,
        item=entry.item,
        step=entry.step,
        attempt=claim.attempt,
        state=claim.state,
        artifact=entry.artifact or "",
        capability=entry.capability or "",
        words=claim.words,
    )
