"""How the judge is doing, and which thresholds suit it."""

from datetime import UTC, datetime

from litestar import get
from litestar.di import NamedDependency
from litestar.params import FromQuery

from sayso.judges.health import JudgeHealth
from sayso.server.visit import Visit
from sayso.shadow.calibration import Calibration, calibrate


@get("/v1/judge", sync_to_thread=True)
def judge_health(visit: NamedDependency[Visit]) -> JudgeHealth:
    """Whether the judge of the policy in force is answering. This does not ask it anything."""
    return visit.node.judges.health(visit.principal.tenant)


@get("/v1/judge/calibration", sync_to_thread=True)
def judge_calibration(visit: NamedDependency[Visit], since: FromQuery[datetime | None] = None) -> Calibration:
    """Replays the judge's logged answers against people's, for each model and criteria, and recommends thresholds.

    A time without a zone is UTC.
    """
    return calibrate(visit.core.ledger, since=since and since.replace(tzinfo=since.tzinfo or UTC))


ROUTES = [judge_health, judge_calibration]
