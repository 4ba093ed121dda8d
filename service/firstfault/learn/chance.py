"""How likely a regularity is to be an accident."""

from math import comb, exp, lgamma, log

ALPHA = 0.05
"""The chance that one accident is kept, among all the candidates tried for one question."""
NEARLY_ALL = 0.8
"""The share of cases in which something must hold to be worth a trial."""


def nearly_all(held: int, cases: int) -> bool:
    return held > 0 and held >= NEARLY_ALL * cases


def rate(hits: int, trials: int) -> float:
    """An estimate that is never 0 or 1."""
    return (hits + 0.5) / (trials + 1)


def by_luck(held: int, cases: int, chance: float) -> float:
    """The probability of at least so many successes."""
    return min(1.0, sum(_binomial(count, cases, chance) for count in range(held, cases + 1)))


def _binomial(count: int, cases: int, chance: float) -> float:
    ways = lgamma(cases + 1) - lgamma(count + 1) - lgamma(cases - count + 1)
    return exp(ways + count * log(chance) + (cases - count) * log(1 - chance))


def by_drawing(held: int, drawn: int, holding: int, cases: int) -> float:
    """The probability that of `drawn` cases picked at random at least `held` hold. This is Fisher's exact test."""
    ways = sum(comb(holding, count) * comb(cases - holding, drawn - count) for count in range(held, drawn + 1))
    return ways / comb(cases, drawn)


def is_significant(probability: float, tried: int) -> bool:
    """With Bonferroni's correction."""
    return probability * max(tried, 1) < ALPHA
