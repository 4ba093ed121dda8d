"""Whether two shares differ by more than chance explains."""

from math import exp, lgamma
from typing import NamedTuple


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def rate(self) -> float:
        return self.part / self.whole if self.whole else 0.0

    @property
    def rest(self) -> "Share":
        return Share(self.whole - self.part, self.whole)


def chance_of_excess(ours: Share, theirs: Share) -> float:
    """Returns how often chance alone puts our share so far above theirs: Fisher's exact test, for millions of runs.

    A share that is not above theirs gives 1.
    """
    if ours.rate <= theirs.rate or not theirs.whole:
        return 1.0
    holding, cases, drawn = ours.part + theirs.part, ours.whole + theirs.whole, ours.whole
    term = exp(_log_ways(holding, ours.part) + _log_ways(cases - holding, drawn - ours.part) - _log_ways(cases, drawn))
    total = 0.0
    for held in range(ours.part, min(holding, drawn) + 1):
        total += term
        term *= (holding - held) * (drawn - held) / ((held + 1) * (cases - holding - drawn + held + 1))
        if term <= total * 1e-12:  # The terms only fall from here on.
            break
    return min(total, 1.0)


def _log_ways(cases: int, chosen: int) -> float:
    return lgamma(cases + 1) - lgamma(chosen + 1) - lgamma(cases - chosen + 1)
