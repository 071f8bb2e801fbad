from contextlib import closing
from datetime import UTC, datetime

import pytest

from sayso.judges.health import Streak, health_of
from sayso.judges.panel import ask
from sayso.judges.question import Question
from sayso.ledger.log import Ledger
from sayso.model.opinion import WITHHELD
from sayso.policy.document import Backend, Judging
from sayso.store.database import open_store
from tests.support.opinions import failed, opined, scored

JUDGING = Judging((Backend("openai", "http://127.0.0.1:9/v1", "small"),))
SOUND, CACHED, STOOD_IN = scored(0.9), scored(0.9, cached=True), scored(0.9, failover=True)


@pytest.fixture
def ledger():
    with closing(open_store()) as store:
        yield Ledger(store)


@pytest.mark.parametrize(
    ("oldest_first", "status"),
    [
        ([], "unasked"),
        ([SOUND, failed(), failed()], "ok"),
        ([SOUND, failed(), failed("outage"), failed()], "failing"),
        ([failed(), failed(), failed(), CACHED], "failing"),
        ([failed(), failed(), failed(), SOUND], "ok"),
        ([failed(), failed(), failed(), scored(0.9, carried=True)], "failing"),
        ([SOUND, failed(), failed(carried=True), failed(carried=True)], "ok"),
        ([failed(code) for code in WITHHELD], "unasked"),
        ([STOOD_IN] * 3, "failover"),
        ([*[STOOD_IN] * 3, SOUND], "ok"),
    ],
)
def test_receipts_give_the_status(ledger, oldest_first, status):
    opined(ledger, *oldest_first)
    assert health_of(JUDGING, ledger).status == status
    assert health_of(None, ledger).status == "off"


def test_a_question_too_long_to_send_is_not_the_judges_failure(ledger):
    opinion = ask(JUDGING, Question(command="frob " * 100_000))
    opined(ledger, opinion, opinion, opinion)
    own = Streak().after({opinion.code: 3}, datetime.now(UTC))
    assert health_of(JUDGING, ledger, own).status == "unasked"


def test_unrecorded_failures_count_until_anyone_gets_an_answer(ledger):
    own = Streak().after({"outage": 2}, datetime.now(UTC)).after({"outage": 1}, datetime.now(UTC))
    assert health_of(JUDGING, ledger, own).status == "failing"
    assert own.after({"cached": 1}, datetime.now(UTC)) == own
    assert health_of(JUDGING, ledger, own.after({"answered": 1}, datetime.now(UTC))).status == "ok"
    opined(ledger, SOUND)
    assert health_of(JUDGING, ledger, own).status == "ok"
