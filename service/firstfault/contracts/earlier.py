"""Go through the calls that came before a step, and find among them those that have a value."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import Any

from firstfault.contracts.index import FEW, Index
from firstfault.contracts.scope import OVER_BUDGET, UNRESOLVED_ORDER, Scope
from firstfault.run.history import EARLIER
from firstfault.run.step import Step
from firstfault.values.content import REDACTED, Missing

Earlier = Iterator[tuple[Step, Missing | None]]


def earlier(scope: Scope, calls: list[Step]) -> Earlier:
    """Those of the calls that came before, the latest first, each with any reason to doubt that."""
    trial = scope.trial
    for tried, call in enumerate(reversed(calls) if len(calls) <= FEW else scope.may_come_after(calls)):
        # The first few are free, so that one long search does not leave the later, short ones undecided.
        if tried >= FEW:
            trial.comparisons -= 1
            if trial.comparisons < 0:
                yield call, OVER_BUDGET
                return
        if call.order == EARLIER or (precedes := scope.comes_after(call)):
            yield call, None
        elif precedes is None:
            yield call, UNRESOLVED_ORDER


def earlier_of_any(scope: Scope, lists: Iterable[list[Step]]) -> Earlier:
    """As `earlier`, for candidates that an index gave."""
    last = None
    for found in merge(*[earlier(scope, calls) for calls in lists], key=lambda found: -found[0].order):
        if found != last:
            yield (last := found)


def holder(scope: Scope, index: Index[Step], value: Any) -> Step | Missing | None:
    """An earlier call that has the value. `Missing` if the search was given up."""
    for calls in index.holding(value):
        # Where clocks differ, later calls cannot be skipped. The first is the likeliest to have come before.
        for some in (calls,) if index.is_short else (calls[:1], calls):
            for call, doubt in earlier(scope, some):
                if doubt is OVER_BUDGET:
                    return doubt
                if not doubt and index.has(call, value):
                    return call
    return None


def hidden(scope: Scope, index: Index[Step]) -> Missing | None:
    """Why an earlier call may have a value that was not found."""
    doubtful = [calls for calls in (index.unreadable, unordered(scope, index)) if calls]
    for call, doubt in earlier_of_any(scope, doubtful) if doubtful else ():
        for pool in (doubt,) if doubt else index.pools(call):
            if isinstance(pool, Missing) or pool.is_redacted:
                return pool if isinstance(pool, Missing) else REDACTED
    return None


def unordered(scope: Scope, index: Index[Step]) -> list[Step]:
    """The calls of other processes, of which the trace may not say whether they came before."""
    if scope.trial.run.tree.one_clock:
        return []
    process, memo = scope.step.span.source.process, scope.trial.memo
    if (calls := memo.get((index, process))) is None:
        calls = memo[index, process] = [call for call in index.entries if call.span.source.process != process]
    return calls


def note_read(scope: Scope, step: Step) -> None:
    if step.order != EARLIER and step is not scope.step:
        scope.read_steps.append(step)


def note_nearest(scope: Scope, calls: list[Step], how_many: int) -> None:
    for call, _ in islice(earlier(scope, calls), how_many):
        note_read(scope, call)
