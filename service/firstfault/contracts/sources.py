"""Sources: the places where a value may be found. Each may hold many values, or none."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.run.step import Step
from firstfault.values.content import Missing
from firstfault.values.numbers import number
from firstfault.values.operators import ARITHMETIC, UndecidedError, calculate_each
from firstfault.values.paths import Keys, Values
from firstfault.values.pool import Pool

BLAMED_CALLS = 8
"""A value that is in none of a tool's results depends on this many of the latest. Every one of them is searched."""
_INVERSES = {"+": "-", "-": "+", "*": "/", "/": "*"}

Groups = Iterator[tuple[Step, Values]]


class Source:
    text = ""
    """As the contract spells it."""
    forbidden = False
    """Whether `not` stands before it."""
    paths: Sequence[Path] = ()

    def values(self, scope: Scope) -> Values:
        raise NotImplementedError

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        values = self.values(scope)
        return values if isinstance(values, Missing) else _look_in(Pool(values), value)

    def groups(self, scope: Scope) -> Groups:
        """Yields the values step by step, the latest first, so that a check can stop at the first that will do."""
        yield scope.step, self.values(scope)

    @property
    def keys(self) -> Keys:
        return self.paths[0].keys if self.paths else ()

    @property
    def name(self) -> str:
        """The last key, which says what the values are."""
        return self.paths[0].name if self.paths else ""

    @property
    def origin(self) -> Path | str:
        """What evidence calls it."""
        return self.text

    def reads(self, root: str) -> bool:
        return any(path.root == root for path in self.paths)


def _look_in(pool: Pool | Missing, value: Any) -> bool | Missing:
    return pool if isinstance(pool, Missing) else value in pool or pool.doubt or False


class Constant(Source):
    def __init__(self, value: Any) -> None:
        self.value = value

    def values(self, scope: Scope) -> Values:
        return [self.value]


class Field(Source):
    """A path into the step itself, what surrounds it or one call, or a total."""

    def __init__(self, path: Path) -> None:
        self.path, self.paths = path, [path]

    @property
    def origin(self) -> Path:
        return self.path

    def values(self, scope: Scope) -> Values:
        return scope.values(self.path)

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        return _look_in(scope.pool(self.path), value)


class Calls(Field):
    """A path into each of a tool's earlier calls."""

    def groups(self, scope: Scope) -> Groups:
        return scope.groups(self.path)

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        origins = scope.run.origins
        unsure: Missing | None = None
        for index in scope.views(self.path):
            found = next(origins.holding(index, value, scope), None)
            if isinstance(found, Step):
                scope.note_read(found)
                return True
            unsure = unsure or found or origins.hidden_in(index, scope)
        for call, _ in islice(self.groups(scope), BLAMED_CALLS):
            scope.note_read(call)
        scope.doubt_absence(self.path)
        return unsure or False


class Said(Field):
    """`request`: what the user had said."""

    def __init__(self) -> None:
        super().__init__(Path("request"))

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        words = scope.run.user_words
        if words.has(value, scope.step):
            return True
        scope.doubt_request()
        return words.doubt(scope.step) or False


class Seen(Source):
    """`seen`: all that the run had been given."""

    def values(self, scope: Scope) -> Values:
        found: list[Any] = []
        for pool in scope.run.origins.pools(scope):
            if isinstance(pool, Missing):
                return pool
            found += pool.values
        return found

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        origins = scope.run.origins
        return (found := origins.was_given(value, scope)) is True or origins.doubt(scope) or found


class Arithmetic(Source):
    """Each value of one source with each of another."""

    def __init__(self, left: Source, symbol: str, right: Source) -> None:
        self._left, self._symbol, self._right = left, symbol, right
        self.paths = [*left.paths, *right.paths]

    def values(self, scope: Scope) -> Values:
        return self._calculated(self._left.values(scope), self._right.values(scope))

    def groups(self, scope: Scope) -> Groups:
        right = self._right.values(scope)
        for step, values in self._left.groups(scope):
            yield step, self._calculated(values, right)

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        if not isinstance(self._right, Constant):
            return super().holds(scope, value)
        if number(value) is None:
            return False
        # Working backwards finds the number in a text too, and needs no pass over every call.
        constant = self._right.value
        found = self._left.holds(scope, ARITHMETIC[_INVERSES[self._symbol]](value, constant))
        may_be_rounded = self._symbol == "/" or (self._symbol == "*" and type(constant) is float)
        return super().holds(scope, value) if found is False and may_be_rounded and self.keys else found

    def _calculated(self, left: Values, right: Values) -> Values:
        """Each result counts as it is, and rounded to cents."""
        if isinstance(left, Missing) or isinstance(right, Missing):
            return left if isinstance(left, Missing) else right
        try:
            results = calculate_each(self._symbol, left, right)
        except UndecidedError as error:
            return error.why
        return [*results, *[round(one, 2) for one in results if type(one) is float and round(one, 2) != one]]
