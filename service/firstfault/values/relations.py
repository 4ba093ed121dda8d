"""How a wrong value stands to the right one. The relation tells much about the cause, and quotes neither."""

from math import log10
from typing import Any

from firstfault.values.dates import moment
from firstfault.values.equality import compare
from firstfault.values.numbers import Number, number, without_noise

MAX_MULTIPLE = 12
MAX_POWER = 9
MIN_CHARS = 4


def slip_between(actual: Any, expected: Any) -> str | None:
    """Returns a relation that chance seldom gives, such as "100 times". The expected value's name completes it."""
    ours, theirs = number(actual), number(expected)
    if ours is not None and theirs is not None:
        return _numeric_slip(ours, theirs) if ours and theirs and ours != theirs else None
    if type(actual) is not str or type(expected) is not str or min(len(actual), len(expected)) < MIN_CHARS:
        return None
    one, other = moment(actual), moment(expected)
    if one and other:
        swapped = [(year, day, month) for year, month, day in one.days] == list(other.days) != list(one.days)
        return "day and month swapped in" if swapped else None
    if "".join(actual.split()).casefold() == "".join(expected.split()).casefold():
        return "another letter case or spacing of"
    if actual in expected:
        return "only a part of"
    return "a longer text that holds" if expected in actual else None


def difference_between(actual: Any, expected: Any) -> str | None:
    """Returns a weaker relation, for two values that `slip_between` has none for."""
    if type(order := compare(actual, expected)) is int and order:
        ours, theirs = number(actual), number(expected)
        if ours is None or theirs is None:
            return "later than" if order > 0 else "earlier than"
        if theirs and (ratio := without_noise(ours / theirs)) in range(2, MAX_MULTIPLE + 1):
            return f"{ratio:g} times"
        return "more than" if order > 0 else "less than"
    if type(actual) is str and type(expected) is str and len(actual) == len(expected) >= MIN_CHARS:
        differing = sum(one != other for one, other in zip(actual, expected, strict=True))
        if differing == 1:
            return "one character off"
        if differing == 2 and sorted(actual) == sorted(expected):
            return "two characters swapped in"
    return None


def _numeric_slip(actual: Number, expected: Number) -> str | None:
    if actual == -expected:
        return "the negative of"
    power = round(log10(abs(actual)) - log10(abs(expected)))
    if 0 < abs(power) <= MAX_POWER and without_noise(expected * 10.0**power) == without_noise(actual):
        return f"{10**power:,} times" if power > 0 else f"1/{10**-power:,} of"
    return "a rounding of" if actual in (round(expected), round(expected, 1), round(expected, 2)) else None
