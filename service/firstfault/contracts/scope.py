"""What a check can see at one step, and a record of what it read there."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from firstfault.contracts.facts import STEP_FIELDS, gap_ms, recorded
from firstfault.contracts.paths import Path, projection
from firstfault.contracts.workspace import Workspace
from firstfault.run.history import EARLIER
from firstfault.run.run import EARLIER_TURNS, NO_SUCH_CONTEXT
from firstfault.run.step import TOOL, Step
from firstfault.run.surroundings import received
from firstfault.run.vantage import Budget, Earlier, Vantage
from firstfault.values.content import REDACTED, UNNAMED, Missing, decode, is_redacted
from firstfault.values.index import Index
from firstfault.values.paths import Keys, Values, has_key, summed
from firstfault.values.pool import Pool

ASIDE_COMPARISONS = 200


class Broken(msgspec.Struct, frozen=True):
    """Recorded content that an expression cannot be applied to. Unlike `Missing`, it is the application's fault."""

    reason: str


class Absence(NamedTuple):
    """A path at which a check found nothing, and went on."""

    written: str
    whole: Any
    keys: Keys
    """From `whole` down."""
    call: Step | None = None
    """Set if `whole` is the arguments of a call, and the check is about that one tool."""
    tool: str = ""
    """Set if the path is through the calls of this tool, and there were none."""


class Scope(Vantage, eq=False, kw_only=True):
    workspace: Workspace
    one_tool: bool = False
    """Whether the check selects a single tool, whose schema can therefore say what fields exist."""
    item: Any = None
    that: Step | None = None
    read_steps: list[Step] = msgspec.field(default_factory=list)
    read_inputs: list[Any] = msgspec.field(default_factory=list)
    absences: list[Absence] = msgspec.field(default_factory=list)
    doubt: Missing | None = None
    """Set once the calls or the request were read, and may be incomplete."""
    stand_in: Step | None = None
    """The fallback that was found for this step."""
    mismatch: str = ""
    """The kind of failure. Whatever writes the evidence sets it."""

    def apart(self, **changes: Any) -> "Scope":
        """Returns a scope at the same place that has read nothing yet."""
        return msgspec.structs.replace(self, **{"read_steps": [], "read_inputs": [], "absences": [], **changes})

    def aside(self) -> "Scope":
        """Returns a scope for writing evidence, which must not use up the check's budget."""
        return self.apart(budget=Budget(ASIDE_COMPARISONS))

    def resolve(self, path: Path) -> Any:
        """Returns what an expression gets: the value, `Missing`, or `Broken` if recorded content lacks it."""
        if not path.is_single:
            return self._resolve_many(path)
        whole, skipped = self._start(path)
        value, keys = whole, projection(path, skipped).keys if skipped else path.keys
        for depth, key in enumerate(keys):
            if not has_key(value, key):
                value = _dead_end(value, path, len(keys) - depth)
                break
            value = value[key]
        if type(value) is str and is_redacted(value):
            return REDACTED
        if self.at_input and path.root == "input":
            self.read_inputs.append(value)
        if path.presence and type(value) is not Missing:
            if type(value) is Broken:
                self.absences.append(Absence(str(path), whole, keys))
            return type(value) is not Broken
        return self.workspace.texts.get(id(value), value) if path.as_text else value

    def values(self, path: Path) -> Values:
        """Returns what a source gets: all the values at a path. What is absent or null is left out."""
        if path.each_call:
            return self._values_of_calls(path)
        whole, skipped = self._start(path)
        if type(whole) is Broken:
            return []
        reading = projection(path, skipped)
        values = reading.read(REDACTED if type(whole) is str and is_redacted(whole) else whole)
        if not values:
            call = self.step if path.root == "input" and self.one_tool else None
            self._note_absence(path, whole, skipped, call)
        return values

    def pool(self, path: Path) -> Pool | Missing:
        """As `values`, ready to be searched."""
        is_shared = path.root in ("input", "output", "received") and not self.no_output
        if is_shared and (pool := self.workspace.pools.get((path, self.step))):
            return pool
        values = self.values(path)
        if isinstance(values, Missing):
            return values
        pool = Pool(values, text=self.workspace.texts.get(id(values[0])) if values else None)
        if is_shared and values:
            self.workspace.pools[path, self.step] = pool
        return pool

    def views(self, path: Path) -> Iterator[Index[Step]]:
        """Yields the indexes of a path through every call."""
        return self.run.origins.views(path.tool or "", projection(path, 1), earlier_turns=path.root == "calls")

    def groups(self, path: Path) -> Iterator[tuple[Step, Values]]:
        """Yields the values of a path through every call, call by call, the latest first."""
        is_latest = True
        for index in self.views(path):
            for call, doubt in self.earlier(index.entries):
                pool = doubt or index.pool(call)
                if is_latest and isinstance(pool, Pool) and not pool.values:
                    self._note_absence_in_call(path, call)
                is_latest = False
                yield call, pool if isinstance(pool, Missing) else pool.values
        if is_latest:
            self.absences.append(Absence(str(path), None, (), tool=path.tool or ""))
        self.doubt_absence(path)

    def note_read(self, step: Step) -> None:
        if step.order != EARLIER and step is not self.step:
            self.read_steps.append(step)

    def doubt_absence(self, path: Path) -> None:
        """Notes whether calls of the path's tool may be missing from the trace."""
        self.doubt = self.doubt or self.run.doubt_about_absence(earlier_turns=path.root == "calls")

    def doubt_request(self) -> None:
        """Notes whether the user may have given more than their recorded words."""
        run = self.run
        self.doubt = self.doubt or (EARLIER_TURNS if run.history.unrecorded else run.user_words.attachment(self.step))

    def _resolve_many(self, path: Path) -> Any:
        pool = self.pool(path)
        if isinstance(pool, Missing):
            return pool
        if self.at_input and path.root == "input":
            self.read_inputs.append(pool.values)
        return pool.values if path.is_many else next(iter(pool.values), 0)

    def _values_of_calls(self, path: Path) -> Values:
        groups = []
        for call, values in self.groups(path):
            if isinstance(values, Missing):
                return values
            self.note_read(call)
            groups.append(values)
        found = [value for values in reversed(groups) for value in values]
        return summed(found) if path.is_total else found

    def _note_absence(self, path: Path, whole: Any, skipped: int, call: Step | None) -> None:
        reading = projection(path, skipped)
        for keys in filter(None, (reading.keys, reading.factor)):
            self.absences.append(Absence(str(path), whole, keys, call))

    def _note_absence_in_call(self, path: Path, call: Step) -> None:
        keys = projection(path, 1).keys
        if keys[:1] == ("input",) and "*" not in str(path.tool):
            self.absences.append(Absence(str(path), call.input, keys[1:], call))
        else:
            self._note_absence(path, call.sides(), 1, None)

    def _start(self, path: Path) -> tuple[Any, int]:
        """Returns the value at which a path starts, and how many of its keys it took to get there."""
        root, keys = path.root, path.keys
        if root == "input" or root == "output":
            return self._side(self.step, root, keys), 0
        if root == "item":
            return self.item, 0
        if root == "context":
            return self._context(path), 1
        if root == "that" and self.that and keys[0] in ("input", "output"):
            return self._side(self.that, str(keys[0]), keys[1:]), 1
        return self._calls(path) if path.tool is not None else self._other_start(path)

    def _side(self, step: Step, side: str, keys: Keys) -> Any:
        if side == "output":
            return self.no_output if self.no_output and step is self.step else self._output(step, keys)
        value = step.input
        is_unnamed = keys and type(value) is not dict and step.kind is TOOL and type(value) is not Missing
        return UNNAMED if is_unnamed else value

    def _output(self, step: Step, keys: Keys = ()) -> Any:
        if step.text is not None:
            self.workspace.texts[id(step.output)] = step.text
        return step.output_with(keys)

    def _other_start(self, path: Path) -> tuple[Any, int]:
        match path.root:
            case "request":
                self.doubt_request()
                return self.run.request(self.step), 0
            case "answer":
                speaker, unrecorded = self.run.answer
                return unrecorded or speaker.output, 0
            case "received":
                return received(self.step), 0
            case "recorded":
                return self._recorded(self.step, path, 1), 1
            case _:
                return self._field(self.that if path.root == "that" and self.that else self.step, path)

    def _context(self, path: Path) -> Any:
        value = self.run.context(self.step, str(path.keys[0]))
        if value is not NO_SUCH_CONTEXT:
            return decode(value) if len(path.keys) > 1 else value
        if path.presence and not self.run.gaps:
            return Broken("")
        return Missing(f"{Path('context', path.keys[:1])} not recorded")

    def _recorded(self, step: Step, path: Path, depth: int) -> Any:
        """The first `depth` keys of the path end in the recorded name."""
        value = recorded(self.run, step, str(path.keys[depth - 1]))
        if value is not None:
            return value
        if path.presence and len(path.keys) == depth and not step.span.dropped_attributes:
            return Broken("")
        return Missing(f"{Path(path.root, path.keys[:depth])} is not on the span")

    def _field(self, step: Step, path: Path) -> tuple[Any, int]:
        field = path.keys[0]
        if field == "recorded":
            return self._recorded(step, path, 2), 2
        if field == "gap_ms":
            return gap_ms(self.step, step), 1
        if field == "attributes" and len(path.keys) > 1:
            value = step.span.attributes.get(str(path.keys[1]))
            if value is None:
                value = Broken("") if path.presence else Missing(f"{Path(path.root, path.keys[:2])} not recorded")
            return value, 2
        return STEP_FIELDS[str(field)](self.run, step), 1

    def _calls(self, path: Path) -> tuple[Any, int]:
        """Returns the list that `calls`, `results` or `failures` stands for, or the one call at a position in it."""
        if path.root == "failures":
            return self._failures(path), 0
        position = path.keys[0] if path.keys and type(path.keys[0]) is int else None
        calls = _all_earlier(islice(self._successful_calls(path), -position if position and position < 0 else None))
        if isinstance(calls, Missing):
            return calls, 0
        self.doubt_absence(path)
        if position is None:
            return self._listed(calls, path), 0
        if not has_key(calls, position):
            return Broken(f"{Path(path.root, (position,), path.tool)} is missing"), 1
        self.note_read(call := calls[position])
        return {"input": call.input, "output": self._output(call, projection(path, 1).keys[1:])}, 1

    def _successful_calls(self, path: Path) -> Earlier:
        for recalled in (False, True) if path.root == "calls" else (False,):
            yield from self.earlier(self.run.successful_calls(path.tool or "", recalled=recalled))

    def _listed(self, calls: list[Step], path: Path) -> Any:
        listed = []
        for call in calls:
            self.note_read(call)
            output = self._output(call)
            if type(output) is Missing or (path.root == "calls" and type(call.input) is Missing):
                return output if type(output) is Missing else call.input
            listed.append({"input": call.input, "output": output} if path.root == "calls" else output)
        return listed

    def _failures(self, path: Path) -> Any:
        """Handling a failure badly is a fault of its own, so these are not among the steps that were read."""
        calls = _all_earlier(self.earlier(self.run.calls_of(path.tool or "")))
        if isinstance(calls, Missing):
            return calls
        self.doubt_absence(path)
        return [call.error or "" for call in calls if not call.succeeded and call.stop is None]


def _all_earlier(found: Earlier) -> list[Step] | Missing:
    """Returns the calls in run order, unless one of them is in doubt."""
    calls = []
    for call, doubt in found:
        if doubt:
            return doubt
        calls.append(call)
    return calls[::-1]


def _dead_end(value: Any, path: Path, keys_left: int) -> Missing | Broken:
    """Returns what a path gives at a value that lacks its next key."""
    if type(value) is Missing or type(value) is Broken:
        return value
    if type(value) is str and is_redacted(value):
        return REDACTED
    return Broken(f"{Path(path.root, path.keys[: len(path.keys) - keys_left + 1], path.tool)} is missing")
