"""Which of two steps came first. Clocks are trusted only within one process."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter

from firstfault.otlp.span import KIND_CONSUMER
from firstfault.run.history import EARLIER
from firstfault.run.step import MODEL, Step

MILLISECOND = 1_000_000
position_of = attrgetter("order")

Bounds = dict[str, int]
"""For each process, a time on its clock."""


def _began(step: Step) -> int:
    """The latest that a step can have begun. Node's SDK rounds start times down to a millisecond."""
    if step.spanless:
        return step.span.end
    start = step.span.start
    return start if start % MILLISECOND else start + MILLISECOND - 1


def _round(step: Step) -> Step | None:
    """The model call that a step is, or answers."""
    return step if step.kind is MODEL else step.request.model if step.request else None


class Order:
    def __init__(self, top_down: list[Step], *, one_clock: bool) -> None:
        self._top_down = top_down
        self._one_clock = one_clock
        self._began_after: dict[Step, Bounds] = {}
        self._ended_before: dict[Step, Bounds] = {}

    def precedes(self, first: Step, second: Step) -> bool | None:
        """Whether `first` ended before `second` began. None when nothing in the trace settles it."""
        if first.order == EARLIER or second.order == EARLIER:
            return second.order != EARLIER
        if first.request and (later := _round(second)):
            asker = first.request.model
            if asker is not later and asker.agent is later.agent is not None and _same_clock(asker, later):
                return asker.order < later.order
            if asker is second:
                return False
        if self._one_clock or _same_clock(first, second):
            return first.order < second.order and first.span.end <= _began(second)
        return self._across_clocks(first, second)

    def before(self, steps: Sequence[Step], step: Step) -> Iterator[tuple[Step, bool | None]]:
        """Of `steps`, which are in run order, those that may precede `step`: nearest first, with `precedes`."""
        stop = bisect_left(steps, step.order, key=position_of) if self._one_clock else len(steps)
        for position in range(stop - 1, -1, -1):
            if (other := steps[position]) is not step:
                yield other, self.precedes(other, step)

    def after(self, steps: Sequence[Step], step: Step) -> Iterator[tuple[Step, bool | None]]:
        """Of `steps`, which are in run order, those that may follow `step`: nearest first, with `precedes`."""
        start = 0
        if self._one_clock:
            start = bisect_right(steps, step.order, key=position_of)
            start = bisect_left(steps, step.span.end - MILLISECOND, start, key=_began)
        for position in range(start, len(steps)):
            if (other := steps[position]) is not step:
                yield other, self.precedes(step, other)

    def _across_clocks(self, first: Step, second: Step) -> bool | None:
        if first.encloses(second) or second.encloses(first):
            return False
        if not self._began_after:
            self._find_bounds()
        if self._settled(first, second):
            return True
        return False if self._settled(second, first) else None

    def _settled(self, first: Step, second: Step) -> bool:
        if first.spanless or second.spanless:
            return False
        began = self._began_after[second]
        return any(process in began and time <= began[process] for process, time in self._ended_before[first].items())

    def _find_bounds(self) -> None:
        """Carry times from clock to clock along parents, links and call ids."""
        for step in self._top_down:
            span, parent = step.span, step.parent
            began = self._began_after[step] = dict(self._began_after[parent]) if parent else {}
            # A consumer runs on after the span that produced its message has ended.
            ended = dict(self._ended_before[parent]) if parent and span.kind != KIND_CONSUMER else {}
            self._ended_before[step] = ended
            for cause in step.causes:
                for process, time in self._began_after.get(cause, {cause.span.source.process: _began(cause)}).items():
                    began[process] = max(time, began.get(process, time))
            if step.request:
                asker = step.request.model
                began[asker.span.source.process] = asker.span.end
                if reader := asker.next_model:
                    ended[reader.span.source.process] = reader.span.start
            began[span.source.process], ended[span.source.process] = _began(step), span.end


def _same_clock(first: Step, second: Step) -> bool:
    return first.span.source.process == second.span.source.process
