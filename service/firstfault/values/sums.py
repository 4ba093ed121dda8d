"""The amounts that one step of arithmetic gives, and whether chance alone would give a stated one.

Forty prices have 1,600 sums and differences, and almost any amount is among them. So a match counts only if the same
arithmetic seldom gives the amounts next to it. All amounts here are whole cents, without their signs.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, count, islice
from typing import Any

from firstfault.values.content import keyed_leaves, maps_in
from firstfault.values.english.fields import is_money, names_an_id
from firstfault.values.numbers import number
from firstfault.values.pool import Pool, is_text
from firstfault.values.statements import statements

CENTS = 100
DECOYS = 40
MAX_DECOY_HITS = 2
MAX_FACTOR = 1000
MAX_PLAIN_COUNT = 12
"""A smaller whole number is taken for a count, unless its field's name says that it is money."""
MAX_ROW_NUMBERS = 24
MAX_KEYS = 8

Totals = dict[tuple[tuple[str, ...], bool | None], float]
"""For each field: of all its values, and of the negative and the positive ones apart."""


def cents(amount: float) -> int:
    return abs(round(amount * CENTS))


def is_by_chance(amount: int, gives: Callable[[int], bool]) -> bool:
    """Whether `gives` is also true of several neighbours of the amount. They are as round as it is."""
    step = next((units * CENTS for units in (10, 5) if amount % (units * CENTS) == 0), CENTS)
    neighbours = (amount + sign * distance for distance in count(step, step) for sign in (1, -1))
    hits = filter(gives, islice((decoy for decoy in neighbours if decoy > 0), DECOYS))
    return next(islice(hits, MAX_DECOY_HITS, None), None) is not None


def factors_among(amounts: Iterable[int]) -> set[int]:
    """Returns, as plain whole numbers, those that could be a count of things."""
    return {amount // CENTS for amount in amounts if amount % CENTS == 0 and CENTS < amount <= MAX_FACTOR * CENTS}


class Amounts:
    def __init__(self, each: set[int]) -> None:
        self.each = each
        self._largest = max(each, default=0)

    def may_add_up_to(self, amount: int) -> bool:
        return amount <= 2 * self._largest


class Operands:
    """Numbers of which any two may be added, subtracted, multiplied or divided."""

    def __init__(self, amounts: Amounts, factors: set[int]) -> None:
        """`factors` are whole numbers, as `factors_among` returns them."""
        self._amounts = amounts
        self._factors = factors

    def giving(self, amount: int) -> Iterator[tuple[int, int]]:
        """Yields each pair of terms that gives the amount."""
        terms = self._amounts.each
        if self._amounts.may_add_up_to(amount):
            yield from [(term, amount - term) for term in terms.intersection(map(amount.__sub__, terms))]
            yield from [(term, term - amount) for term in terms.intersection(map(amount.__add__, terms))]
        for factor in self._factors:
            if amount % factor == 0 and amount // factor in terms:
                yield amount // factor, factor * CENTS
            if amount * factor in terms:
                yield amount * factor, factor * CENTS

    def give(self, amount: int) -> bool:
        return any(self.giving(amount))


def numbers_in(pool: Pool) -> list[int]:
    return [amount for amount, _ in _named_numbers(pool.values)]


def amounts_in(pool: Pool) -> list[int]:
    """Returns those of a pool's numbers that are no small counts."""
    return [amount for amount, is_count in _named_numbers(pool.values) if not is_count]


def row_products(pool: Pool) -> Iterator[int]:
    """Yields each number of a row times, and divided by, each whole number of the same row."""
    for row in _rows(pool.values):
        factors = factors_among([one for one, _ in row])
        for amount, _ in row:
            yield from [amount * factor for factor in factors if factor * CENTS != amount]
            yield from [round(amount / factor) for factor in factors if factor * CENTS < amount]


def row_sums(pool: Pool) -> Iterator[int]:
    """Yields the sum and the difference of each two amounts of a row, and the total of them all."""
    for row in _rows(pool.values):
        amounts = [amount for amount, is_count in row if not is_count]
        for first, second in combinations(amounts, 2):
            yield from (first + second, abs(first - second))
        if len(amounts) > 2:
            yield sum(amounts)


def list_totals(pool: Pool) -> Iterable[int]:
    return map(cents, totals_in(pool).values())


def totals_in(pool: Pool) -> Totals:
    totals: Totals = {}
    stack: list[tuple[tuple[str, ...], Any]] = [((), value) for value in pool.values]
    while stack:
        keys, value = stack.pop()
        if type(value) is dict or type(value) is list:
            inner = value.items() if type(value) is dict else [("*", item) for item in value]
            stack += [((*keys[-MAX_KEYS:], key), item) for key, item in inner]
        elif amount := number(value):
            for group in ((keys, None), (keys, amount < 0)):
                totals[group] = totals.get(group, 0) + amount
    return totals


def _rows(values: list[Any]) -> Iterator[list[tuple[int, bool]]]:
    """Yields the numbers of each map, with those of the maps directly in it, such as `{"price": {"value": 9}}`."""
    for value in maps_in(values):
        nested = [pair for inner in value.values() if type(inner) is dict for pair in inner.items()]
        row = [found for key, field in (*value.items(), *nested) for found in _numbers_of(key, field)]
        if 1 < len(row) <= MAX_ROW_NUMBERS:
            yield row


def _named_numbers(values: list[Any]) -> Iterator[tuple[int, bool]]:
    for key, value in keyed_leaves(values):
        yield from _numbers_of(key, value)


def _numbers_of(key: str, value: Any) -> list[tuple[int, bool]]:
    """Returns each number that a field is or states, with whether it is a small count."""
    found: list[tuple[Any, bool]] = []
    if (amount := number(value)) is not None:
        found = [] if names_an_id(key) else [(amount, is_money(key))]
    elif is_text(value):
        numeric = [one for one in statements(value) if one.sort in ("amounts", "numbers")]
        found = [(reading, one.sort == "amounts") for one in numeric for reading in one.readings]
    return [(cents(one), not money and one in range(MAX_PLAIN_COUNT + 1)) for one, money in found if cents(one)]
