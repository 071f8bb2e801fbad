from datetime import UTC, datetime

import pytest

from sayso.shadow import report as reports
from sayso.shadow.report import RuleAsks, Savings, report
from sayso.shadow.trials import Trial
from tests.support.policies import effect, policy_of


def trial(verdict, answer=None, **fields):
    plain = {"summary": "ls", "effects": (), "rules": (), "reviewed": answer is not None, "waited": None}
    return Trial(time=datetime.now(UTC), verdict=verdict, answer=answer, source="test", **plain | fields)


def refusals(count, **fields):
    return [trial("ask", "refused", **fields)] * count


@pytest.mark.parametrize(
    ("trials", "status", "missing"),
    [
        ([], "no_evidence", 59),
        ([trial("allow", "approved")] * 1000, "too_few_refusals", 59),
        ([trial("ask", reviewed=True)] * 100, "too_few_refusals", 59),
        (refusals(58), "too_few_refusals", 1),
        ([*refusals(58), trial("deny", "refused")], "ready", 0),
        ([*refusals(1000), trial("allow", "refused")], "false_passes", 0),
        (refusals(100, enforced=True), "no_evidence", 59),
        ([*refusals(1), *refusals(100, amended=True)], "too_few_refusals", 58),
        ([*refusals(59), trial("allow", "refused", enforced=True)], "false_passes", 0),
    ],
)
def test_ready_takes_enough_refusals_and_no_false_pass(trials, status, missing):
    found = report(trials)
    assert (found.status, found.ready, found.bound.refusals_missing) == (status, status == "ready", missing)
    assert "59 refusals" in found.explanation
    assert not found.ready or found.bound.upper <= 0.05


def test_each_decision_counts_where_it_belongs():
    found = report(
        [
            trial("allow", "approved", waited=30),
            trial("allow", "refused", waited=5, summary="rm notes"),
            trial("allow", reviewed=True),
            trial("allow"),
            trial("ask", "approved", waited=15, rules=("a", "b")),
            trial("ask", rules=("b",), summary="curl"),
            trial("ask", reviewed=True, rules=("unanswered",)),
            trial("ask", "refused", rules=("right",)),
            trial("deny", "approved", summary="wanted"),
            trial("deny", summary="unseen"),
            trial("allow", "approved", waited=99, enforced=True),
        ]
    )
    assert (found.decisions, found.enforced, found.verdicts) == (10, 1, {"allow": 4, "ask": 4, "deny": 2})
    assert found.savings == Savings(7, 1, 1 / 7, 50, 30)
    listed = (found.false_passes, found.denied_approved, found.denied_unasked)
    assert [[one.summary for one in some.latest] for some in listed] == [["rm notes"], ["wanted"], ["unseen"]]
    assert (found.needless_asks.approved, found.needless_asks.unasked) == (1, 1)
    assert found.needless_asks.by_rule == (RuleAsks("b", 1, 1, "curl"), RuleAsks("a", 1, 0, "ls"))
    assert (found.unexercised.decisions, found.unexercised.allowed, found.unexercised.rules) == (5, 2, None)
    assert (found.bound.refusals, found.bound.upper) == (2, pytest.approx(0.95**0.5))


def test_it_names_the_entries_that_never_fired():
    entries = [("rule", "r-used", "a"), ("rule", "r-idle", "b"), ("allow", "a-used", "a"), ("allow", "a-idle", "b")]
    policy = policy_of(
        "".join(
            f'[[{table}]]\nname = "{name}"\nwhen = {{ tool = "{tool}" }}\n' + "weight = 1\n" * (table == "rule")
            for table, name, tool in entries
        )
    )
    trials = [trial("allow", effects=(effect(tool="a"),)), trial("allow", effects=(effect(tool="b"),), enforced=True)]
    idle = report(trials, policy).unexercised
    assert {*idle.rules, *idle.allows} & {name for _, name, _ in entries} == {"r-idle", "a-idle"}


def test_a_capped_list_keeps_the_true_count(monkeypatch):
    monkeypatch.setattr(reports, "MOST_FALSE_PASSES", 2)
    found = report(trial("allow", "refused", receipt=index) for index in range(5)).false_passes
    assert (found.count, {one.receipt for one in found.latest}) == (5, {3, 4})
