"""Sources: the places where a value may be found. Unlike an expression's path, one may hold many values, or none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from itertools import islice, product
from operator import add, sub
from typing import Any

from firstfault.contracts.paths import Path
from firstfault.contracts.scope import OVER_BUDGET, UNRESOLVED_ORDER, Scope
from firstfault.run.content import REDACTED, UNNAMED, Missing, decode, holds_redaction, is_redacted
from firstfault.run.history import EARLIER
from firstfault.run.step import TOOL, Step
from firstfault.run.values import DIGITS, Pool, number

NEAREST = 8
"""How many of the latest calls arithmetic reads, and a failure is taken to have read."""
MAX_OPERANDS = 100


class Each(Enum):
    VALUE = "*"
    KEY = "keys()"
    ENTRY = "entries()"

    __hash__ = object.__hash__


EACH_VALUE, EACH_KEY, EACH_ENTRY = Each
Keys = tuple[str | int | Each, ...]
Values = list[Any] | Missing
Reading = Callable[[Any], Values]
Operation = Callable[[Any, Any], Any]


def walk(value: Any, keys: Keys) -> Values:
    """All that lies at the end of the keys. What is absent or null is left out."""
    found = [value]
    for key in keys:
        inner: list[Any] = []
        for one in found:
            kind = type(one)
            if kind is dict:
                inner += _each_of_map(one, key) if type(key) is Each else (one.get(key),)
            elif kind is list:
                inner += one if key is EACH_VALUE else one[key : key + 1] if type(key) is int else ()
            elif kind is Missing or (kind is str and is_redacted(one)):
                return one if kind is Missing else REDACTED
        found = inner
    for one in found:
        if type(one) is Missing:
            return one
    return [one for one in found if one is not None] if None in found else found


def _each_of_map(table: dict[str, Any], each: Each) -> Iterable[Any]:
    if each is EACH_ENTRY:
        return [{"key": key, "value": value} for key, value in table.items()]
    return table if each is EACH_KEY else table.values()


def sizes(values: Values) -> Values:
    if isinstance(values, Missing):
        return values
    return [len(value) for value in values if type(value) is list or type(value) is dict]


def total(values: Values) -> Values:
    if isinstance(values, Missing):
        return values
    numbers = _numbers(values)
    return [round(sum(numbers), DIGITS)] if numbers else []


def _numbers(values: list[Any]) -> list[int | float]:
    return [amount for amount in map(number, values) if amount is not None]


class Source:
    text = ""
    """As the contract spells it."""
    forbidden = False
    """Whether `not` stands before it."""
    keys: Keys = ()
    roots: frozenset[str] = frozenset()
    tools: Sequence[str] = ()

    def values(self, scope: Scope) -> Values:
        raise NotImplementedError

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        values = self.values(scope)
        return values if isinstance(values, Missing) else _look_in(Pool(values), value)

    def groups(self, scope: Scope) -> Iterator[tuple[Step, Values]]:
        """The values, step by step, the latest first."""
        yield scope.step, self.values(scope)

    @property
    def name(self) -> str:
        """The last key, which says what the values are."""
        return next((key for key in reversed(self.keys) if type(key) is str), "")


def _look_in(pool: Pool, value: Any) -> bool | Missing:
    return value in pool or (REDACTED if holds_redaction(pool.values) else False)


class Constant(Source):
    def __init__(self, value: Any) -> None:
        self.value = value

    def values(self, scope: Scope) -> Values:
        return [self.value]


class Field(Source):
    """Of the step itself, or of what surrounds it."""

    def __init__(self, base: Path, keys: Keys, read: Reading) -> None:
        self._base, self._read = base, read
        self.keys, self.roots = (*base.keys, *keys), frozenset([base.root])

    def values(self, scope: Scope) -> Values:
        read = len(scope.read_inputs)
        whole = scope.resolve(self._base)
        del scope.read_inputs[read:]  # A form says itself which values it judged.
        if self.keys and "input" in self.roots and scope.step.kind is TOOL and type(whole) not in (dict, Missing):
            return UNNAMED
        return self._read(decode(whole) if self._base.keys and len(self.keys) > 1 else whole)

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        if "item" in self.roots:
            return super().holds(scope, value)
        key = (self, scope.step)
        if (pool := scope.trial.memo.get(key)) is None:
            values = self.values(scope)
            if isinstance(values, Missing):
                return values
            pool = scope.trial.memo[key] = Pool(values)
        return _look_in(pool, value)


class Calls(Source):
    """Of a tool's earlier calls."""

    def __init__(self, tool: str, keys: Keys, read: Reading, *, this_trace: bool) -> None:
        """`read` gives the values in a call's `input` and `output`."""
        self.tool, self.keys, self._read, self._this_trace = tool, keys, read, this_trace
        self.tools = [tool]

    def groups(self, scope: Scope) -> Iterator[tuple[Step, Values]]:
        for call, in_order in self._earlier(scope):
            yield call, in_order if isinstance(in_order, Missing) else self._values_of(call)

    def values(self, scope: Scope) -> Values:
        found: list[Any] = []
        for call, values in islice(self.groups(scope), NEAREST):
            if isinstance(values, Missing):
                return values
            note_read(scope, call)
            found += values
        self.doubt_absence(scope)
        return found

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        if call := self._indexed(scope, value):
            note_read(scope, call)
            return True
        unsure: Missing | None = None
        tried = []
        for call, values in self.groups(scope):
            found = values if isinstance(values, Missing) else _look_in(Pool(values), value)
            if found is True:
                note_read(scope, call)
                return True
            unsure = unsure or (found if isinstance(found, Missing) else None)
            tried.append(call)
        for call in tried[:NEAREST]:
            note_read(scope, call)
        self.doubt_absence(scope)
        return unsure or False

    def doubt_absence(self, scope: Scope) -> None:
        scope.doubt = scope.doubt or scope.trial.doubt_about_absence(earlier_turns=not self._this_trace)

    def _values_of(self, call: Step) -> Values:
        return self._read({"input": call.input, "output": call.output})

    def _earlier(self, scope: Scope) -> Iterator[tuple[Step, Missing | None]]:
        yield from earlier(scope, scope.trial.successful_calls(self.tool))
        # The history is parsed only if this trace does not settle the matter.
        for call in () if self._this_trace else reversed(scope.trial.recalled_calls(self.tool)):
            yield call, None

    def _indexed(self, scope: Scope, value: Any) -> Step | None:
        """In a long trace, the first call with the very value. A search would make the cost quadratic."""
        calls = scope.trial.successful_calls(self.tool)
        if len(calls) <= NEAREST or type(value) is bool:
            return None
        if (index := scope.trial.memo.get(self)) is None:
            index = scope.trial.memo[self] = {}
            for call in reversed(calls):
                if not isinstance(values := self._values_of(call), Missing):
                    index.update({one: call for one in Pool(values).scalars() if type(one) is not bool})
        first: Step | None = index.get(value)
        return first if first and scope.comes_after(first) else None


def earlier(scope: Scope, calls: list[Step]) -> Iterator[tuple[Step, Missing | None]]:
    """Those of the calls that came before, the latest first, each with any reason to doubt that."""
    trial = scope.trial
    candidates = reversed(calls) if len(calls) <= NEAREST else scope.not_begun_after(calls)
    for call in candidates:
        trial.comparisons -= 1
        if trial.comparisons < 0:
            yield call, OVER_BUDGET
            return
        if (precedes := scope.comes_after(call)) is not False:
            yield call, None if precedes else UNRESOLVED_ORDER


def note_read(scope: Scope, step: Step) -> None:
    if step.order != EARLIER and step is not scope.step:
        scope.read_steps.append(step)


class Arithmetic(Source):
    """Each value of one source with each of another."""

    def __init__(self, left: Source, apply: Operation, undo: Operation, right: Source) -> None:
        self._left, self._apply, self._undo, self._right = left, apply, undo, right
        self.keys, self.roots, self.tools = left.keys, left.roots | right.roots, [*left.tools, *right.tools]

    def values(self, scope: Scope) -> Values:
        left, right = self._left.values(scope), self._right.values(scope)
        # A fee that is absent is no fee.
        return left if right == [] and self._apply in (add, sub) else _combined(self._apply, left, right)

    def groups(self, scope: Scope) -> Iterator[tuple[Step, Values]]:
        for step, values in self._left.groups(scope):
            yield step, _combined(self._apply, values, self._right.values(scope))

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        if not isinstance(self._right, Constant):
            return super().holds(scope, value)
        # Working backwards finds the number in a text too.
        amount = number(value)
        return amount is not None and self._left.holds(scope, round(self._undo(amount, self._right.value), DIGITS))


def _combined(apply: Operation, left: Values, right: Values) -> Values:
    if isinstance(left, Missing) or isinstance(right, Missing):
        return left if isinstance(left, Missing) else right
    if max(len(left), len(right)) > MAX_OPERANDS and min(len(left), len(right)) > 1:
        return OVER_BUDGET
    results: list[Any] = []
    for pair in product(_numbers(left), _numbers(right)):
        try:
            result = apply(*pair)
        except (ZeroDivisionError, OverflowError):
            continue
        results += {round(result, DIGITS), round(result, 2)}  # Money is rounded to cents.
    return results


def sum_of_products(left: Values, right: Values) -> Values:
    if isinstance(left, Missing) or isinstance(right, Missing):
        return left if isinstance(left, Missing) else right
    return total([first * second for first, second in zip(_numbers(left), _numbers(right), strict=False)])
