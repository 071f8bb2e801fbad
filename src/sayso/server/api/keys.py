"""The keys of one's own tenant."""

from typing import Annotated

from litestar import delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import asdict

from sayso.gate.wire import Body
from sayso.identity import keys
from sayso.identity.keys import DEFAULT_EXPIRY, EXPIRY_PATTERN, KeyView, NewKey
from sayso.identity.principals import NAME_PATTERN, Role
from sayso.server.api.requests import PageSize
from sayso.server.visit import Visit


class Minting(Body, frozen=True, kw_only=True):
    """`expires` is a span such as `12h` or `90d`, or `never`. `workspace` is for the guardian endpoint."""

    name: Annotated[str, Meta(extra_json_schema={"pattern": f"^{NAME_PATTERN}$"})]
    role: Role
    expires: Annotated[str, Meta(extra_json_schema={"pattern": f"^(?:{EXPIRY_PATTERN})$"})] = DEFAULT_EXPIRY
    workspace: Annotated[str, Meta(extra_json_schema={"pattern": "^/"})] | None = None


class KeyPage(Struct, frozen=True):
    """Pass `next` as `after` for the following page."""

    keys: list[KeyView]
    next: str | None


@get("/v1/keys", sync_to_thread=True)
def list_keys(visit: NamedDependency[Visit], after: FromQuery[str | None] = None, limit: PageSize = 50) -> KeyPage:
    """Keys, oldest first, with those that have expired or been revoked."""
    with visit.core.store.read() as tx:
        found = keys.page(tx, visit.core.tenant, after, limit + 1)
    return KeyPage(found[:limit], found[limit - 1].id if len(found) > limit else None)


@post("/v1/keys", status_code=200, sync_to_thread=True)
def create_key(visit: NamedDependency[Visit], data: JSONBody[Minting]) -> NewKey:
    """Make a key, and its principal if the name is new.

    A person's name cannot be given an agent's role, nor the reverse: that gives 409 `conflict`.
    """
    with visit.core.store.write() as tx:
        principal, key = keys.create(
            tx,
            visit.core.ledger,
            data.name,
            data.role,
            by=visit.principal.identity,
            expires=data.expires,
            workspace=data.workspace,
        )
        return NewKey(**asdict(keys.describe(tx, principal.tenant, principal.key)), key=key)


@delete("/v1/keys/{id:str}", sync_to_thread=True)
def revoke_key(visit: NamedDependency[Visit], id: FromPath[str]) -> None:
    """End a key, and the console sessions that it began, at once and on every node."""
    with visit.core.store.write() as tx:
        keys.revoke(tx, visit.core.ledger, id, by=visit.principal.identity)


ROUTES = [list_keys, create_key, revoke_key]
