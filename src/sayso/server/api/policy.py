"""The policy in force, and those before it."""

from datetime import UTC, datetime
from typing import Annotated

from litestar import get, put
from litestar.di import NamedDependency
from litestar.params import JSONBody, QueryParameter
from msgspec import Meta, Struct

from sayso.gate import publishing
from sayso.gate.wire import Body, PolicyView
from sayso.server.api.requests import PageSize
from sayso.server.visit import Visit
from sayso.store import policy_versions
from sayso.store.policy_versions import Version

_HIGHEST = 2**31


class Publishing(Body, frozen=True, kw_only=True):
    """A policy file's `text`. With `replaces`, it is published only while that version is in force."""

    text: Annotated[str, Meta(max_length=1_000_000)]
    replaces: int | None = None


class PastPolicy(Struct, frozen=True):
    version: int
    text: str
    author: str
    created: datetime


class PolicyPage(Struct, frozen=True):
    """Pass `next` as `before` for the following page."""

    versions: list[PastPolicy]
    next: int | None


@get("/v1/policy", sync_to_thread=True)
def get_policy(visit: NamedDependency[Visit]) -> PolicyView:
    """The policy in force on every node."""
    return _view(visit, publishing.in_force(visit.core))


@put("/v1/policy", sync_to_thread=True)
def put_policy(visit: NamedDependency[Visit], data: JSONBody[Publishing]) -> PolicyView:
    """Publish a new version. A faulty one gives 400 `invalid_policy`, with its line, and changes nothing."""
    return _view(visit, publishing.publish(visit.core, data.text, by=visit.desk.by, replaces=data.replaces))


@get("/v1/policy/versions", sync_to_thread=True)
def list_policies(
    visit: NamedDependency[Visit],
    before: Annotated[int, QueryParameter(ge=1, le=_HIGHEST)] = _HIGHEST,
    limit: PageSize = 20,
) -> PolicyPage:
    """Every version that was published, newest first."""
    with visit.core.store.read() as tx:
        found = policy_versions.before(tx, visit.core.tenant, before, limit)
    versions = [
        PastPolicy(one.version, one.text, one.author, datetime.fromtimestamp(one.created, UTC)) for one in found
    ]
    return PolicyPage(versions, found[-1].version if found and found[-1].version > 1 else None)


def _view(visit: Visit, version: Version | None) -> PolicyView:
    digest = visit.core.hearsay.policy_of(version.text if version else "").digest
    if version is None:
        return PolicyView(0, "", digest, None, None)
    return PolicyView(
        version.version, version.text, digest, version.author, datetime.fromtimestamp(version.created, UTC)
    )


ROUTES = [get_policy, put_policy, list_policies]
