"""Who may use which route. A route that is not listed here keeps the server from starting."""

from collections.abc import Iterable

from msgspec import Struct

from sayso.custody.steps import TERMS
from sayso.identity.principals import ROLES, Role
from sayso.model.errors import SaysoError


class Access(Struct, frozen=True):
    """`roles` is None if no credential is needed. With `open_if_private`, none is while the server is on loopback.

    A `page` sends a stranger to sign in. A route for a `browser` takes a console session, and never a key.
    With `api_key_header`, the key may also come as `X-API-Key`. A `custody` route needs a tenant that is
    `human_anchored`, wherever that tier is enforced, and no role is exempt.
    """

    roles: frozenset[Role] | None
    page: bool = False
    browser: bool = False
    open_if_private: bool = False
    api_key_header: bool = False
    custody: bool = False


def at_least(role: Role) -> frozenset[Role]:
    return frozenset(ROLES[ROLES.index(role) :])


_PUBLIC = Access(None)
_ANYONE = Access(at_least("agent"))
_X_API_KEY = Access(at_least("agent"), api_key_header=True)
_PEOPLE = Access(at_least("user"))
_ADMINS = Access(at_least("superadmin"))
_SIGNED_IN = Access(at_least("user"), browser=True)
_CUSTODY = Access(at_least("agent"), custody=True)
_PAGE = Access(at_least("user"), page=True)

TABLE: dict[str, Access] = {
    "GET /healthz": _PUBLIC,
    "GET /openapi.json": _PUBLIC,
    "GET /metrics": Access(at_least("user"), open_if_private=True),
    "GET /v1/me": _ANYONE,
    # Asking. An agent reaches only the requests that it made.
    "POST /v1/check": _ANYONE,
    "POST /v1/calls": _ANYONE,
    "POST /v1/calls/ran": _ANYONE,
    "POST /v1/requests": _ANYONE,
    "GET /v1/requests": _ANYONE,
    "GET /v1/requests/{id}": _ANYONE,
    "POST /v1/requests/{id}/cancel": _ANYONE,
    "POST /v1/requests/{id}/start": _ANYONE,
    "POST /v1/requests/{id}/heartbeat": _ANYONE,
    "POST /v1/requests/{id}/finish": _ANYONE,
    "POST /v1/requests/{id}/abandon": _ANYONE,
    "POST /v1/requests/{id}/resume": _ANYONE,
    # Asking without effect: an outside contract's verdict, and shadow mode.
    "POST /tsc/validate": _X_API_KEY,
    "GET /tsc/version": _X_API_KEY,
    "POST /reference/tsc/validate": _X_API_KEY,
    "GET /reference/tsc/version": _X_API_KEY,
    "POST /v1/shadow": _ANYONE,
    "POST /v1/shadow/{index}/observed": _ANYONE,
    "GET /v1/shadow/report": _PEOPLE,
    "PUT /v1/shadow/candidate": _ADMINS,
    "DELETE /v1/shadow/candidate": _ADMINS,
    # For agents that expect a model to guard their commands.
    "POST /v1/chat/completions": _ANYONE,
    "GET /v1/models": _ANYONE,
    # Answering.
    "POST /v1/requests/{id}/approve": _PEOPLE,
    "POST /v1/requests/{id}/edit": _PEOPLE,
    "POST /v1/requests/{id}/reject": _PEOPLE,
    "POST /v1/requests/{id}/resolve": _PEOPLE,
    "POST /v1/requests/{id}/challenge": _PEOPLE,
    "GET /v1/requests/{id}/grants": _PEOPLE,
    "GET /v1/events": _PEOPLE,
    # Policy.
    "GET /v1/policy": _ANYONE,
    "PUT /v1/policy": _ADMINS,
    "GET /v1/policy/versions": _PEOPLE,
    "GET /v1/grants": _PEOPLE,
    "DELETE /v1/grants/{name}": _PEOPLE,
    "GET /v1/playground": _PEOPLE,
    "POST /v1/playground/score": _PEOPLE,
    "POST /v1/playground/history": _PEOPLE,
    "POST /v1/playground/generate": _PEOPLE,
    "GET /v1/judge": _PEOPLE,
    "GET /v1/judge/calibration": _PEOPLE,
    # Proof. An agent reaches only the entries about its own requests.
    "GET /v1/ledger/checkpoint": _ANYONE,
    "GET /v1/ledger/consistency": _ANYONE,
    "GET /v1/ledger/entries/{index}": _ANYONE,
    "GET /v1/ledger/entries": _PEOPLE,
    "GET /v1/ledger/export": _PEOPLE,
    "GET /v1/activity": _PEOPLE,
    "GET /v1/activity/summary": _PEOPLE,
    "GET /v1/activity.csv": _PEOPLE,
    # Custody. A step's roles are exact, so that no one key can both do the work and vouch for it.
    "POST /v1/dispatches": _CUSTODY,
    "GET /v1/dispatches": _ANYONE,
    "GET /v1/dispatches/{id}": _ANYONE,
    "DELETE /v1/dispatches/{id}": _ANYONE,
    "POST /v1/dispatches/{id}/reinstate": Access(at_least("user"), custody=True),
    "POST /v1/dispatches/{id}/public-key": Access(frozenset({"agent", "orchestrator"}), custody=True),
    "POST /v1/work": Access(at_least("orchestrator"), custody=True),
    "GET /v1/work": _ANYONE,
    "GET /v1/work/{id}": _ANYONE,
    "GET /v1/work/{id}/history": _ANYONE,
    "POST /v1/work/{id}/capabilities": Access(frozenset({"agent", "orchestrator", "user"}), custody=True),
    **{f"POST /v1/work/{{id}}/{step}": Access(frozenset(terms.roles), custody=True) for step, terms in TERMS.items()},
    # The tenant.
    "GET /v1/tenant": _ANYONE,
    "PUT /v1/tenant": _ADMINS,
    "POST /v1/tenant/halt": _PEOPLE,
    "POST /v1/tenant/challenge": _PEOPLE,
    "POST /v1/tenant/lift": _PEOPLE,
    # Credentials.
    "GET /v1/keys": _ADMINS,
    "POST /v1/keys": _ADMINS,
    "DELETE /v1/keys/{id}": _ADMINS,
    "GET /v1/passkeys": _PEOPLE,
    "POST /v1/passkeys/options": _SIGNED_IN,
    "POST /v1/passkeys": _SIGNED_IN,
    "DELETE /v1/passkeys/{id}": _PEOPLE,
    "POST /v1/session": _PUBLIC,
    "DELETE /v1/session": _SIGNED_IN,
    # The console.
    "GET /sign-in": _PUBLIC,
    "GET /static/{file}": _PUBLIC,
    "GET /": _PAGE,
    "GET /requests/{id}": _PAGE,
    "GET /activity": _PAGE,
    "GET /playground": _PAGE,
    "GET /shadow": _PAGE,
    "GET /judge": _PAGE,
    "GET /work": _PAGE,
    "GET /work/{id}": _PAGE,
    "GET /settings": _PAGE,
}


class UnlistedRoute(SaysoError):
    code = "unlisted_route"


def check_listed(routes: Iterable[str]) -> None:
    """Each is a method and a path, as in the table."""
    if missing := sorted(set(routes) - TABLE.keys()):
        raise UnlistedRoute(f"nobody has said who may use {', '.join(missing)}; add it to the table in {__name__}")
