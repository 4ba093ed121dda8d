"""What a number is, however it is written, and arithmetic on numbers as they are written."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

LARGEST = 1e100
"""Sums and products of smaller numbers do not overflow."""
MAX_NUMBER_CHARS = 40
_NUMERAL = re.compile(r"[-+]?(?:0|[1-9]\d{0,29})(\.\d{1,17})?", re.ASCII)
_GROUP_MARK = re.compile("[.,'\u2019 \u00a0\u202f]")
_GROUPED = re.compile(r"\d{1,3}(?:(\D)\d{2,3})?(?:\1\d{2,3})*(?<=\D\d{3})")

Number = int | float


def number(value: Any) -> Number | None:
    """Returns the number that a value is, or spells as JSON would. "007" is a code, and true is not 1."""
    if type(value) is int or type(value) is float:
        return value if -LARGEST < value < LARGEST else None
    if type(value) is str and (numeral := _NUMERAL.fullmatch(value)):
        return float(value) if numeral[1] else int(value)
    return None


def without_noise(amount: Number) -> Number:
    """Returns 0.3 for 0.30000000000000004, which is what an application's own arithmetic may have recorded."""
    if type(amount) is not float or amount.is_integer():
        return amount
    # Small numbers are often differences of larger ones, which costs them digits.
    return float(f"{amount:.15g}" if abs(amount) >= 1000 else f"{amount:.12g}")


def calculate(operation: Callable[[Decimal, Decimal], Decimal], left: Any, right: Any) -> Number:
    """Returns 0.3 for 0.1 + 0.2, and 3.5 for 7 / 2. Raises TypeError for what is no number, or ArithmeticError."""
    return _plain(operation(_decimal(left), _decimal(right)))


def total(amounts: Iterable[Any]) -> Number:
    """Raises TypeError if one of them is no number."""
    return _plain(sum(map(_decimal, amounts), Decimal(0)))


def _decimal(value: Any) -> Decimal:
    if (amount := number(value)) is None:
        raise TypeError("not a number")
    return Decimal(repr(amount))


def _plain(amount: Decimal) -> Number:
    return int(amount) if abs(amount) < 2**63 and amount == amount.to_integral_value() else float(amount)


def magnitude(value: Any) -> Decimal | None:
    """Returns a number without its sign, in the form in which `readings` gives those of a text."""
    amount = value if type(value) is int else number(value)
    return None if amount is None else Decimal(repr(without_noise(abs(amount))))


def readings(token: str) -> list[Decimal]:
    """Returns what a numeral in a text can mean. "1,084" is over a thousand in English, and over one in German."""
    if len(token) > MAX_NUMBER_CHARS:
        return []
    if token.isdecimal():
        return [Decimal(token)]
    found = [Decimal(digits)] if (digits := _ungrouped(token)) else []
    point = max(token.rfind("."), token.rfind(","))
    whole, fraction = token[:point], token[point + 1 :]
    if point > 0 and fraction.isdigit() and token[point] not in whole and (digits := _ungrouped(whole)):
        found.append(Decimal(f"{digits}.{fraction}"))
    return found


def _ungrouped(token: str) -> str:
    """The digits of a whole number; empty if its groups are not those of one."""
    return token if token.isdecimal() else _GROUP_MARK.sub("", token) if _GROUPED.fullmatch(token) else ""
