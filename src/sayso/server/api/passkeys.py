"""Passkeys: enrolling one, and signing an approval with it."""

from typing import Any

from litestar import delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec import Struct

from sayso.consent.docket import Prove
from sayso.consent.records import CLOSED, Record
from sayso.consent.refusing import check_reviewer, refusal
from sayso.gate.wire import Body
from sayso.identity.passkeys import Passkey, Passkeys, check_may_enrol
from sayso.ledger.assertions import approval_of
from sayso.ledger.entries import Assertion
from sayso.model.errors import Stale
from sayso.server.visit import Visit
from sayso.store.seam import Transaction


class Enrolling(Body, frozen=True, kw_only=True):
    """`credential` is WebAuthn's RegistrationResponseJSON."""

    credential: dict[str, Any]
    label: str | None = None


class Challenging(Body, frozen=True, kw_only=True):
    """`digest` is of the request as the person saw it."""

    digest: str


class Ceremony(Struct, frozen=True):
    """`options` is for `navigator.credentials`, in WebAuthn's JSON form. It is good once, for five minutes."""

    options: dict[str, Any]


class PasskeyList(Struct, frozen=True):
    passkeys: list[Passkey]


@post("/v1/passkeys/options", status_code=200, sync_to_thread=True)
def passkey_options(visit: NamedDependency[Visit]) -> Ceremony:
    """Begin to enrol a passkey. Unless a one-time link began the session, the code is `link_required`."""
    with visit.core.store.write() as tx:
        check_may_enrol(tx, visit.principal)
        return Ceremony(passkeys_of(visit).enrolment_options(tx, visit.principal.identity))


@post("/v1/passkeys", status_code=200, sync_to_thread=True)
def enrol_passkey(visit: NamedDependency[Visit], data: JSONBody[Enrolling]) -> Passkey:
    """Enrol the passkey that the browser has made. Its public key goes into the ledger."""
    with visit.core.store.write() as tx:
        check_may_enrol(tx, visit.principal)
        return passkeys_of(visit).enrol(tx, visit.principal.identity, data.credential, data.label or "Passkey")


@get("/v1/passkeys", sync_to_thread=True)
def list_passkeys(visit: NamedDependency[Visit]) -> PasskeyList:
    """One's own passkeys, oldest first. A superadmin sees everybody's."""
    with visit.core.store.read() as tx:
        return PasskeyList(passkeys_of(visit).listed(tx, _reach(visit)))


@delete("/v1/passkeys/{id:str}", sync_to_thread=True)
def remove_passkey(visit: NamedDependency[Visit], id: FromPath[str]) -> None:
    """Remove a passkey of one's own or, as a superadmin, anybody's. What it has signed still verifies."""
    with visit.core.store.write() as tx:
        passkeys_of(visit).remove(tx, id, owner=_reach(visit), by=visit.principal.identity)


@post("/v1/requests/{id:str}/challenge", status_code=200, sync_to_thread=True)
def challenge(visit: NamedDependency[Visit], id: FromPath[str], data: JSONBody[Challenging]) -> Ceremony:
    """What a passkey must sign to approve this version of a request. Send its answer as `passkey` when approving.

    The code is `stale` if the request has changed since it was shown, and `no_passkey` if none is enrolled.
    """
    record, person = visit.record(id), visit.principal.identity
    request = record.request
    check_reviewer(record, person)
    if request.state in CLOSED:
        raise refusal(request)
    if data.digest != request.digest or request.state != "pending":
        raise Stale(f"request {request.id} has changed since it was shown; look at it again", request)
    with visit.core.store.write() as tx:
        return Ceremony(passkeys_of(visit).signing_options(tx, person, approval_of(request.id, request.digest)))


def prover(visit: Visit, answer: dict[str, Any]) -> Prove:
    """Checks the browser's answer to a challenge, inside the transaction that approves."""

    def prove(tx: Transaction, record: Record) -> Assertion:
        subject = approval_of(record.request.id, record.request.digest)
        return passkeys_of(visit).prove(tx, visit.principal.identity, subject, answer)

    return prove


def passkeys_of(visit: Visit) -> Passkeys:
    return Passkeys(visit.core.ledger, visit.node.settings.origin)


def _reach(visit: Visit) -> str | None:
    """Whose passkeys the caller may see and remove: None for everybody's."""
    return None if visit.principal.role == "superadmin" else visit.principal.identity


ROUTES = [passkey_options, enrol_passkey, list_passkeys, remove_passkey, challenge]
