"""Passkey signatures in the ledger, checked against the enrolments before them. docs/ledger.md specifies them."""

import base64
import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from sayso.ledger import entries, search
from sayso.ledger.entries import Assertion, Change, Step
from sayso.ledger.framing import framed
from sayso.ledger.log import Ledger
from sayso.model.errors import NotFound, VerificationError
from sayso.store.seam import Transaction

ENROLLED = "passkey.enrolled"
REMOVED = "passkey.removed"
HALTED = "tenant.halted"
LIFTED = "tenant.lifted"
_ALL = 2**31 - 1


class Subject(Struct, frozen=True):
    """What a person signs for: the kind of act, the thing's name, and the digest of what they were shown."""

    domain: str
    name: str
    digest: str


class Enrolment(Struct, frozen=True):
    """The details of a `passkey.enrolled` change. `credential` and `public_key`, a COSE key, are base64url."""

    log: str
    person: str
    credential: str
    public_key: str
    relying_party: str
    origin: str


class Halting(Struct, frozen=True):
    """The details by which a `tenant.halted` change and its `tenant.lifted` name one halt."""

    since: str
    cause: str


class _Lifting(Halting, frozen=True):
    assertion: Assertion | None = None


class _Marks(Struct, frozen=True):
    """Enough of an entry to tell whether it concerns passkeys, even if the rest is malformed."""

    event: Any = None
    assertion: Any = None


_marks = msgspec.json.Decoder(_Marks)


def approval_of(request: str, digest: str) -> Subject:
    return Subject("sayso/approval/v1", request, digest)


def lifting_of(halting: Halting) -> Subject:
    return Subject("sayso/lift/v1", halting.since, "sha256:" + hashlib.sha256(halting.cause.encode()).hexdigest())


def challenge_for(log: str, subject: Subject, person: str, nonce: str) -> bytes:
    return hashlib.sha256(framed(subject.domain, log, subject.name, subject.digest, person, nonce)).digest()


def passkey_id(credential: str) -> str:
    """A short name for a credential, whose own id may run to a kilobyte."""
    return hashlib.sha256(credential.encode(errors="replace")).hexdigest()[:16]


def check(assertion: Assertion, enrolment: Enrolment, subject: Subject, person: str) -> int:
    """Raise unless this person signed for this subject with the enrolled passkey. Returns its signature counter."""
    # Slow to import, and most ledgers hold no assertion.
    from webauthn import verify_authentication_response
    from webauthn.helpers.exceptions import WebAuthnException
    from webauthn.helpers.structs import AuthenticationCredential, AuthenticatorAssertionResponse

    if (enrolment.person, enrolment.credential) != (person, assertion.credential):
        raise VerificationError(f"the passkey was not enrolled by {person}")
    try:
        signed = map(from_base64url, (assertion.client_data, assertion.authenticator_data, assertion.signature))
        response = AuthenticatorAssertionResponse(*signed)
        return verify_authentication_response(
            credential=AuthenticationCredential(assertion.credential, from_base64url(assertion.credential), response),
            expected_challenge=challenge_for(enrolment.log, subject, person, assertion.nonce),
            expected_rp_id=enrolment.relying_party,
            expected_origin=enrolment.origin,
            credential_public_key=from_base64url(enrolment.public_key),
            credential_current_sign_count=0,
            require_user_verification=True,
        ).new_sign_count
    except WebAuthnException as error:
        raise VerificationError(str(error)) from error
    except Exception as error:  # The library lets its parsers' own errors through.
        raise VerificationError("the signature or its key is malformed") from error


class Roll:
    """Follows a ledger from its first entry, and checks each assertion against the passkeys then enrolled.

    An export names its log last, so `logs` has the first enrolment to name each, for the caller to compare.
    `halting` is the halt that has not been lifted.
    """

    def __init__(self) -> None:
        self.logs: dict[str, int] = {}
        self.halting: Halting | None = None
        self._enrolled: dict[str, Enrolment] = {}
        self._removed: set[str] = set()
        self._nonces: set[str] = set()

    @property
    def checked(self) -> int:
        return len(self._nonces)

    @property
    def has_passkey(self) -> bool:
        return bool(self._enrolled.keys() - self._removed)

    def add(self, index: int, body: bytes, header: entries.Header) -> None:
        if header.type == "step" and _marks_of(body).assertion is not None:
            self._add_signed(entries.decode(body))
        elif header.type == "change":
            event = _marks_of(body).event
            if event in (ENROLLED, REMOVED):
                self._add_change(index, entries.decode(body))
            elif event in (HALTED, LIFTED):
                self._add_halt_or_lift(entries.decode(body))

    def _add_signed(self, step: entries.Entry | None) -> None:
        if not isinstance(step, Step) or step.assertion is None:
            raise VerificationError("the signed step is malformed")
        _check_approval(step, step.assertion, self._enrolment_for(step.assertion))
        self._spend(step.assertion)

    def _add_halt_or_lift(self, change: entries.Entry | None) -> None:
        if not isinstance(change, Change):
            raise VerificationError("the record of the halt is malformed")
        try:
            details = msgspec.convert(change.details, _Lifting)
        except msgspec.ValidationError as error:
            raise VerificationError(f"the record of the halt is malformed: {error}") from error
        halting = Halting(details.since, details.cause)
        if change.event == HALTED:
            self.halting = halting
            return
        if halting != self.halting:
            raise VerificationError("it lifts a halt that was not in force")
        if details.assertion is not None:
            check(details.assertion, self._enrolment_for(details.assertion), lifting_of(halting), change.by)
            self._spend(details.assertion)
        elif self.has_passkey:
            raise VerificationError("it lifts a halt without a passkey, although one was enrolled")
        self.halting = None

    def _enrolment_for(self, assertion: Assertion) -> Enrolment:
        passkey = passkey_id(assertion.credential)
        if passkey not in self._enrolled:
            raise VerificationError("the passkey had not been enrolled")
        if passkey in self._removed:
            raise VerificationError("the passkey had been removed")
        return self._enrolled[passkey]

    def _spend(self, assertion: Assertion) -> None:
        if assertion.nonce in self._nonces:
            raise VerificationError("the signature had already been used")
        self._nonces.add(assertion.nonce)

    def _add_change(self, index: int, change: entries.Entry | None) -> None:
        if isinstance(change, Change) and change.event == REMOVED:
            self._removed.add(change.subject)
            return
        enrolment = _enrolment_in(change)
        if self._enrolled.setdefault(passkey_id(enrolment.credential), enrolment) is not enrolment:
            raise VerificationError("the passkey had already been enrolled")
        self.logs.setdefault(enrolment.log, index)


def check_step(ledger: Ledger, tx: Transaction, step: Step) -> None:
    """Raise `VerificationError` unless a recorded step's assertion holds. Reads only its request and its enrolment.

    It takes the store's word that the passkey had not been removed, which `Roll` does not.
    """
    if step.assertion is None:
        raise VerificationError("the step is not signed with a passkey")
    steps = search.newest_first(tx, ledger.tenant, search.Filter(request=step.request), _ALL)
    uses = [index for index, body in steps if _nonce_in(body) == step.assertion.nonce]
    if len(uses) != 1:
        raise VerificationError("the signature was used more than once" if uses else "the step is not in the ledger")
    row = tx.one(
        "SELECT enrolled, removed FROM passkeys WHERE tenant = ? AND id = ?",
        (ledger.tenant, passkey_id(step.assertion.credential)),
    )
    if row is None or row[0] > uses[0]:
        raise VerificationError("the passkey had not been enrolled")
    if row[1] is not None and row[1] < uses[0]:
        raise VerificationError("the passkey had been removed")
    _check_approval(step, step.assertion, enrolment_at(ledger, tx, row[0]))


def enrolment_at(ledger: Ledger, tx: Transaction, index: int) -> Enrolment:
    """The enrolment in this entry, once that is proved to be under the signed checkpoint."""
    try:
        shown = ledger.inclusion_in(tx, index)
    except NotFound as error:
        raise VerificationError("the passkey's enrolment is not in the ledger") from error
    enrolment = _enrolment_in(entries.decode(shown.body))
    if enrolment.log != shown.head.checkpoint.origin:
        raise VerificationError("the passkey was enrolled in another ledger")
    return enrolment


def to_base64url(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def from_base64url(text: str) -> bytes:
    """Raises ValueError unless the text is canonical, and unpadded."""
    raw = base64.urlsafe_b64decode(text + "==")
    if to_base64url(raw) != text:
        raise ValueError("not base64url")
    return raw


def _check_approval(step: Step, assertion: Assertion, enrolment: Enrolment) -> None:
    if step.event not in ("approved", "endorsed") or step.by is None:
        raise VerificationError("the step is not a person's approval")
    check(assertion, enrolment, approval_of(step.request, step.digest), step.by)


def _enrolment_in(entry: entries.Entry | None) -> Enrolment:
    if not isinstance(entry, Change) or entry.event != ENROLLED:
        raise VerificationError("the record of the passkey is malformed")
    try:
        return msgspec.convert(entry.details, Enrolment)
    except msgspec.ValidationError as error:
        raise VerificationError(f"the enrolment is malformed: {error}") from error


def _marks_of(body: bytes) -> _Marks:
    try:
        return _marks.decode(body)
    except (ValueError, RecursionError) as error:
        raise VerificationError("the entry is malformed") from error


def _nonce_in(body: bytes) -> str | None:
    step = entries.decode(body)
    return step.assertion.nonce if isinstance(step, Step) and step.assertion else None
