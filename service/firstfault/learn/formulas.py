"""Find the one step of arithmetic that gives a number which stands nowhere as it is."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations, product

from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Sort
from firstfault.learn.origins import Row
from firstfault.learn.payload import Payload, Place
from firstfault.learn.sites import Case
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, sizes, summed

MAX_TERMS = 60
MAX_ROWS = 12
MAX_VALUES = 6
HALF_A_CENT = 0.00501
MIN_DIFFERENT = 4

Terms = dict[str, list[float]]
"""The numbers at each source."""


def terms_in(payload: Payload, start: Place, *, without: object = None) -> Terms:
    """`without` are the keys of the field that is to be explained."""
    terms: Terms = {}
    listed: dict[Place, list[float]] = {}
    for keys in payload.paths():
        place, layout = start._replace(keys=(*start.keys, *keys)), payload.layout.at(keys)
        if layout and layout.lists and EACH_VALUE not in keys:
            terms[place._replace(function="size").text] = _plain(sizes(payload.whole(keys)))
        elif layout and layout.scalars and layout.sort is Sort.NUMBER and keys != without:
            terms[place.text] = numbers = [n for n in map(number, payload[keys]) if n is not None]
            if layout.in_list:
                terms[place._replace(function="sum").text] = _plain(summed(numbers))
                listed[place] = numbers
    for (first, ours), (second, theirs) in combinations(listed.items(), 2):
        if _list_of(first) == _list_of(second) and len(ours) == len(theirs):
            terms[f"sum({first.text} * {second.text})"] = [sum(map(operator.mul, ours, theirs))]
    return terms


def _list_of(place: Place) -> object:
    return place.keys[: len(place.keys) - place.keys[::-1].index(EACH_VALUE)] if EACH_VALUE in place.keys else None


def _plain(values: object) -> list[float]:
    return values if isinstance(values, list) else []


def formula(rows: Sequence[Row], terms_of: Callable[[Case], Terms], signs: str = "+-*/") -> str | None:
    """The simplest source that gives nearly all of the values. They must vary, or any formula would fit."""
    sample = rows[:: len(rows) // MAX_ROWS + 1]
    fitting: Counter[tuple[int, str]] = Counter()
    telling: dict[tuple[int, str], set[float]] = {}
    for position, (case, value) in enumerate(sample):
        if position == 3 and not fitting:
            return None
        if (wanted := number(value)) is not None:
            for found in set(_fits(wanted, dict(list(terms_of(case).items())[-MAX_TERMS:]), signs)):
                fitting[found] += 1
                telling.setdefault(found, set()).add(wanted)
    good = [
        one for one, times in fitting.items() if nearly_all(times, len(sample)) and len(telling[one]) >= MIN_DIFFERENT
    ]
    return min(good, key=lambda one: (-fitting[one], one[0], len(one[1]), one[1]))[1] if good else None


def _fits(wanted: float, terms: Terms, signs: str) -> Iterator[tuple[int, str]]:
    """Each with its number of operations."""
    by_value: dict[float, list[str]] = {}
    for text, values in terms.items():
        for value in values[:MAX_VALUES]:
            by_value.setdefault(round(value, 6), []).append(text)
    yield from [(0, text) for text in by_value.get(round(wanted, 6), ())]
    by_value.pop(0, None)
    for first, second in permutations(by_value, 2):
        # A product is rounded to cents.
        results = {"+": first + second, "-": first - second, "*": first * second, "/": first / second}
        for sign in [sign for sign in signs if abs(results[sign] - wanted) <= HALF_A_CENT]:
            pairs = product(by_value[first], by_value[second])
            yield from [(1, f"{left} {sign} {right}") for left, right in pairs if left < right or sign in "-/"]
