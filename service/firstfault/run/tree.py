"""Put steps in order and under their parents, however the spans arrived."""

from collections.abc import Iterator
from operator import attrgetter

from firstfault.otlp.span import FLAG_PARENT_IS_REMOTE, FLAG_REMOTENESS_KNOWN, Span
from firstfault.run.step import AGENT, EXECUTOR, MODEL, TOOL, Step


def has_remote_parent(flags: int, *, assume_remote: bool) -> bool:
    """Whether a span's parent lives in another process, and so may never reach us."""
    return bool(flags & FLAG_PARENT_IS_REMOTE) or (assume_remote and not flags & FLAG_REMOTENESS_KNOWN)


_recorded_order = attrgetter("span.start", "span.end", "span.span_id")


def _aligned_order(step: Step) -> tuple[int, int, str]:
    span = step.span
    return span.start + step.skew, span.end + step.skew, span.span_id


class Tree:
    def __init__(self, steps: list[Step], *, assume_remote: bool) -> None:
        self.steps = sorted(steps, key=_recorded_order)
        self.by_span_id = {step.span.span_id: step for step in reversed(self.steps)}
        self.roots: list[Step] = []
        self.orphans: list[Step] = []
        """Steps whose local parent is missing. They are among the roots."""
        self.had_cycle = False
        self.one_clock = True
        process = steps[0].span.source.process
        for position, step in enumerate(self.steps):
            step.order, span = position, step.span
            if span.source.process != process:
                self.one_clock = False
            if parent := self.by_span_id.get(span.parent_id):
                step.parent = parent
                parent.children.append(step)
                continue
            self.roots.append(step)
            if span.parent_id and not has_remote_parent(span.flags, assume_remote=assume_remote):
                self.orphans.append(step)
        self.top_down = self._walk()
        """Every step, after its parent."""
        if not self.one_clock:
            self._align_clocks()

    @property
    def root(self) -> Step:
        """The true root if there is one, else the first span with no parent here."""
        if len(self.roots) == 1:
            return self.roots[0]
        orphans = set(self.orphans)
        return min(self.roots, key=lambda step: (step in orphans, bool(step.span.parent_id), step.order))

    def _walk(self) -> list[Step]:
        walked = _depth_first(self.roots)
        if len(walked) < len(self.steps):
            self.had_cycle = True
            walked += self._walk_cycles(set(walked))
        for position, step in enumerate(walked):
            step.enter = step.leave = position
        for step in reversed(walked):
            if (parent := step.parent) and parent.leave < step.leave:
                parent.leave = step.leave
        return walked

    def _walk_cycles(self, reached: set[Step]) -> Iterator[Step]:
        """Steps that no root reaches hang from a loop of parents. Cut each loop where it closes."""
        for step in self.steps:
            if step in reached:
                continue
            climbed = set()
            while step not in climbed and step.parent:
                climbed.add(step)
                step = step.parent
            if step.parent:
                step.parent.children.remove(step)
            step.parent = None
            self.roots.append(step)
            self.orphans.append(step)
            inside = _depth_first([step])
            reached.update(inside)
            yield from inside

    def _align_clocks(self) -> None:
        """Shift each process so that its first span lies inside its parent. This only affects ranking and display."""
        skews: dict[str, int] = {}
        for step in self.top_down:
            process = step.span.source.process
            if process not in skews:
                skews[process] = step.parent.skew + _shift_into(step.parent, step.span) if step.parent else 0
            step.skew = skews[process]
        self.steps.sort(key=_aligned_order)
        for position, step in enumerate(self.steps):
            step.order = position

    def assign_owners(self) -> None:
        """Tell each step which agent invocation and executor it belongs to."""
        actors: dict[str, Step] = {}
        flattened = False
        for step in self.top_down:
            if step.actor:
                step.agent = actors.setdefault(step.actor, Step(AGENT, step.actor, step.span, spanless=True))
            if parent := step.parent:
                step.agent = step.agent or parent.agent
                step.executor = parent.executor
                step.delegated = parent.delegated or parent.kind is TOOL
            if step.kind is AGENT:
                step.agent = step
                flattened = flattened or not step.children
            elif step.kind is EXECUTOR:
                step.executor = step
        if flattened:
            self._adopt_flattened()

    def _adopt_flattened(self) -> None:
        """When streaming, some frameworks make an agent's calls its siblings. They go to the last agent to start."""
        childless: dict[Step | None, Step] = {}
        for step in self.steps:
            if step.kind is AGENT and not step.children:
                childless[step.parent] = step
            elif step.kind in (MODEL, TOOL) and step.agent is None:
                step.agent = childless.get(step.parent)


def _shift_into(parent: Step, span: Span) -> int:
    """What to add to a span's times, on its parent's clock, if they cannot be right."""
    outer = parent.span
    return 0 if outer.start <= span.start <= outer.end else outer.start + 1 - span.start


def _depth_first(roots: list[Step]) -> list[Step]:
    walked, stack = [], roots[::-1]
    while stack:
        walked.append(step := stack.pop())
        if step.children:
            stack += step.children[::-1]
    return walked
