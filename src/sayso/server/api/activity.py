"""Every decision: a list, its counts over time, and an export."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromQuery, QueryParameter
from litestar.response import Stream

from sayso.ledger.search import Filter
from sayso.model.decision import Verdict
from sayso.server.activity.listing import ActivityPage, page_of
from sayso.server.activity.spreadsheet import csv_of
from sayso.server.activity.summary import Period, Summary, summarise
from sayso.server.api.requests import PageSize
from sayso.server.visit import Visit

_Words = Annotated[str, QueryParameter(max_length=500)]


@get("/v1/activity", sync_to_thread=True)
def list_activity(
    visit: NamedDependency[Visit],
    q: _Words = "",
    verdict: FromQuery[Verdict | None] = None,
    rule: _Words = "",
    since: FromQuery[datetime | None] = None,
    until: FromQuery[datetime | None] = None,
    before: Annotated[int | None, QueryParameter(ge=0, le=2**53)] = None,
    limit: PageSize = 50,
) -> ActivityPage:
    """Decisions, newest first, each checked against the signed checkpoint. A time without a zone is UTC.

    `q` holds words that must all appear. One call searches at most 2,000 decisions, and `next` goes on from there.
    """
    return page_of(visit.core.ledger, _filter(verdict, rule, since, until, before), q, limit)


@get("/v1/activity/summary", sync_to_thread=True)
def summarise_activity(
    visit: NamedDependency[Visit],
    period: FromQuery[Period] = "24h",
    utc_offset: Annotated[int, QueryParameter(ge=-1440, le=1440)] = 0,
) -> Summary:
    """Verdicts over time, and the rules that ask most. `utc_offset` is the reader's, in minutes ahead of UTC."""
    with visit.core.store.read() as tx:
        return summarise(tx, visit.core.tenant, period, datetime.now(UTC), timedelta(minutes=utc_offset))


@get("/v1/activity.csv", media_type="text/csv")
async def export_activity(
    visit: NamedDependency[Visit],
    q: _Words = "",
    verdict: FromQuery[Verdict | None] = None,
    rule: _Words = "",
    since: FromQuery[datetime | None] = None,
    until: FromQuery[datetime | None] = None,
) -> Stream:
    """Every decision that matches, as CSV. Text that a spreadsheet would take for a formula gets a `'` before it."""
    return Stream(
        csv_of(visit.core.ledger, _filter(verdict, rule, since, until, None), q),
        media_type="text/csv",
        headers={"Content-Disposition": 'attachment; filename="sayso-activity.csv"'},
    )


def _filter(
    verdict: Verdict | None, rule: str, since: datetime | None, until: datetime | None, before: int | None
) -> Filter:
    since, until = (moment and moment.replace(tzinfo=moment.tzinfo or UTC) for moment in (since, until))
    return Filter(verdict=verdict, rule=rule or None, since=since, until=until, before=before)


ROUTES = [list_activity, summarise_activity, export_activity]
