"""What an expression can see at one step, and a record of what it read there."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any

import msgspec

from firstfault.contracts.facts import STEP_FIELDS, gap_ms, received, recorded
from firstfault.contracts.format import Selection
from firstfault.contracts.paths import Path
from firstfault.contracts.selector import Selector
from firstfault.lazy import lazy
from firstfault.model.result import INPUT, Boundary
from firstfault.run.history import EARLIER
from firstfault.run.order import position_of
from firstfault.run.run import NO_SUCH_CONTEXT, Run
from firstfault.run.step import AGENT, TOOL, Step
from firstfault.values.content import REDACTED, UNNAMED, Missing, decode, is_redacted

BASE_COMPARISONS = 100_000
COMPARISONS_PER_SPAN = 50
"""How many pairs of steps one check may compare in one trace. It keeps the cost of any contract linear."""

OVER_BUDGET = Missing("too many steps to compare; an equality in a `where`, or `item in` a list, needs no search")
UNRESOLVED_ORDER = Missing("the order of steps in different processes is unresolved")
GAPS = Missing("the trace has gaps, which may hide the step")
REMOTE_AGENT = Missing("the calling agent is in another process, and its spans are not in the trace")
EARLIER_TURNS = Missing("earlier turns of the conversation are not recorded")


class Broken(msgspec.Struct, frozen=True):
    """Recorded content that an expression cannot be applied to. Unlike `Missing`, it is the application's fault."""

    reason: str


@cache
def _tool_selector(tool: str) -> Selector:
    return Selector(Selection(tool=tool))


class _Selections(dict[Selector, list[Step]]):
    def __init__(self, run: Run) -> None:
        self._run = run

    def __missing__(self, selector: Selector) -> list[Step]:
        steps = self[selector] = selector.select(self._run)
        return steps


class Trial:
    """What the checks of one run share."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._selected = _Selections(run)
        self.select: Callable[[Selector], list[Step]] = self._selected.__getitem__
        """The steps that a selector finds. Most checks of a large file get no further than this look-up."""
        self.memo: dict[Hashable, Any] = {}
        """Indexes that a form builds once for a run."""
        self.allowance = BASE_COMPARISONS + COMPARISONS_PER_SPAN * len(run.steps)
        self.comparisons = 0
        """How many of its allowance the current check has left."""

    def forget_selections(self) -> None:
        self._selected.clear()

    def calls(self, tool: str) -> list[Step]:
        return self.select(_tool_selector(tool))

    def successful_calls(self, tool: str) -> list[Step]:
        if (steps := self.memo.get(tool)) is None:
            steps = self.memo[tool] = [step for step in self.calls(tool) if step.succeeded]
        return steps

    def recalled_calls(self, tool: str) -> list[Step]:
        """The successful calls of earlier turns."""
        calls = self.run.history.calls
        return [call for call in filter(_tool_selector(tool).matches, calls) if call.succeeded] if calls else []

    @lazy
    def last_inside(self) -> dict[Step, float]:
        """For each step that holds others, or is their agent, the position of the last of them."""
        last: dict[Step, float] = {}
        for step in reversed(self.run.tree.top_down):
            for outer in (step.parent, step.agent):
                if outer:
                    last[outer] = max(last.get(outer, outer.order), last.get(step, step.order))
        return last

    def doubt_about_absence(self, *, earlier_turns: bool) -> Missing | None:
        """Why a step that is not in the trace may have happened all the same."""
        if self.run.gaps:
            return GAPS
        if self.run.serves_remote_agent:
            return REMOTE_AGENT
        return EARLIER_TURNS if earlier_turns and self.run.history.unrecorded else None


class Scope(msgspec.Struct, eq=False):
    trial: Trial
    step: Step
    boundary: Boundary
    no_output: Missing | None = None
    item: Any = None
    that: Step | None = None
    read_steps: list[Step] = []
    read_inputs: list[Any] = []
    doubt: Missing | None = None
    """Set once the calls or the request were read, and may be incomplete."""
    stand_in: Step | None = None
    """The fallback that was found for this step."""
    of_answer: bool = False

    def resolve(self, path: Path) -> Any:
        """The value at a path; `Missing` if the trace cannot say; `Broken` if recorded content lacks it."""
        keys: Any = path.keys
        root, step = path.root, self.step
        if root == "that" and self.that and keys and keys[0] in ("input", "output"):
            root, step, keys = keys[0], self.that, keys[1:]
        if root == "input":
            value = step.input
            if keys and type(value) is not dict and step.kind is TOOL and type(value) is not Missing:
                return UNNAMED
        elif root == "output":
            value = self.no_output if self.no_output and step is self.step else step.output
        elif root == "item":
            value = self.item
        elif root == "context":
            value, keys = self._context(path), keys[1:]
        else:
            value, keys = self._other_root(path)
        left = len(keys)
        for key in keys:
            if key not in value if type(value) is dict else not _has_position(value, key):
                value = _dead_end(value, path, left)
                break
            value, left = value[key], left - 1
        if type(value) is str and is_redacted(value):
            return REDACTED
        if self.boundary is INPUT and path.root == "input":
            self.read_inputs.append(value)
        if path.presence and type(value) is not Missing:
            return type(value) is not Broken
        return value

    def _other_root(self, path: Path) -> tuple[Any, tuple[str | int, ...]]:
        run, keys = self.trial.run, path.keys
        match path.root:
            case "request":
                self.doubt = self.doubt or (EARLIER_TURNS if run.history.unrecorded else None)
                return run.request(self.step), keys
            case "answer":
                speaker, unrecorded = run.answer
                return unrecorded or speaker.output, keys
            case "received":
                return received(self.step), keys
            case "recorded":
                return self._recorded(self.step, path, 1)
            case "step" | "that":
                return self._field(self.that if path.root == "that" and self.that else self.step, path)
            case "failures":
                return self._earlier_failures(path.tool or ""), keys
            case _:
                return self._earlier_calls(path.tool or "", whole=path.root == "calls"), keys

    def _context(self, path: Path) -> Any:
        run = self.trial.run
        value = run.context(self.step, str(path.keys[0]))
        if value is not NO_SUCH_CONTEXT:
            return decode(value) if len(path.keys) > 1 else value
        if path.presence and not run.gaps:
            return Broken("")
        return Missing(f"{Path('context', path.keys[:1])} not recorded")

    def _recorded(self, step: Step, path: Path, depth: int) -> tuple[Any, tuple[str | int, ...]]:
        """The first `depth` keys of the path end in the recorded name."""
        value = recorded(self.trial.run, step, str(path.keys[depth - 1]))
        if value is None:
            asks_if_there = path.presence and len(path.keys) == depth and not step.span.dropped_attributes
            value = Broken("") if asks_if_there else Missing(f"{Path(path.root, path.keys[:depth])} is not on the span")
        return value, path.keys[depth:]

    def _field(self, step: Step, path: Path) -> tuple[Any, tuple[str | int, ...]]:
        field, keys = path.keys[0], path.keys[1:]
        if field == "recorded":
            return self._recorded(step, path, 2)
        if field == "gap_ms":
            return gap_ms(self.step, step), keys
        if field == "attributes" and keys:
            value = step.span.attributes.get(str(keys[0]))
            if value is None:
                value = Broken("") if path.presence else Missing(f"{Path(path.root, path.keys[:2])} not recorded")
            return value, keys[1:]
        return STEP_FIELDS[str(field)](self.trial.run, step), keys

    def _earlier(self, calls: list[Step]) -> list[Step] | Missing:
        self.trial.comparisons -= len(calls)
        if self.trial.comparisons < 0:
            return OVER_BUDGET
        earlier = []
        for call in calls:
            precedes = self.comes_after(call)
            if precedes is None:
                return UNRESOLVED_ORDER
            if precedes:
                earlier.append(call)
        return earlier

    def count_begun(self, calls: list[Step]) -> int:
        """Of calls in run order, those after so many began too late for `comes_after` to be true."""
        step = self.step
        if not self.trial.run.tree.one_clock or (self.no_output and self.boundary is not INPUT):
            return len(calls)
        has_inside = self.boundary is not INPUT and (step.children or step.kind is AGENT)
        # A call with no span sits just after its model's.
        end = self.trial.last_inside.get(step, step.order) + 1 if has_inside else step.order
        return bisect_left(calls, end, key=position_of)

    def may_come_after(self, calls: list[Step]) -> Iterator[Step]:
        """The latest first. It skips without a search most of those for which `comes_after` cannot be true."""
        agent, run = self.step.agent, self.trial.run
        start, stop = 0, self.count_begun(calls)
        if self.of_answer and run.earlier_answers and agent and run.tree.one_clock and calls[0].order != EARLIER:
            start = min(bisect_left(calls, agent.order, key=position_of), stop)
        yield from map(calls.__getitem__, range(stop - 1, start - 1, -1))
        if start:  # What lies before one invocation of a batch counts only if it belongs to no other.
            if (key := (Scope, id(calls))) not in self.trial.memo:
                self.trial.memo[key] = calls, [call for call in calls if call.agent is None]  # Keeps the id unique.
            shared = self.trial.memo[key][1]
            yield from map(
                shared.__getitem__, range(bisect_right(shared, calls[start - 1].order, key=position_of))[::-1]
            )

    def comes_after(self, call: Step) -> bool | None:
        """Whether the call had ended by this boundary. None when nothing in the trace settles it."""
        run, step = self.trial.run, self.step
        if call is step or (self.of_answer and not run.is_behind_answer(call, step)):
            return False
        # An answer that is not recorded would have come after every call.
        inside = self.boundary is not INPUT and bool(step.encloses(call) or call.agent is step or self.no_output)
        return inside or run.order.precedes(call, step)

    def _earlier_failures(self, tool: str) -> Any:
        """Handling a failure badly is a fault of its own, so these are not among the steps that were read."""
        calls = self._earlier(self.trial.calls(tool))
        if isinstance(calls, Missing):
            return calls
        self.doubt = self.doubt or self.trial.doubt_about_absence(earlier_turns=False)
        return [call.error or "" for call in calls if not call.succeeded and call.stop is None]

    def _earlier_calls(self, tool: str, *, whole: bool) -> Any:
        trial = self.trial
        earlier = self._earlier(trial.successful_calls(tool))
        if isinstance(earlier, Missing):
            return earlier
        if whole:
            earlier[:0] = trial.recalled_calls(tool)
        self.doubt = self.doubt or trial.doubt_about_absence(earlier_turns=whole)
        self.read_steps += [call for call in earlier if call.order != EARLIER]
        for call in earlier:
            for value in (call.input, call.output) if whole else (call.output,):
                if type(value) is Missing:
                    return value
        return [{"input": call.input, "output": call.output} if whole else call.output for call in earlier]


def _has_position(value: Any, key: str | int) -> bool:
    return type(value) is list and type(key) is int and 0 <= key < len(value)


def _dead_end(value: Any, path: Path, keys_left: int) -> Missing | Broken:
    """For a value that lacks the next key of a path."""
    if type(value) is Missing or type(value) is Broken:
        return value
    if type(value) is str and is_redacted(value):
        return REDACTED
    return Broken(f"{Path(path.root, path.keys[: len(path.keys) - keys_left + 1], path.tool)} is missing")
