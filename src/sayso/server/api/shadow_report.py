"""What enforcing would have saved and missed."""

from datetime import UTC, datetime

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromQuery

from sayso.server.visit import Visit
from sayso.shadow.report import Report, report_on


@get("/v1/shadow/report", sync_to_thread=True)
def shadow_report(
    visit: NamedDependency[Visit], candidate: FromQuery[bool] = False, since: FromQuery[datetime | None] = None
) -> Report:
    """Compares the verdicts that were not enforced, or the latest `candidate`'s, with what people decided.

    It is `ready` only with no false pass and enough refusals. A time without a zone is UTC.
    """
    since = since and since.replace(tzinfo=since.tzinfo or UTC)
    return report_on(visit.core.ledger, since=since, candidate=candidate)


ROUTES = [shadow_report]
