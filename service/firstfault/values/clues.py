"""Keys by which to index values. A pool that has a value offers one of its clues, though not only such a pool does."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from firstfault.values.dates import days_in, is_month, minutes_in, moment
from firstfault.values.equality import Pool, forms, number
from firstfault.values.mentions import FIRST_UNSPACED, at_home, folded, magnitude, numbers_in

MAX_SPELLING_CHARS = 32
_RUN = re.compile(rf"\d+|[^\W\d_{FIRST_UNSPACED}-\U0010ffff]+|[^\W_]")
"""A token begins and ends where one of these does."""

Sort = str | int
"""A number stands for the spellings of that length."""


def clues(value: Any) -> Iterator[tuple[Sort, Hashable]]:
    """The likeliest and cheapest first."""
    for form in forms(value, offered=False):
        yield "form", form
    if type(value) is str or type(value) is bool:
        token = folded(str(value))
        spelling = "".join(_RUN.findall(token))
        for one in (spelling, *at_home("+" * ("+" in token) + spelling)):
            yield (min(len(one), MAX_SPELLING_CHARS), one[:MAX_SPELLING_CHARS]) if one else ("text", True)
    if (amount := magnitude(value)) is not None:
        yield "number", amount
    if type(value) is str:
        if (amount := magnitude(number(value))) is not None:
            yield "number", amount
        if when := moment(value):
            yield from [("day", day[1:]) for day in when.days] if when.days else [("minute", when.minute)]
        if is_month(value):
            yield "text", True


def offers(pool: Pool, sort: Sort) -> Iterable[Hashable]:
    if sort == "form":
        return pool.forms
    if not (text := pool.text):
        return ()
    match sort:
        case int():
            return _spellings(text, sort)
        case "number":
            return numbers_in(text)
        case "day":
            return {day[1:] for day in days_in(text)}
        case "minute":
            return minutes_in(text)
        case _:
            return (True,)


def _spellings(text: str, length: int) -> set[str]:
    """The letters and digits of each stretch of words, since an id may be written in any groups."""
    runs = _RUN.findall(folded(text))
    joined, edges = "".join(runs), {0, *accumulate(map(len, runs))}
    return {joined[at : at + length] for at in edges if at + length in edges or length == MAX_SPELLING_CHARS}
