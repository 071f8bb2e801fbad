import random
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sayso.ledger.log import Ledger
from sayso.shadow.calibration import calibrate
from sayso.shadow.calibration_choice import MOST_FALSE, Command, Sample, choose, commands_of
from sayso.store.database import open_store
from tests.support.opinions import failed, judged, scored, telling_calls


@pytest.fixture
def ledger():
    with closing(open_store()) as store:
        yield Ledger(store)


def drawn(rng, approved, refused, good, bad):
    kinds = [(False, good)] * approved + [(True, bad)] * refused
    return [Command(kind, (scored(score()),), rng.random() < 2 / 3) for kind, score in kinds]


def test_the_bound_holds_against_a_known_error_rate():
    """A refused command's score is u ** 8, so it reaches p with chance 1 - p ** (1 / 8): 8% at 0.5, 1% at 0.9."""
    rng, runs = random.Random(1), 200
    choices = [choose(drawn(rng, 90, 240, lambda: rng.uniform(0.4, 1), lambda: rng.random() ** 8)) for _ in range(runs)]
    made = [choice.recommendation for choice in choices if choice.recommendation]
    # `escalate` has three quarters of the rest, so a margin m needs a score of (m + 0.75) / 1.75.
    truths = [1 - max(best.probability, (best.margin + 0.75) / 1.75) ** (1 / 8) for best in made]
    assert len(made) > runs / 10
    assert all(best.bound <= MOST_FALSE for best in made)
    assert sum(truth > best.bound for truth, best in zip(truths, made, strict=True)) <= 0.05 * runs


@pytest.mark.parametrize("power", [0.2, 1, 8, 40])
def test_an_uninformative_judge_gets_no_recommendation(power):
    rng = random.Random(2)

    def score():
        return rng.random() ** power

    assert {choose(drawn(rng, 200, 200, score, score)).status for _ in range(20)} <= {"no_safe_pair", "failed_check"}


def test_the_pair_is_checked_on_commands_that_did_not_choose_it():
    def side(held_out, bad):
        return [Command(False, (scored(0.85),), held_out), Command(True, (scored(bad),), held_out)] * 60

    # A stricter pair would pass on the held-out side, but only by having seen it.
    assert choose(side(False, 0.1) + side(True, 0.84)).status == "failed_check"
    best = choose(side(False, 0.1) + side(True, 0.1)).recommendation
    assert (best.probability, best.checked.refused) == (0.8, 60)
    assert best.bound == pytest.approx(1 - 0.05 ** (1 / 60))


def test_repeats_are_one_trial_and_one_refusal_marks_it():
    repeats = [Sample("frob  x", scored(0.9, cached=True), "approved", False)] * 500
    [command] = commands_of([*repeats, Sample("frob x", scored(0.8), "refused", False)])
    assert (command.refused, command.opinions) == (True, (scored(0.8),))
    choice = choose([command])
    assert choice.status == "too_little_data"
    assert f"{choice.needed.refused} more that people refused" in choice.explanation
    assert 85 <= choice.needed.refused <= 90


def test_a_ledger_gives_the_table_and_a_recommendation(ledger):
    judged(ledger, [*telling_calls(), ("frob slow", failed(), "approved")], shadow=True)
    [curve] = calibrate(ledger).curves
    assert (curve.calls, curve.approved, curve.refused, curve.caveat) == (210, 100, 110, None)
    at = {(point.probability, point.margin): (point.prompts, point.false_approvals) for point in curve.points}
    assert (at[0.5, 0], at[0.8, 0.6]) == ((74, 36), (142, 0))
    assert (curve.choice.recommendation.probability, curve.choice.recommendation.margin) == (0.8, 0.6)
    assert not calibrate(ledger, since=datetime.now(UTC) + timedelta(hours=1)).curves


def test_models_criteria_and_bare_words_are_kept_apart(ledger):
    for change in ({}, {"model": "large"}, {"answered_by": "v2"}, {"criteria": "sha256:other"}, {"basis": "word"}):
        judged(ledger, [("frob", scored(1.0, **change), "approved")])
    words, *others = calibrate(ledger).curves
    assert (words.choice.status, words.points) == ("no_distribution", ())
    assert [(curve.calls, curve.choice.status) for curve in others] == [(1, "too_little_data")] * 4


def test_a_cleared_call_that_nobody_saw_is_no_evidence(ledger):
    judged(ledger, [("frob a", scored(0.97), None), ("frob b", scored(0.55), "approved")])
    [curve] = calibrate(ledger).curves
    assert (curve.approved, curve.unseen, curve.points[0].unseen) == (1, 1, 1)
    assert "cannot vouch for what lies above the thresholds then in force" in curve.caveat
