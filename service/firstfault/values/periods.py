"""The periods that a question names with their year: "Q1 '25", "März 2026", "2025"."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from firstfault.values.dates import DATE
from firstfault.values.languages.language import Language
from firstfault.values.speech import Speech

_YEAR = re.compile(r"(?<![\w$€£.,#/-])(20[0-4]\d)(?![\w%$€/-]|[.,]\d)|'([0-4]\d)\b", re.ASCII)
_BEFORE_ITS_YEAR = re.compile(r"[\s,.]*(?:of |de |del |in |des jahres )?")
_AFTER_ITS_YEAR = re.compile(r"[\s年の]*")


class Period(NamedTuple):
    start: date
    end: date
    """The first day after it."""

    @property
    def is_a_year(self) -> bool:
        return self.start.month == self.end.month


def months(year: int, first: int, count: int) -> Period:
    after = first - 1 + count
    return Period(date(year, first, 1), date(year + after // 12, after % 12 + 1, 1))


def periods_in(question: Speech) -> list[Period]:
    """Returns none if any is a range, is relative or is open, since the rest then do not stand alone."""
    text = question.folded
    if question.says("open_period") or DATE.search(text) or not (years := list(_YEAR.finditer(text))):
        return []
    parts = {span: (first, count) for one in question.languages for span, first, count in _parts_of_a_year(one, text)}
    periods = []
    for found in years:
        year = int(found[1] or f"20{found[2]}")
        near = [span for span in parts if _adjoins(text, span, found)]
        periods.append(months(year, *parts.pop(near[0])) if near else months(year, 1, 12))
    return [] if parts else periods


def _adjoins(text: str, part: tuple[int, int], year: re.Match[str]) -> bool:
    if part[1] <= year.start():
        return _BEFORE_ITS_YEAR.fullmatch(text, part[1], year.start()) is not None
    return _AFTER_ITS_YEAR.fullmatch(text, year.end(), part[0]) is not None


def _parts_of_a_year(language: Language, text: str) -> Iterator[tuple[tuple[int, int], int, int]]:
    """Yields where each stands, its first month and its length."""
    for phrase, length in ((language.quarter, 3), (language.half, 6)):
        for found in phrase.compiled.finditer(text):
            word = found[found.lastindex or 0]
            yield found.span(), ((language.ordinals.get(word) or int(word)) - 1) * length + 1, length
    for month, pattern in enumerate(language.months, 1):
        yield from [(found.span(), month, 1) for found in re.finditer(rf"(?<![a-z])(?:{pattern})(?![a-z])", text)]
