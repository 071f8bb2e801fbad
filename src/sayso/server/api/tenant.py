"""The caller's tenant: its tier, its custody settings, and its halt."""

from typing import Any

from litestar import get, post, put
from litestar.di import NamedDependency
from litestar.params import JSONBody

from sayso.custody import anchor, halting
from sayso.custody.anchor import Tenant
from sayso.gate.wire import Body
from sayso.server.api.passkeys import Ceremony, passkeys_of
from sayso.server.visit import Visit
from sayso.store.tenant_states import Separation


class Configuring(Body, frozen=True, kw_only=True):
    """A setting that is left out stays as it is."""

    separation: Separation | None = None
    distinct_parties: bool | None = None
    require_anchor: bool | None = None


class Stopping(Body, frozen=True, kw_only=True):
    """`reason` goes into the ledger, and agents are told it."""

    reason: str | None = None


class Lifting(Body, frozen=True, kw_only=True):
    """`passkey` is WebAuthn's AuthenticationResponseJSON."""

    passkey: dict[str, Any]


@get("/v1/tenant", sync_to_thread=True)
def show_tenant(visit: NamedDependency[Visit]) -> Tenant:
    """The caller's tenant: its tier, its settings, and whether it is halted."""
    return _described(visit)


@put("/v1/tenant", sync_to_thread=True)
def configure_tenant(visit: NamedDependency[Visit], data: JSONBody[Configuring]) -> Tenant:
    """Change the custody settings. The change goes into the ledger."""
    with visit.core.store.write() as tx:
        anchor.configure(
            tx,
            visit.core.ledger,
            by=visit.principal.identity,
            separation=data.separation,
            distinct_parties=data.distinct_parties,
            require_anchor=data.require_anchor,
        )
    return _described(visit)


@post("/v1/tenant/halt", status_code=200, sync_to_thread=True)
def halt_tenant(visit: NamedDependency[Visit], data: JSONBody[Stopping]) -> Tenant:
    """Stop all permits and custody writes, which then give 503 `tenant_halted`. An earlier halt stands."""
    halting.halt(visit.core.ledger, data.reason, by=visit.principal.identity)
    return _described(visit)


@post("/v1/tenant/challenge", status_code=200, sync_to_thread=True)
def challenge_to_lift(visit: NamedDependency[Visit]) -> Ceremony:
    """What a passkey must sign to lift the halt in force. The code is `not_halted` or `no_passkey` if none can."""
    return Ceremony(halting.challenge(visit.core.ledger, passkeys_of(visit), visit.principal.identity))


@post("/v1/tenant/lift", status_code=200, sync_to_thread=True)
def lift_halt(visit: NamedDependency[Visit], data: JSONBody[Lifting]) -> Tenant:
    """Lift the halt, with the answer to its challenge. The code is `ledger_damaged` unless the ledger verifies."""
    halting.lift(visit.core.ledger, passkeys_of(visit), visit.principal.identity, data.passkey)
    return _described(visit)


def _described(visit: Visit) -> Tenant:
    with visit.core.store.read() as tx:
        return anchor.describe(tx, visit.principal.tenant, exposed=not visit.node.settings.is_private)


ROUTES = [show_tenant, configure_tenant, halt_tenant, challenge_to_lift, lift_halt]
