"""What every dialect provides, and the little that one may need to know of a span's surroundings."""

from collections.abc import Iterator

from firstfault.lazy import lazy
from firstfault.otlp.span import Span
from firstfault.run.step import SPAN, Kind, Reader, Step

MAX_ANCESTORS = 32
"""Framework spans sit a few levels apart. The bound also ends a loop of parents."""


class Family:
    """The steps of a trace, before `Run` has linked them up."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps

    @lazy
    def _by_id(self) -> dict[str, Step]:
        return {step.span.span_id: step for step in self.steps}

    @lazy
    def _by_parent(self) -> dict[str, list[Step]]:
        children: dict[str, list[Step]] = {}
        for step in sorted(self.steps, key=started):
            children.setdefault(step.span.parent_id, []).append(step)
        return children

    def parent(self, step: Step) -> Step | None:
        return self._by_id.get(step.span.parent_id)

    def children(self, step: Step) -> list[Step]:
        """In order of start."""
        return self._by_parent.get(step.span.span_id) or []

    def ancestors(self, step: Step) -> Iterator[Step]:
        for _ in range(MAX_ANCESTORS):
            if (parent := self.parent(step)) is None:
                return
            yield (step := parent)

    def enclosing(self, step: Step, kind: Kind) -> Step | None:
        return next((outer for outer in self.ancestors(step) if outer.kind is kind), None)


def started(step: Step) -> tuple[int, str]:
    return step.span.start, step.span.span_id


def make_plain(step: Step) -> None:
    """For a span that looks like an agent step, but is only the framework's bookkeeping."""
    step.kind, step.name, step.id = SPAN, step.span.name, ""


class Dialect(Reader):
    markers: tuple[str, ...] = ()
    """Texts in the name or keys of the spans that it recognises, if those may have none of the usual keys."""

    def recognise(self, span: Span) -> Step | None:
        """What a span is, from that span alone. This runs for every span, so it decodes no content."""
        raise NotImplementedError

    def review(self, steps: list[Step], family: Family) -> None:
        """Correct this dialect's steps, where their meaning shows only in the spans around them."""
