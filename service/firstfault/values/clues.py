"""Keys by which an index narrows the search for a value to a few pools.

Every pool that has the value offers one of the value's clues. Other pools may offer it too, so each is still asked.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from firstfault.values.dates import is_month, moment
from firstfault.values.mentions import FIRST_UNSPACED, Prose, at_home, token_of
from firstfault.values.numbers import magnitude
from firstfault.values.pool import Pool, forms

MAX_SPELLING_CHARS = 32
_RUN = re.compile(rf"\d+|[^\W\d_{FIRST_UNSPACED}-\U0010ffff]+|[^\W_]")
"""A token begins and ends where one of these does."""

Table = str | int
"""Which of an index's tables a clue is looked up in. A number stands for the spellings of that length."""


def clues(value: Any) -> Iterator[tuple[Table, Hashable]]:
    """Yields a value's clues, the likeliest and cheapest first."""
    for form in forms(value, offered=False):
        yield "form", form
    if type(value) is str or type(value) is bool:
        token = token_of(str(value))
        spelling = "".join(_RUN.findall(token))
        for one in (spelling, *at_home(f"+{spelling}" if "+" in token else spelling)):
            yield (min(len(one), MAX_SPELLING_CHARS), one[:MAX_SPELLING_CHARS]) if one else ("text", True)
    if (amount := magnitude(value)) is not None:
        yield "number", amount
    if type(value) is str:
        if when := moment(value):
            yield from [("day", day[1:]) for day in when.days] if when.days else [("minute", when.minute)]
        if is_month(value):
            yield "text", True


def offers(pool: Pool, table: Table) -> Iterable[Hashable]:
    """Returns the clues under which a pool is listed in one table."""
    if table == "form":
        return pool.by_form
    if (prose := pool.prose) is None:
        return ()
    match table:
        case int():
            return _spellings(prose, table)
        case "number":
            return prose.numbers_in_digits | prose.numbers_in_words
        case "day":
            return {day[1:] for written in prose.days for day in written.days}
        case "minute":
            return prose.minutes
        case _:
            return (True,)


def _spellings(prose: Prose, length: int) -> set[str]:
    """Returns the letters and digits of each stretch of words, since an id may be written in any groups."""
    runs = _RUN.findall(prose.folded)
    joined, edges = "".join(runs), {0, *accumulate(map(len, runs))}
    return {joined[at : at + length] for at in edges if at + length in edges or length == MAX_SPELLING_CHARS}
