"""What it means for two values to be equal, or in order. Expressions, sources and rules all compare with these."""

import re
from collections.abc import Hashable
from typing import Any

from firstfault.values.content import MAX_COMPARED_DEPTH, Missing
from firstfault.values.dates import moment, order_moments, same_moment
from firstfault.values.english.prose import CURRENCY
from firstfault.values.numbers import Number, number, readings, without_noise

NO_ORDER = Missing("the two values are not both numbers or both unambiguous dates")
_PRICE = re.compile(
    rf"-?(?P<before>(?:{CURRENCY}) ?)?-?(?P<numeral>\d[\d.,'\u2019 \u00a0\u202f]{{0,38}}?)(?P<after> ?(?:{CURRENCY}))?"
)
_PADDED = re.compile(r"0\d{1,29}(?:\.\d{1,17})?", re.ASCII)


def equal(first: Any, second: Any) -> bool:
    """A number equals its text, and a date itself in any format. Other texts must be alike to the letter."""
    kind = type(first)
    if kind is type(second):
        if kind is dict or kind is list:
            return _equal_inside(first, second)
        if first == second:
            return True
    ours, theirs = _amount(first), _amount(second)
    if ours is not None or theirs is not None:
        return ours == theirs
    if kind is str and type(second) is str and (one := moment(first)) and (other := moment(second)):
        return same_moment(one, other)
    return False


def _equal_inside(first: Any, second: Any) -> bool:
    pairs = [(first, second)]
    while pairs:
        one, other = pairs.pop()
        if type(one) is list and type(other) is list:
            if len(one) != len(other):
                return False
            pairs += zip(one, other, strict=True)
        elif type(one) is dict and type(other) is dict:
            if one.keys() != other.keys():
                return False
            pairs += [(value, other[key]) for key, value in one.items()]
        elif not equal(one, other):
            return False
    return True


def compare(first: Any, second: Any) -> int | Missing | None:
    """Returns -1, 0 or 1 for two numbers or two dates, `NO_ORDER` if that is ambiguous, and None for other values."""
    if (ours := _ranks(first)) and (theirs := _ranks(second)):
        orders = {_order(one, other) for one in ours for other in theirs}
        return orders.pop() if len(orders) == 1 else NO_ORDER
    if type(first) is str and type(second) is str and (one := moment(first)) and (other := moment(second)):
        order = 0 if first == second else order_moments(one, other)
        return NO_ORDER if order is None else order
    return None


def identity(value: Any, *, any_moment: bool = False, depth: int = 0) -> Hashable:
    """Returns a key that is the same for equal values, so that they can be looked up.

    A day equals each of its moments, which no key can express. With `any_moment`, all dates and times share one key.
    """
    kind = type(value)
    if kind is dict or kind is list:
        if depth > MAX_COMPARED_DEPTH:
            return id(value)
        parts = [identity(part, any_moment=any_moment, depth=depth + 1) for part in _parts(value)]
        return tuple(parts) if kind is list else frozenset(zip(value, parts, strict=True))
    if (amount := _amount(value)) is not None:
        return amount
    if kind is str and (when := moment(value)):
        if any_moment:
            return moment
        return (when.days, when.minute) if when.instant is None else when.instant, float(when.second or 0), moment
    return (bool, value) if kind is bool else value if isinstance(value, Hashable) else repr(value)


def _parts(container: Any) -> Any:
    return container.values() if type(container) is dict else container


def _amount(value: Any) -> Number | None:
    amount = value if type(value) is int or type(value) is float else number(value)
    return None if amount is None else without_noise(amount)


def _order(one: Number, other: Number) -> int | Missing:
    return 0 if one == other else 1 if one > other else -1 if one < other else NO_ORDER


def _ranks(value: Any) -> list[Number]:
    """Returns each number that a value may be ordered as. "09" and "$9" are not the number 9, but are below 10."""
    if (amount := _amount(value)) is not None:
        return [amount]
    if type(value) is not str:
        return []
    if _PADDED.fullmatch(value):
        return [float(value)]
    price = _PRICE.fullmatch(value)
    if not price or not (price["before"] or price["after"] or "," in value):
        return []
    return [-float(one) if "-" in value else float(one) for one in readings(price["numeral"])]
