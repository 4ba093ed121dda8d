"""What had happened by the time of one step's input or output."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from heapq import merge
from typing import TYPE_CHECKING

import msgspec

from firstfault.run.history import EARLIER
from firstfault.run.order import position_of
from firstfault.run.step import AGENT, Step
from firstfault.values.content import Missing
from firstfault.values.index import FEW

if TYPE_CHECKING:
    from firstfault.run.run import Run

BASE_COMPARISONS = 100_000
COMPARISONS_PER_SPAN = 50

OVER_BUDGET = Missing("too many steps to compare; an equality in a `where`, or `item in` a list, needs no search")
UNRESOLVED_ORDER = Missing("the order of steps in different processes is unresolved")

Earlier = Iterator[tuple[Step, Missing | None]]
"""Calls, the latest first, each with any reason to doubt that it came before."""


class Budget(msgspec.Struct):
    """How many more comparisons one check may make in one trace. It keeps the cost of any contract linear."""

    left: int

    @classmethod
    def of(cls, run: Run) -> Budget:
        return cls(BASE_COMPARISONS + COMPARISONS_PER_SPAN * len(run.steps))

    def spend(self, comparisons: int = 1) -> bool:
        """Returns False if there were not that many left."""
        self.left -= comparisons
        return self.left >= 0 or not comparisons


class Vantage(msgspec.Struct, eq=False):
    run: Run
    step: Step
    at_input: bool
    budget: Budget
    of_answer: bool = False
    """Whether the step stands for an answer, which in a batch sees only its own invocation's calls."""
    no_output: Missing | None = None
    """Set for an answer that is not recorded. It would have come after every call."""

    def comes_after(self, call: Step) -> bool | None:
        """Whether the call had ended by now. None when nothing in the trace settles it."""
        run, step = self.run, self.step
        if call.order == EARLIER:
            return True
        if call is step or (self.of_answer and not run.is_behind_answer(call, step)):
            return False
        if not self.at_input and (self.no_output or call.agent is step or step.encloses(call)):
            return True
        return run.order.precedes(call, step)

    def earlier(self, calls: list[Step]) -> Earlier:
        """Yields those of `calls`, which are in run order, that came before. It ends on `OVER_BUDGET` if it must."""
        candidates = reversed(calls) if len(calls) <= FEW else self._may_be_earlier(calls)
        for tried, call in enumerate(candidates):
            # The first few are free, so that one long search does not leave the later, short ones undecided.
            if tried >= FEW and not self.budget.spend():
                yield call, OVER_BUDGET
                return
            if precedes := self.comes_after(call):
                yield call, None
            elif precedes is None:
                yield call, UNRESOLVED_ORDER

    def earlier_of_any(self, lists: Iterable[list[Step]]) -> Earlier:
        """As `earlier`, for the several lists of candidates that an index gives."""
        last = None
        for found in merge(*map(self.earlier, lists), key=lambda found: -found[0].order):
            if found != last:
                yield (last := found)

    def _may_be_earlier(self, calls: list[Step]) -> Iterator[Step]:
        """Yields the latest first. It skips by bisection the calls that began too late, or in another invocation."""
        run, step = self.run, self.step
        start, stop = 0, len(calls)
        if run.tree.one_clock and calls[0].order != EARLIER:
            if self.at_input or not self.no_output:
                stop = bisect_left(calls, self._end(), key=position_of)
            if self.of_answer and step.agent and run.is_pure_batch:
                start = bisect_left(calls, step.agent.order, key=position_of)
        return map(calls.__getitem__, reversed(range(start, stop)))

    def _end(self) -> float:
        """Returns the position in the run from which on nothing can have come before."""
        step = self.step
        if self.at_input or not (step.children or step.kind is AGENT):
            return step.order
        return self.run.last_inside.get(step, step.order) + 1  # A call with no span sits just after its model's.
