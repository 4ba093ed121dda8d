"""Sources: the places where a value may be found. Unlike an expression's path, one may hold many values, or none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from itertools import chain, islice, product
from operator import add, sub
from typing import Any

from firstfault.contracts.earlier import earlier, earlier_of_any, hidden, holder, note_nearest, note_read, unordered
from firstfault.contracts.index import Index, fewest
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import OVER_BUDGET, Scope
from firstfault.run.history import EARLIER
from firstfault.run.step import TOOL, Step
from firstfault.values.content import REDACTED, UNNAMED, Missing, decode, is_redacted
from firstfault.values.equality import DIGITS, Pool, is_among, number
from firstfault.values.statements import statements

NEAREST = 8
"""How many of the latest calls arithmetic reads, and a failure is taken to have read."""
MAX_OPERANDS = 100
SMALLEST_NOTABLE = 100


class Each(Enum):
    VALUE = "*"
    KEY = "keys()"
    ENTRY = "entries()"

    __hash__ = object.__hash__


EACH_VALUE, EACH_KEY, EACH_ENTRY = Each
Keys = tuple[str | int | Each, ...]
Values = list[Any] | Missing
Reading = Callable[[Any], Values]
Key = list[tuple[Keys, Pool]]
"""Fields of an item, each with the values of which it must have one."""
Operation = Callable[[Any, Any], Any]


def walk(value: Any, keys: Keys) -> Values:
    """All that lies at the end of the keys. What is absent or null is left out."""
    depth = 0
    for key in keys:  # Most paths lead through maps to one value.
        if type(value) is not dict or type(key) is not str:
            break
        value, depth = value.get(key), depth + 1
    else:
        return value if type(value) is Missing else [] if value is None else [value]
    found = [value]
    for key in keys[depth:]:
        if key is EACH_VALUE and len(found) == 1 and type(found[0]) is list:
            found = found[0][:]
            continue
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


def stated_in(values: Values, sort: str) -> Values:
    """What some texts state. Small numbers are everywhere, and are left out."""
    if isinstance(values, Missing):
        return values
    found = [one for text in values if type(text) is str for one in statements(text) if one.sort == sort]
    readings: list[Any] = [one.readings[0] for one in found if one.readings]
    return [value for value in readings if sort != "numbers" or value >= SMALLEST_NOTABLE]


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
        return values if isinstance(values, Missing) else is_among(value, values) or look_in(Pool(values), value)

    def groups(self, scope: Scope) -> Iterator[tuple[Step, Values]]:
        """The values, step by step, the latest first."""
        yield scope.step, self.values(scope)

    def groups_with(self, scope: Scope, key: Key) -> Iterator[tuple[Step, Values]]:
        """As `groups`, but it may leave out those in which no item fits the key."""
        return self.groups(scope)

    @property
    def name(self) -> str:
        """The last key, which says what the values are."""
        return next((key for key in reversed(self.keys) if type(key) is str), "")


def look_in(pool: Pool, value: Any) -> bool | Missing:
    return value in pool or (REDACTED if pool.is_redacted else False)


class Constant(Source):
    def __init__(self, value: Any) -> None:
        self.value = value

    def values(self, scope: Scope) -> Values:
        return [self.value]


class Field(Source):
    """Of the step itself, or of what surrounds it."""

    def __init__(self, base: Path, keys: Keys, read: Reading | None) -> None:
        """Without `read`, the values are those at the end of the keys."""
        self._base, self._inner, self._read = base, keys, read
        self.keys, self.roots = (*base.keys, *keys), frozenset([base.root])

    def values(self, scope: Scope) -> Values:
        root, step = self._base.root, scope.step
        if root == "input":
            whole = step.input  # Not by `resolve`, since a form says itself which values it judged.
            if type(whole) is not dict and type(whole) is not Missing:
                if self.keys and step.kind is TOOL:
                    return UNNAMED
                whole = REDACTED if type(whole) is str and is_redacted(whole) else whole
        else:
            whole = scope.resolve(self._base)
            whole = decode(whole) if root == "context" and self._inner else whole
        return self._read(whole) if self._read else walk(whole, self._inner)

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        if self._base.root == "item":
            return super().holds(scope, value)
        key, memo = (self, scope.step), scope.trial.memo
        if (pool := memo.get(key)) is None:
            values = self.values(scope)
            if isinstance(values, Missing) or is_among(value, values):
                return values if isinstance(values, Missing) else True
            pool = memo[key] = Pool(values)
        return look_in(pool, value)


class Calls(Source):
    """Of a tool's earlier calls."""

    def __init__(self, tool: str, keys: Keys, read: Reading | None, *, this_trace: bool) -> None:
        """`read` gives the values in a call's `input` and `output`, if they are not just those at the keys."""
        self.tool, self.keys, self._read, self._this_trace = tool, keys, read, this_trace
        self.tools = [tool]
        self._shared = self if read else repr((tool, keys))
        """The checks that read one path have one index of it."""

    def groups(self, scope: Scope) -> Iterator[tuple[Step, Values]]:
        for index in self.indexes(scope):
            for call, doubt in earlier(scope, index.entries) if index.entries else ():
                yield call, doubt or values_in(index, call)

    def groups_with(self, scope: Scope, key: Key) -> Iterator[tuple[Step, Values]]:
        for index in self.indexes(scope):
            if index.is_short:
                calls = earlier(scope, index.entries)
            else:
                by_field = [(field_index(scope, index, keys), pool) for keys, pool in key]
                # Calls that cannot be read matter only if no item fits, so they come last.
                doubtful = [unordered(scope, index), *[field.unreadable for field, _ in by_field]]
                calls = chain(earlier_of_any(scope, fewest(by_field)), earlier_of_any(scope, doubtful))
            for call, doubt in calls:
                yield call, doubt or values_in(index, call)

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
        unsure: Missing | None = None
        for index in self.indexes(scope):
            if type(call := holder(scope, index, value)) is Step:
                note_read(scope, call)
                return True
            unsure = unsure or (call if isinstance(call, Missing) else hidden(scope, index))
        note_nearest(scope, scope.trial.successful_calls(self.tool), NEAREST)
        self.doubt_absence(scope)
        return unsure or False

    def doubt_absence(self, scope: Scope) -> None:
        scope.doubt = scope.doubt or scope.trial.doubt_about_absence(earlier_turns=not self._this_trace)

    def indexes(self, scope: Scope) -> Iterator[Index[Step]]:
        """Of this trace's calls, and then of the history, which is parsed only if those do not settle the matter."""
        trial = scope.trial
        if (index := trial.memo.get(self._shared)) is None:
            index = trial.memo[self._shared] = Index(trial.successful_calls(self.tool), self._pools_of)
        yield index
        if not self._this_trace and trial.run.history.calls:
            if (index := trial.memo.get((self, EARLIER))) is None:
                index = trial.memo[self, EARLIER] = Index(trial.recalled_calls(self.tool), self._pools_of)
            yield index

    def _pools_of(self, call: Step) -> tuple[Pool | Missing]:
        whole = {"input": call.input, "output": call.output}
        return (as_pool(self._read(whole) if self._read else walk(whole, self.keys)),)


def values_in(index: Index[Step], call: Step) -> Values:
    pool = index.pools(call)[0]
    return pool if isinstance(pool, Missing) else pool.values


def field_index(scope: Scope, index: Index[Step], keys: Keys) -> Index[Step]:
    """Of one field of the items that `index` holds."""
    if (field := scope.trial.memo.get((index, keys))) is None:
        field = scope.trial.memo[index, keys] = Index(
            index.entries, lambda call: [as_pool(walk(values_in(index, call), (EACH_VALUE, *keys)))]
        )
    return field


def as_pool(values: Values) -> Pool | Missing:
    return values if isinstance(values, Missing) else Pool(values)


class Total(Source):
    """Of one field over the latest calls."""

    def __init__(self, parts: Source) -> None:
        self._parts, self.keys, self.tools = parts, parts.keys, parts.tools

    def values(self, scope: Scope) -> Values:
        return total(self._parts.values(scope))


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
