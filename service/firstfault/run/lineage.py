"""Where each argument came from: an id that first appears in one result and is later passed to another call."""

from collections.abc import Iterator
from typing import Any

from firstfault.run.run import Run
from firstfault.run.step import RETRIEVAL, TOOL, Step
from firstfault.values.content import Missing, leaves
from firstfault.values.mentions import mentions

MIN_ID_CHARS = 4
MAX_ID_CHARS = 200
MIN_DISTINCTIVE_DIGITS = 4


def is_distinctive(value: Any) -> bool:
    """Whether a value is unlikely to turn up twice by chance: an id, or a number with several significant digits."""
    if type(value) is str:
        return MIN_ID_CHARS <= len(value) <= MAX_ID_CHARS and " " not in value and any(map(str.isdigit, value))
    if type(value) is int or type(value) is float:
        return len(repr(abs(value)).replace(".", "").strip("0")) >= MIN_DISTINCTIVE_DIGITS
    return False


def _distinctive(value: Any) -> Iterator[Any]:
    return filter(is_distinctive, leaves(value))


class Lineage:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._origin: dict[Any, Step | None] = {}
        """For each value, the call whose result had it first; None if it was an argument before that."""
        for step in run.calls_in_order():
            if step.kind is TOOL or step.kind is RETRIEVAL:
                for value in _distinctive(step.input):
                    self._origin.setdefault(value, None)
                for value in _distinctive(step.output) if step.error is None else ():
                    first = self._origin.get(value, step)
                    if first is step or (first and first.encloses(step)):
                        self._origin[value] = step

    def sources(self, step: Step, used: Any) -> list[Step]:
        """The earlier calls whose results supplied the values that a step used."""
        found: dict[Step, None] = {}
        for value in _distinctive(used):
            source = self._origin.get(value)
            if source is None or source is step or source in found:
                continue
            if self._run.order.precedes(source, step) is not False and not _was_given(self._run, source, value):
                found[source] = None
        return list(found)


def _was_given(run: Run, source: Step, value: Any) -> bool:
    """Whether the user had named the value before a result repeated it."""
    request = run.request(source)
    return not isinstance(request, Missing) and mentions(request, value)
