"""The `[[allow]]` entries that people gave while approving."""

from litestar import delete, get
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery
from msgspec import Struct

from sayso.consent.grants import Always, Grant
from sayso.policy.advice import as_toml
from sayso.server.visit import Visit


class GrantView(Struct, frozen=True):
    """Without a `session`, it holds for good. `toml` is the entry as a policy file would have it."""

    name: str
    session: str | None
    toml: str


class Grants(Struct, frozen=True):
    grants: list[GrantView]


@get("/v1/requests/{id:str}/grants", sync_to_thread=True)
def proposed_grants(visit: NamedDependency[Visit], id: FromPath[str], always: FromQuery[Always] = "forever") -> Grants:
    """What approving with `always` would keep. If no entry is safe to keep, the error says why."""
    return _listed(visit.desk.proposed_grants(visit.record(id), always))


@get("/v1/grants", sync_to_thread=True)
def list_grants(visit: NamedDependency[Visit]) -> Grants:
    """The grants in force, oldest first."""
    return _listed(visit.desk.grants())


@delete("/v1/grants/{name:str}", sync_to_thread=True)
def revoke_grant(visit: NamedDependency[Visit], name: FromPath[str]) -> None:
    """Take a grant back."""
    visit.desk.revoke(name)


def _listed(grants: list[Grant]) -> Grants:
    return Grants([GrantView(grant.allow.name, grant.session, "\n".join(as_toml(grant.allow))) for grant in grants])


ROUTES = [proposed_grants, list_grants, revoke_grant]
