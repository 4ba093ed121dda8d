"""Limits on an analysis, ours or a user's own, and a record of which were reached."""

import time
from collections.abc import Callable, Hashable, Iterable
from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]
Amount = Annotated[float, msgspec.Meta(gt=0)]


class AnalysisBudget(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """None is no limit. The last three are for analysers that work in rounds; ours does not."""

    max_spans: Count | None = 200_000
    max_depth: Count | None = None
    max_diagnoses: Count | None = 500
    max_seconds: Amount | None = None
    max_iterations: Count | None = None
    max_cost_usd: Amount | None = None
    stagnation_limit: Count | None = None
    """Rounds in a row that find nothing new."""


class GuardStatus(msgspec.Struct, frozen=True, kw_only=True):
    reached: tuple[str, ...]
    """The names of the limits that were reached."""
    iterations: int
    cost_usd: float


class AnalysisGuard:
    """Loop `while not guard.exhausted`, calling `charge` once a round and `record` with what the round found."""

    def __init__(self, budget: AnalysisBudget, clock: Callable[[], float] = time.monotonic) -> None:
        self.budget = budget
        self._clock = clock
        self._started = clock()
        self._iterations = 0
        self._cost_usd = 0.0
        self._found: set[Hashable] = set()
        self._idle_rounds = 0

    @property
    def out_of_time(self) -> bool:
        limit = self.budget.max_seconds
        return limit is not None and self._clock() - self._started >= limit

    @property
    def exhausted(self) -> bool:
        return bool(self.status().reached)

    def charge(self, *, cost_usd: float = 0.0) -> None:
        self._iterations += 1
        self._cost_usd = round(self._cost_usd + cost_usd, 12)  # Ten charges of 0.1 must reach a limit of 1.

    def record(self, fingerprints: Iterable[Hashable]) -> None:
        known = len(self._found)
        self._found.update(fingerprints)
        self._idle_rounds = 0 if len(self._found) > known else self._idle_rounds + 1

    def status(self) -> GuardStatus:
        used = {
            "max_iterations": self._iterations,
            "max_cost_usd": self._cost_usd,
            "max_diagnoses": len(self._found),
            "stagnation_limit": self._idle_rounds,
        }
        reached = [name for name, amount in used.items() if amount >= (getattr(self.budget, name) or float("inf"))]
        if self.out_of_time:
            reached.append("max_seconds")
        return GuardStatus(reached=tuple(reached), iterations=self._iterations, cost_usd=self._cost_usd)
