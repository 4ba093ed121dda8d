"""The figures that a text gives, each with its written precision, and how they may have been worked out."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, permutations
from operator import mul
from typing import Any, NamedTuple

from firstfault.values.dates import DATE, TIME
from firstfault.values.english.prose import CURRENCY, DOTTED_TIME
from firstfault.values.mentions import Prose, plain, without_addresses
from firstfault.values.numbers import number, readings
from firstfault.values.pool import Pool
from firstfault.values.speech import LANGUAGES
from firstfault.values.sums import DECOYS, MAX_DECOY_HITS

MAX_COLUMNS = 16
MAX_GROUP = 24
MAX_ROWS = 2000
MIN_PLAIN_DIGITS = 3
YEARS = range(1900, 2101)
UNITS = (1, 100, 1 / 100, 60, 1 / 60, 24, 1 / 24, 7, 1 / 7, 12, 1 / 12, 1 / 30, 1 / 365, 1 / 3600)
"""Cents and shares, and the units of time."""
THOUSANDS = (1e3, 1e-3, 1e6, 1e-6, 1e-9, 1 / 1024, 1 / 1024**2, 1 / 1024**3)

_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "MM": 1e6, "B": 1e9} | {
    w: n for one in LANGUAGES for w, n in one.scales.items()
}
_WORDS = "|".join(sorted([word for word in _SCALES if word.islower() and len(word) > 1], key=len, reverse=True))
_SIGNS = "|".join(
    sorted([word for word in _SCALES if not word.isascii() and not word.islower()], key=len, reverse=True)
)
_FIGURE = re.compile(
    rf"(?P<before>(?:{CURRENCY}) ?-?)?(?(before)|(?<![\w.,'/:#+-]))"
    rf"(?P<digits>\d{{1,20}}+(?:[.,'\u00a0\u202f]\d{{1,20}}+){{0,8}}+)"
    rf"(?:(?P<scale>(?:[kKB]|MM?)\b|{_SIGNS}| ?(?i:{_WORDS})\b)|(?![\w/]|-\w|:\d))"
    rf"(?P<after> ?(?:%|percent|Prozent)| ?(?:{CURRENCY}|円|Euro))?",
    re.ASCII,
)
_HAS_A_SCALE = re.compile(rf"\d(?:[MB]\b|{_SIGNS}| ?(?i:{_WORDS})\b)")
_SCIENTIFIC = re.compile(r"(?<![\w.])\d\.\d{1,17}[eE][+-]?\d{1,2}\b")
_UNIT = re.compile(r"[ -]?(?:[A-Za-zäöüéíó]{3}|[日回年件]|時間)")
_NO_FIGURES = re.compile(
    r"(?<![\d()-])\d[\d()-]{0,12} [\d()-]{3,8} [\d -]{2,10}\d|^\W{0,8}\d{1,3}[.)] "
    r"|(?<![\d.])\d{1,4}(?:\.\d{1,4}){2,3}(?<!\.\d{3})"
)
"""Phone numbers, the numbers of a list, and versions."""
_BOUND = re.compile(
    r"(?:above|over|more than|at least|below|under|less than|über|mehr als|más de|[<>]=?) ?(\S+(?: [€$£]| euros?)?)"
)


class Figure(NamedTuple):
    values: tuple[float, ...]
    """Each reading of it, times its scale."""
    slack: tuple[float, ...]
    """For each, how far the exact value may lie from it."""
    is_money: bool
    is_share: bool
    is_precise: bool
    """Whether it has enough digits not to be a count or common knowledge."""
    is_scaled: bool
    digits: str
    unit: str
    """The start of the word that follows it, if any."""

    @property
    def is_checkable(self) -> bool:
        return (self.is_money or self.is_share or self.is_precise) and self.values[0] not in (0, 100)

    def is_among(self, numbers: list[float], factors: Iterable[float] = (1,)) -> bool:
        """`numbers` are sorted."""
        for factor in factors:
            for value, slack in zip(self.values, self.slack, strict=True):
                at = bisect_left(numbers, (value - slack) / factor)
                if at < len(numbers) and numbers[at] <= (value + slack) / factor:
                    return True
        return False

    def is_by_chance(self, numbers: list[float], factors: Iterable[float]) -> bool:
        """Whether several of the figures next to this one are among the numbers too."""
        distances = [sign * step for step in range(2, DECOYS // 2 + 2) for sign in (2, -2)]
        decoys = [
            self._replace(values=(self.values[0] + far * self.slack[0],), slack=self.slack[:1]) for far in distances
        ]
        return sum([decoy.is_among(numbers, factors) for decoy in decoys]) > MAX_DECOY_HITS


def figures_in(text: str) -> Iterator[Figure]:
    text = without_addresses(text)
    for pattern in (_NO_FIGURES, DOTTED_TIME, DATE, TIME):
        text = pattern.sub(" ", text)
    for match in _FIGURE.finditer(text):
        digits, after = match["digits"], (match["after"] or "").strip()
        name = (match["scale"] or "").strip()
        scale = _SCALES.get(name) or _SCALES.get(name.lower(), 1)
        is_share = after in ("%", "percent", "Prozent")
        is_money = bool(match["before"] or after) and not is_share
        exact = readings(digits)
        if not exact or (
            digits.isdecimal() and not (is_money or name or after) and (len(digits) > 4 or int(digits) in YEARS)
        ):
            continue
        is_precise = len(re.sub(r"\D", "", digits).strip("0")) >= MIN_PLAIN_DIGITS and len(digits) > MIN_PLAIN_DIGITS
        unit = _UNIT.match(text, match.end())
        values = tuple([float(one) * scale for one in exact])
        yield Figure(
            values,
            tuple([_slack(str(one)) * scale for one in exact]),
            is_money,
            is_share,
            is_precise,
            scale > 1,
            digits,
            unit[0].strip(" -").lower() if unit else "",
        )


def _slack(digits: str) -> float:
    """Half of the last place, and a little more, since a sum of rounded parts is off by more than each of them."""
    whole, point, fraction = digits.partition(".")
    zeros = 0 if point else len(whole) - len(whole.rstrip("0"))
    # "Over 1,200" cuts the rest off. With one digit, as in 500, that would allow almost anything.
    return 10.0**zeros if 0 < zeros < len(whole) - 1 else 0.6 * 10.0 ** (max(zeros - 1, 0) - len(fraction))


def numbers_in(pool: Pool) -> Iterator[float]:
    """Yields, without its sign, each number that a pool has as a value or in a text. The parts of a date are none."""
    yield from [abs(float(amount)) for amount in map(number, pool.scalars) if amount is not None]
    yield from [float(one) for one in pool.scalars if type(one) is str and _SCIENTIFIC.fullmatch(one)]
    if pool.prose:
        text = DATE.sub(" ", plain(pool.prose.text))
        yield from map(float, Prose(text).numbers_in_digits | pool.prose.numbers_in_words)
        yield from map(float, _SCIENTIFIC.findall(text))
        if _HAS_A_SCALE.search(text):
            yield from [value for figure in figures_in(text) if figure.is_scaled for value in figure.values]


def shares_of(numbers: Iterable[float]) -> Iterator[float]:
    """Yields, in percent, each number's share of another, its change from it, and what is left of a share."""
    for one, other in permutations(set(filter(None, numbers)), 2):
        yield from (100 * one / other, 100 * abs(one - other) / other, 100 * one / (one + other))


def amounts_of(numbers: Iterable[float]) -> Iterator[float]:
    """Yields what one step of arithmetic gives: sums, differences, means and ratios, and a rate or count applied."""
    for one, other in permutations(set(filter(None, numbers)), 2):
        yield from (one + other, abs(one - other), (one + other) / 2, one / other)
        if other < 1000:
            yield one * other
        if other < 100:
            yield from (one * other / 100, one * (1 + other / 100), one * (1 - other / 100), one / (1 + other / 100))


def groups_in(rows: list[Any]) -> Iterator[list[float]]:
    """Yields the numbers of a table that belong together: each row, each column with its total, and the totals."""
    columns = [column for column in _columns(_as_maps(rows)).values() if any(column)]
    yield from [list(row) for row in islice(zip(*columns, strict=True), MAX_GROUP)]
    yield from [[*column[:MAX_GROUP], column[-1], sum(column)] for column in columns]
    yield [len(rows), *map(sum, columns)]


def _as_maps(rows: list[Any]) -> list[dict[Any, Any]]:
    return [
        dict(enumerate(row)) if type(row) is list else row if type(row) is dict else {0: row} for row in rows[:MAX_ROWS]
    ]


def _columns(rows: list[dict[Any, Any]]) -> dict[Any, list[float]]:
    keys = list(rows[0])[:MAX_COLUMNS] if rows else []
    return {key: [_amount(row.get(key)) for row in rows] for key in keys}


def _amount(cell: Any) -> float:
    return abs(float(number(cell.strip("$€£% ").replace(",", "") if type(cell) is str else cell) or 0))


def summaries_of(rows: list[Any]) -> Iterator[float]:
    """Yields what a table sums up to: its length, and each column's totals and means, in all and for each group."""
    yield len(rows)
    tabled = _as_maps(rows)
    columns = _columns(tabled)
    numeric = [column for column in columns.values() if any(column)]
    for column in numeric:
        running = list(accumulate(column))
        yield from (*running[:MAX_COLUMNS], *[running[-1] - one for one in running[:MAX_COLUMNS]])
        yield from (running[-1], running[-1] / len(column))
        for weights in numeric:
            if weights is not column and (weight := sum(weights)):
                weighted = sum(map(mul, column, weights))
                yield from (weighted, weighted / weight)
    for key in [key for key, column in columns.items() if not any(column)]:
        groups: dict[str, list[int]] = {}
        for position, row in enumerate(tabled):
            groups.setdefault(str(row.get(key)), []).append(position)
        for members in groups.values() if len(groups) < len(tabled) else ():
            yield len(members)
            yield from [sum(map(column.__getitem__, members)) for column in numeric]


def bounds_in(text: str) -> list[Figure]:
    """Returns the figures that follow words such as "more than"."""
    return [figure for found in _BOUND.finditer(text) for figure in figures_in(found[1])]
