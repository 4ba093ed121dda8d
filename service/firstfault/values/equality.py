"""Whether two values are the same to a person: in any letter case, as a number or its text, in any date format."""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from firstfault.lazy import lazy
from firstfault.values.content import holds_redaction, leaves
from firstfault.values.dates import moment
from firstfault.values.mentions import FIRST_UNSPACED, mentions
from firstfault.values.names import words

DIGITS = 6
"""Decimal places that count. The rest is noise from arithmetic."""
LARGEST = 1e100
"""Sums and products of smaller numbers do not overflow."""
MAX_NAME_CHARS = 200
MAX_CODE_CHARS = 9
MAX_SCANNED = 200
_NUMERAL = re.compile(r"[-+]?(?:0|[1-9]\d{0,29})(\.\d{1,17})?", re.ASCII)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE | re.ASCII)
_PREFIX = re.compile(r"[A-Za-z]{1,8}[_/-](?=[A-Za-z\d])")
_MONEY_WORDS = frozenset(
    """
    amount balance budget cents charge charged copay cost credit debit deposit discount due fare fee freight gross
    micros minor net paid pay payable premium price refund salary shipping subtotal surcharge tax tip total value vat
    """.split()
)
_MEASURE_WORDS = frozenset("count days hours id items minutes pages percent qty quantity results units".split())
_HOLDS_MORE = re.compile(rf"[\s/:=,$£¥{FIRST_UNSPACED}-\U0010ffff]")


def number(value: Any) -> int | float | None:
    """A number to calculate with, or one that is written as text."""
    if type(value) is int or type(value) is float:
        return value if -LARGEST < value < LARGEST else None
    if type(value) is str and (numeral := _NUMERAL.fullmatch(value)):
        return float(value) if numeral[1] else int(value)
    return None


def forms(value: Any, *, offered: bool) -> tuple[Hashable, ...]:
    """A value that is looked for is the same as one on offer if they share a form."""
    if type(value) is str:
        return _forms_of_text(value, offered) if len(value) <= MAX_NAME_CHARS else (value,)
    if type(value) is float or type(value) is int:
        return _forms_of_number(value, offered) if value == value else ("nan",)
    return ((bool, value),) if type(value) is bool else ()


def _forms_of_number(amount: float, offered: bool) -> tuple[Hashable, ...]:
    """A ledger's debit of -20 is a charge of 20."""
    amount = round(amount, DIGITS)
    return (amount, -amount) if offered and amount < 0 else (amount,)


# The checks of one run ask about the same values.
@lru_cache(maxsize=128)
def _forms_of_text(text: str, offered: bool) -> tuple[Hashable, ...]:
    if (amount := number(text)) is not None:
        return _forms_of_number(amount, offered)
    if (when := moment(text)) is None:
        return (text.strip().casefold(),)
    days, minute, instant = when
    if not days:
        return (("time", minute),)
    days += tuple([(0, month, day) for year, month, day in days if year and offered])  # "March 16" may be looked for.
    # A day and a moment within it are the same, but two moments of one day are not.
    if minute is None:
        return tuple([(kind, day) for day in days for kind in (("day", "whole day") if offered else ("day",))])
    # Two times with zones are the same at one instant. Where one has none, the clocks must agree.
    zones = (instant is not None,) if offered else (False, True) if instant is None else (False,)
    found: list[Hashable] = [(minute, zoned, day) for day in days for zoned in zones]
    found += [("day" if offered else "whole day", day) for day in days]
    found += [("instant", instant)] * (instant is not None)
    return (*found, ("time", minute)) if offered else tuple(found)


def id_format(text: str) -> str:
    """What ids of one kind have in common: a prefix such as `ord_`, or else a word for their looks."""
    if "@" in text:
        return "email"
    if _UUID.fullmatch(text):
        return "uuid"
    if prefix := _PREFIX.match(text):
        return prefix[0].lower()
    return "digits" if text.isdigit() else "code" if len(text) <= MAX_CODE_CHARS else "long code"


def is_money(name: str) -> bool:
    """Whether a field's name says that it is an amount of money."""
    named = words(name)
    return not _MONEY_WORDS.isdisjoint(named) and _MEASURE_WORDS.isdisjoint(named)


def compare(first: Any, second: Any) -> int | None:
    """-1, 0 or 1 for two numbers or two dates; None for what has no one order. A day equals each of its moments."""
    left, right = (value if type(value) in (int, float) else number(value) for value in (first, second))
    if left is not None and right is not None:
        return 0 if left == right else 1 if left > right else -1 if left < right else None
    ours, theirs = (moment(value) if type(value) is str else None for value in (first, second))
    if not ours or not theirs:
        return None
    if ours.instant is not None and theirs.instant is not None:
        return compare(ours.instant, theirs.instant)
    if not ours.days and not theirs.days:
        return compare(ours.minute, theirs.minute)
    minutes = (0, 0) if ours.minute is None or theirs.minute is None else (ours.minute, theirs.minute)
    pairs = [
        ((day, minutes[0]), (other, minutes[1])) for day in ours.days for other in theirs.days if day[0] and other[0]
    ]
    orders = {(one > other) - (one < other) for one, other in pairs}
    return orders.pop() if len(orders) == 1 else None


def is_text(value: Any) -> bool:
    """Whether a value may have others written inside it, as a sentence or a URL does."""
    return type(value) is str and _HOLDS_MORE.search(value) is not None and moment(value) is None


class Pool:
    """Values to look in. A map or list stands for all that it holds, and a text for all that it mentions."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values

    @lazy
    def scalars(self) -> list[Any]:
        return leaves(self.values)

    @lazy
    def forms(self) -> set[Hashable]:
        return {form for scalar in self.scalars for form in forms(scalar, offered=True)}

    @lazy
    def text(self) -> str:
        return "\n".join(filter(is_text, self.scalars))

    @lazy
    def is_redacted(self) -> bool:
        return holds_redaction(self.scalars)

    def __contains__(self, value: Any) -> bool:
        if is_among(value, self.values) or is_among(value, self.scalars):
            return True
        if not self.scalars:
            return False
        return not self.forms.isdisjoint(forms(value, offered=False)) or (
            bool(self.text) and is_mentioned(self.text, value)
        )


def is_among(value: Any, values: list[Any]) -> bool:
    """A quick test for the very value in a short list, which settles most searches. True is not 1."""
    kind = type(value)
    exact = kind is str or ((kind is int or kind is float) and value not in (0, 1))
    return exact and len(values) < MAX_SCANNED and value in values


def is_mentioned(text: str, value: Any) -> bool:
    return mentions(text, value) or (
        type(value) is str and (amount := number(value)) is not None and mentions(text, amount)
    )
