"""How high a failure rate could be, given what was seen."""

from math import ceil, exp, expm1, fsum, lgamma, log, log1p

from sayso.model.errors import InvalidInput

_HALVINGS = 60


def upper_bound(failures: int, n: int, confidence: float = 0.95) -> float:
    """The exact one-sided Clopper-Pearson bound on the rate behind `failures` in `n` trials. With none, it is 1."""
    if not 0 <= failures <= n:
        raise InvalidInput(f"there cannot be {failures} failures in {n} trials")
    _check_share("confidence", confidence)
    if failures == n:
        return 1.0
    if failures == 0:
        return -expm1(log1p(-confidence) / n)
    ways = [lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) for k in range(failures + 1)]
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        rate = (low + high) / 2
        if rate == high:
            break
        fail, succeed = log(rate), log1p(-rate)
        chance_of_so_few = fsum(exp(way + k * fail + (n - k) * succeed) for k, way in enumerate(ways))
        low, high = (rate, high) if chance_of_so_few > 1 - confidence else (low, rate)
    return high


def trials_needed(rate: float, confidence: float = 0.95) -> int:
    """The fewest trials that bring the bound down to `rate`, if none of them fails."""
    _check_share("rate", rate)
    _check_share("confidence", confidence)
    return ceil(log1p(-confidence) / log1p(-rate))


def _check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InvalidInput(f"a {name} lies between 0 and 1, which {value} does not")
