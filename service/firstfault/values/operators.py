"""The operators and functions of a contract, each defined once. Sources call them, and so does CEL."""

import operator
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cache, partial
from itertools import product
from typing import Any

from firstfault.values import dates
from firstfault.values.content import Missing, leaves
from firstfault.values.english.prose import reports_success, reports_trouble
from firstfault.values.equality import NO_ORDER, compare, equal, identity
from firstfault.values.mentions import mentions
from firstfault.values.numbers import calculate, number, total
from firstfault.values.paths import NOT_A_NUMBER
from firstfault.values.pool import MAX_SCANNED
from firstfault.values.statements import stated

MAX_PAIRS = 10_000
TOO_MANY_PAIRS = Missing("two paths have too many values to pair each with each")
NO_DAYS = Missing("the days cannot be counted: a date has no year, or two readings")
_ORDERED_AS_THEY_ARE = (str, bool, bytearray, datetime, timedelta)
_JOINED = (str, list, bytearray)

Operator = Callable[..., Any]


class Side(IntEnum):
    """How many values an operand has."""

    ONE = 0
    ITEMS = 1
    """Those of a path with a wildcard."""
    CALLS = 2
    """Those of a path through every call of a tool."""


class UndecidedError(Exception):
    """The values allow more than one answer. A TypeError, by contrast, says that a value is of the wrong type."""

    def __init__(self, why: Missing) -> None:
        super().__init__(why.reason)
        self.why = why


def _in_order(holds: Operator, first: Any, second: Any) -> Any:
    order = compare(first, second)
    if isinstance(order, Missing):
        raise UndecidedError(order)
    if order is not None:
        return holds(order, 0)
    if type(first) is not type(second) or type(first) not in _ORDERED_AS_THEY_ARE:
        raise TypeError
    return holds(first, second)


def _add(first: Any, second: Any) -> Any:
    if type(first) in _JOINED and None in (number(first), number(second)):
        return first + second
    return calculate(operator.add, first, second)


def from_the_end(items: Any, position: int) -> Any:
    """CEL has no negative positions, and a path has."""
    if type(items) is not list:
        raise TypeError
    return items[position]


def concatenate(first: Any, second: Any) -> str:
    return _text(first) + _text(second)


class _Members:
    """The items of a long list, by identity."""

    def __init__(self, items: list[Any]) -> None:
        self.items = items
        self.by_identity: dict[Hashable, list[Any]] = {}
        for item in items:
            self.by_identity.setdefault(identity(item, any_moment=True), []).append(item)


_MAX_INDEXED_LISTS = 8
_indexed: dict[int, _Members] = {}
"""By the list's id, which stays its own while it is held here. A loop asks about one list many times."""


def _is_in(value: Any, container: Any) -> bool:
    if type(container) is dict:
        return type(value) not in (dict, list) and (value in container or str(number(value)) in container)
    if type(container) is not list:
        raise TypeError
    if len(container) > MAX_SCANNED:
        if (members := _indexed.get(id(container))) is None:
            if len(_indexed) >= _MAX_INDEXED_LISTS:
                _indexed.clear()
            members = _indexed[id(container)] = _Members(container)
        container = members.by_identity.get(identity(value, any_moment=True), [])
    return (type(value) is str and value in container) or any(equal(value, item) for item in container)


def _sum(amounts: Any) -> Any:
    if type(amounts) is not list:
        raise TypeError
    if any(type(amount) is str and number(amount) is None for amount in amounts):
        raise UndecidedError(NOT_A_NUMBER)
    return total(amounts)


def _days_between(first: Any, second: Any) -> int:
    start, end = [dates.moment(_text(one)) for one in (first, second)]
    if not (start and start.days and end and end.days):
        raise ValueError("not a date")
    if (days := dates.days_between(start, end)) is None:
        raise UndecidedError(NO_DAYS)
    return days


def _negate(value: Any) -> bool:
    if type(value) is not bool:
        raise TypeError
    return not value


def _text(value: Any) -> str:
    if type(value) is not str:
        raise TypeError
    return value


COMPARISONS: dict[str, Operator] = {
    "==": equal,
    "!=": lambda first, second: not equal(first, second),
    "<": partial(_in_order, operator.lt),
    "<=": partial(_in_order, operator.le),
    ">": partial(_in_order, operator.gt),
    ">=": partial(_in_order, operator.ge),
}
ARITHMETIC: dict[str, Operator] = {
    "+": _add,
    "-": partial(calculate, operator.sub),
    "*": partial(calculate, operator.mul),
    "/": partial(calculate, operator.truediv),
    "%": partial(calculate, operator.mod),
}
FUNCTIONS: dict[str, Operator] = {
    "in": _is_in,
    "!_": _negate,
    "size": len,
    "contains": lambda text, part: _text(part) in _text(text),
    "startsWith": lambda text, part: _text(text).startswith(_text(part)),
    "endsWith": lambda text, part: _text(text).endswith(_text(part)),
    "sum": _sum,
    "mentions": mentions,
    "stated": lambda text, sort: stated(_text(text), sort),
    "days_between": _days_between,
    "reports_success": reports_success,
    "reports_trouble": lambda value: any(type(text) is str and reports_trouble(text) for text in leaves(value)),
}
UNDECIDED = (NO_ORDER, NOT_A_NUMBER, NO_DAYS, TOO_MANY_PAIRS)
"""All that an `UndecidedError` can say."""


def calculate_each(symbol: str, ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Returns the result for each pair of numbers. An absent term adds nothing, as a fee that was not charged."""
    if not theirs and symbol in "+-":
        return ours
    results = []
    _require_few_pairs(ours, theirs)
    for pair in product(ours, theirs):
        if None not in map(number, pair) and (number(pair[1]) or symbol not in "/%"):
            results.append(ARITHMETIC[symbol](*pair))
    return results


def _holds_for_one(symbol: str, value: Any, theirs: list[Any]) -> bool:
    """Whether a comparison holds between a value and one of several."""
    if symbol in ("==", "in"):
        return _is_in(value, theirs)
    problem: Exception | None = None
    for other in theirs:
        try:
            if COMPARISONS[symbol](value, other):
                return True
        except (UndecidedError, TypeError) as error:
            problem = problem if type(problem) is UndecidedError else error
    if problem:
        raise problem
    return False


def _require_few_pairs(ours: list[Any], theirs: list[Any]) -> None:
    if min(len(ours), len(theirs)) > 1 and len(ours) * len(theirs) > MAX_PAIRS:
        raise UndecidedError(TOO_MANY_PAIRS)


@cache
def over_many(symbol: str, left: Side, right: Side) -> Operator:
    """Returns an operator for paths with many values. As in a form, each on the left needs one on the right.

    Of the calls of a tool, one is enough on either side. `!=` holds if no pair is equal.
    """

    def apply(first: Any, second: Any) -> Any:
        ours = [first] if left is Side.ONE else first
        if symbol == "in" and right is Side.ONE:
            held = (_is_in(value, second) for value in ours)
        else:
            theirs = [second] if right is Side.ONE else second
            if symbol in ARITHMETIC:
                return calculate_each(symbol, ours, theirs)
            if symbol == "!=":
                return not any(_is_in(value, theirs) for value in ours)
            if symbol not in ("==", "in"):
                _require_few_pairs(ours, theirs)
            held = (_holds_for_one(symbol, value, theirs) for value in ours)
        return any(held) if left is Side.CALLS else bool(ours) and all(held)

    return apply
