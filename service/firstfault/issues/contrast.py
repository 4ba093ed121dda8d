"""What sets some runs apart from the healthy runs of their workflow."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from firstfault.issues.chance import Share, chance_of_excess
from firstfault.issues.entries import Term
from firstfault.issues.traits import TOOL_CALLED

ALPHA = 0.01
"""The chance that anything is shown for runs that differ in nothing, however many traits are tried."""
MIN_GAP = 0.1
"""Among a million runs even a tiny difference is beyond chance, and it explains nothing."""
MAX_SHOWN = 5


class Cohort(NamedTuple):
    runs: int
    having: Mapping[Term, int]


class Difference(msgspec.Struct, frozen=True):
    trait: str
    value: str
    present: bool
    """False if it is the lack of this that sets the runs apart."""
    share: float
    healthy_share: float

    @property
    def gap(self) -> float:
        return self.share - self.healthy_share

    @property
    def words(self) -> str:
        if self.trait == TOOL_CALLED:
            return f"{'called' if self.present else 'did not call'} {self.value}"
        return f"{self.trait} is {self.value}"


def contrast(ours: Cohort, healthy: Cohort, own_step: str = "") -> list[Difference]:
    """Returns the traits that chance does not explain, the widest gap first.

    That the runs have `own_step`, the step at which they failed, goes without saying.
    """
    candidates: list[tuple[Term, bool, Share, Share]] = []
    for term in sorted({*ours.having, *healthy.having}):
        here, there = Share(ours.having.get(term, 0), ours.runs), Share(healthy.having.get(term, 0), healthy.runs)
        if " ".join(term) != own_step:
            candidates.append((term, True, here, there))
        if term[0] == TOOL_CALLED:  # Any other trait that is rare here has another value that is common.
            candidates.append((term, False, here.rest, there.rest))
    found = [
        Difference(*term, present, round(here.rate, 4), round(there.rate, 4))
        for term, present, here, there in candidates
        if here.rate - there.rate >= MIN_GAP and chance_of_excess(here, there) * len(candidates) < ALPHA
    ]
    # Which tools a run called is as often an effect of its fault as a cause, so they come last and hide nothing.
    tools = [one for one in found if one.trait == TOOL_CALLED]
    return [*_strongest([one for one in found if one.trait != TOOL_CALLED]), *_strongest(tools)]


def _strongest(found: list[Difference]) -> list[Difference]:
    """A trait that merely goes with the real one, as a model does with a release, shows a weaker gap of its own."""
    ranked = sorted(found, key=lambda one: -one.gap)[:MAX_SHOWN]
    return [one for one in ranked if one.gap >= ranked[0].gap / 3]
