"""Dates and times of day, in ISO, numeric or English spelling: finding them in a text, and comparing them."""

import re
from datetime import date, datetime
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from firstfault.values.english.prose import AROUND_A_MOMENT, MONTH, MONTHS

MAX_MOMENT_CHARS = 48
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,?[ -]((?:19|20)\d\d)(?![\d:]|[.,]\d))?"
DATE = re.compile(
    r"(?<![\w./-])(?=\d|[a-z]{3,9}\.? [\dt])(?:"
    r"((?:19|20)\d\d)[-/.](\d\d?)[-/.](\d\d?)(?!\d)"
    r"|(\d\d?)(?:[-.](\d\d?)[-.]((?:19|20)\d\d)|/(\d\d?)(?:/((?:19|20)?\d\d))?)(?![\w/])"
    rf"|{_DAY}(?: of |\.? |-)?({MONTH})(?![a-z]){_YEAR}"
    rf"|({MONTH})\.? (?:the )?{_DAY}(?![\w:]){_YEAR})",
    re.IGNORECASE | re.ASCII,
)
TIME = re.compile(
    r"(\d(?<![\d:.+]\d)\d?)"  # A pattern that starts with a digit skips the rest of a text much faster.
    r"(?:(?:[:.](\d\d))?[ \u202f]?([ap])\.?m\b|:(\d\d)(?::(\d\d(?:\.\d+)?))?(?!\d)"
    r"(?:Z\b|(?<=:\d\d:\d\d)[+-]\d\d:?\d\d)?)",
    re.IGNORECASE | re.ASCII,
)
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)-(0[1-9]|1[0-2])")
_NAMED_MONTH = re.compile(rf"\b({MONTH})\b{_YEAR}", re.IGNORECASE)
_DIGIT = re.compile(r"\d")

Day = tuple[int, int, int]
"""Year, month and day. The year is 0 if it was not given."""


class Moment(NamedTuple):
    """A day, a time of day, or both. It stands for the whole of the smallest unit that it gives."""

    days: tuple[Day, ...]
    """Each reading of the date: 03/04 has two, and a bare time of day has none."""
    minute: int | None = None
    second: str = ""
    """As it was written, so that 07 stands for the whole second and 07.250 does not."""
    instant: int | None = None
    """Minutes since 1970, if it is in ISO form with a time zone."""
    mark: str = ""
    """What stands between the numbers of a date with two readings."""


def days_in(text: str) -> frozenset[Moment]:
    return frozenset(map(_day, DATE.finditer(text)))


def minutes_in(text: str) -> frozenset[int]:
    return frozenset(map(_minute, TIME.finditer(text)))


def moment(text: str) -> Moment | None:
    """Returns the date, time or both that a whole value spells."""
    return _moment(text) if 3 <= len(text) <= MAX_MOMENT_CHARS and "_" not in text and _DIGIT.search(text) else None


# The checks of one run ask about the same values.
@lru_cache(maxsize=256)
def _moment(text: str) -> Moment | None:
    written = DATE.search(text)
    rest = text[: written.start()] + " " + text[written.end() :] if written else text
    time = TIME.search(rest)
    day = _day(written) if written else Moment(())
    if time:
        rest = rest[: time.start()] + rest[time.end() :]
    if not (day.days if written else time) or not AROUND_A_MOMENT.fullmatch(rest):
        return None
    return Moment(day.days, _minute(time), time[5] or "", _instant(text), day.mark) if time else day


def _instant(text: str) -> int | None:
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        return None
    return int(when.timestamp() // 60) if when.tzinfo else None


def same_day(first: Moment, second: Moment) -> bool:
    """Whether some reading of the two dates is one day. A date without a year is in any year."""
    return any(
        one[1:] == other[1:] and (one == other or not one[0] or not other[0]) for one, other in _pairs(first, second)
    )


def same_moment(first: Moment, second: Moment) -> bool:
    """A day is the same as each moment within it, but two moments of one day are not."""
    if first.instant is not None and second.instant is not None:
        return order_moments(first, second) == 0
    ours, theirs = _clocks(first, second)
    return ours == theirs and (same_day(first, second) if first.days else not second.days)


def order_moments(first: Moment, second: Moment) -> int | None:
    """Returns -1, 0 or 1, or None if a year is not given or the readings of a date disagree."""
    ours, theirs = _clocks(first, second)
    if first.instant is not None and second.instant is not None:
        return _sign((first.instant, ours[1]), (second.instant, theirs[1]))
    if not first.days and not second.days:
        return _sign(ours, theirs)
    orders = {_sign((one, ours), (other, theirs)) for one, other in _pairs(first, second) if one[0] and other[0]}
    return orders.pop() if len(orders) == 1 else None


def days_between(first: Moment, second: Moment) -> int | None:
    """Returns None if a year is not given or the readings disagree. Raises ValueError for a day such as 31 February."""
    counts = {(date(*other) - date(*one)).days for one, other in _pairs(first, second) if one[0] and other[0]}
    return counts.pop() if len(counts) == 1 else None


def _pairs(first: Moment, second: Moment) -> list[tuple[Day, Day]]:
    """Two dates in one style are read in the same way, so 3/4 is never 4/3."""
    if first.mark and first.mark == second.mark:
        return list(zip(first.days, second.days, strict=True))
    return list(product(first.days, second.days))


def _clocks(first: Moment, second: Moment) -> tuple[tuple[int, float], tuple[int, float]]:
    """Returns both times of day as minute and second, to the precision of the coarser."""
    if first.minute is None or second.minute is None:
        return (0, 0), (0, 0)
    ours, theirs = first.second, second.second
    if not ours or not theirs:
        ours = theirs = "0"
    elif "." not in ours or "." not in theirs:
        ours, theirs = ours[:2], theirs[:2]
    return (first.minute, float(ours)), (second.minute, float(theirs))


def _sign(one: Any, other: Any) -> int:
    return int(one > other) - int(one < other)


def is_month(value: str) -> bool:
    return _YEAR_AND_MONTH.fullmatch(value) is not None


def states_month(text: str, value: str) -> bool:
    """Whether the value is a month, as 2027-03, that the text names."""
    if not (month := _YEAR_AND_MONTH.fullmatch(value)):
        return False
    return any(
        name[:3].lower() == MONTHS[int(month[2]) - 1] and year in ("", month[1])
        for name, year in _NAMED_MONTH.findall(text)
    )


def _day(match: re.Match[str]) -> Moment:
    year, month, day, first, second, long_year, slashed, short_year, day1, name1, year1, name2, day2, year2 = (
        match.groups()
    )
    if year:
        readings = [(int(year), int(month), int(day))]
    elif first:
        given = int(long_year or short_year or 0)
        given += 2000 if 0 < given < 100 else 0
        readings = [(given, int(first), int(second or slashed)), (given, int(second or slashed), int(first))]
    else:
        readings = [(int(year1 or year2 or 0), MONTHS.index((name1 or name2)[:3].lower()) + 1, int(day1 or day2))]
    days = tuple({reading: None for reading in readings if 1 <= reading[1] <= 12 and 1 <= reading[2] <= 31})
    return Moment(days, mark=match[0][len(first)] if len(days) > 1 else "")


def _minute(match: re.Match[str]) -> int:
    hour, minute, half, plain_minute, _ = match.groups()
    if half:
        return (int(hour) % 12 + (12 if half in "pP" else 0)) * 60 + int(minute or 0)
    return int(hour) * 60 + int(plain_minute)
