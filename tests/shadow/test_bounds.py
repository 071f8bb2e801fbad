from fractions import Fraction
from math import comb

import pytest

from sayso.model.errors import InvalidInput
from sayso.shadow.bounds import trials_needed, upper_bound


@pytest.mark.parametrize(("failures", "n"), [(0, 1), (0, 59), (1, 2), (1, 10), (5, 100), (99, 100), (30, 400)])
@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
def test_at_the_bound_so_few_failures_are_exactly_as_unlikely_as_promised(failures, n, confidence):
    rate = Fraction(upper_bound(failures, n, confidence))
    chance = sum(comb(n, k) * rate**k * (1 - rate) ** (n - k) for k in range(failures + 1))
    assert float(chance) == pytest.approx(1 - confidence, rel=1e-8)


def test_nothing_is_known_without_a_success():
    assert upper_bound(0, 0) == upper_bound(7, 7) == 1


def test_large_counts_do_not_overflow():
    assert upper_bound(2000, 100_000) == pytest.approx(0.02073, abs=2e-5)


@pytest.mark.parametrize(("rate", "needed"), [(0.05, 59), (0.01, 299), (0.1, 29)])
def test_the_trials_needed_are_the_fewest_that_reach_the_rate(rate, needed):
    assert trials_needed(rate) == needed
    assert upper_bound(0, needed) <= rate < upper_bound(0, needed - 1)


@pytest.mark.parametrize("arguments", [(2, 1), (-1, 1), (0, 1, 1.0), (0, 1, 0), (0, 1, float("nan"))])
def test_impossible_input_is_refused(arguments):
    with pytest.raises(InvalidInput):
        upper_bound(*arguments)
