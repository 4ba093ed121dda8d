"""The dates and times of day in a text, in ISO, numeric or English spelling."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

MAX_MOMENT_CHARS = 48
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,?[ -]((?:19|20)\d\d)(?![\d:]|[.,]\d))?"
DATE = re.compile(
    r"(?<![\w./-])(?=\d|[a-z]{3,9}\.? [\dt])(?:"
    r"((?:19|20)\d\d)[-/.](\d\d?)[-/.](\d\d?)(?!\d)"
    r"|(\d\d?)(?:[-.](\d\d?)[-.]((?:19|20)\d\d)|/(\d\d?)(?:/((?:19|20)?\d\d))?)(?![\w/])"
    rf"|{_DAY}(?: of |\.? |-)?({_MONTH})(?![a-z]){_YEAR}"
    rf"|({_MONTH})\.? (?:the )?{_DAY}(?![\w:]){_YEAR})",
    re.IGNORECASE | re.ASCII,
)
TIME = re.compile(
    r"(\d(?<![\d:.+]\d)\d?)"  # A pattern that starts with a digit skips the rest of a text much faster.
    r"(?:(?:[:.](\d\d))?[ \u202f]?([ap])\.?m\b|:(\d\d)(?::\d\d(?:\.\d+)?)?(?!\d)"
    r"(?:Z\b|(?<=:\d\d:\d\d)[+-]\d\d:?\d\d)?)",
    re.IGNORECASE | re.ASCII,
)
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)-(0[1-9]|1[0-2])")
_NAMED_MONTH = re.compile(rf"\b({_MONTH})\b{_YEAR}", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_AROUND_A_MOMENT = re.compile(
    r"(?:[\sT,]|at|utc|(?:mon|tue|wed|thu|fri|sat|sun)(?>[a-z]*)|[+-]\d\d:?\d\d)*", re.IGNORECASE
)

Day = tuple[int, int, int]
"""Year, month and day. The year is 0 if it was not given."""


class Moment(NamedTuple):
    days: tuple[Day, ...]
    """Each reading of the date: 03/04 has two. None for a bare time of day."""
    minute: int | None
    instant: int | None = None
    """Minutes since 1970, if it is in ISO form with a time zone."""


@lru_cache(maxsize=8)
def days_in(text: str) -> frozenset[Day]:
    return frozenset([day for match in DATE.finditer(text) for day in _days(match)])


@lru_cache(maxsize=8)
def minutes_in(text: str) -> frozenset[int]:
    return frozenset(map(_minute, TIME.finditer(text)))


def moment(text: str) -> Moment | None:
    """The date, time or both that a whole value spells."""
    return _moment(text) if 3 <= len(text) <= MAX_MOMENT_CHARS and "_" not in text and _DIGIT.search(text) else None


# The checks of one run ask about the same values.
@lru_cache(maxsize=32)
def _moment(text: str) -> Moment | None:
    day = DATE.search(text)
    rest = text[: day.start()] + " " + text[day.end() :] if day else text
    time = TIME.search(rest) if len(rest) > 1 else None
    if not day and not time:
        return None
    days = tuple(_days(day)) if day else ()
    rest = rest[: time.start()] + rest[time.end() :] if time else rest
    if (day and not days) or not _AROUND_A_MOMENT.fullmatch(rest):
        return None
    return Moment(days, _minute(time) if time else None, _instant(text) if days and time else None)


def _instant(text: str) -> int | None:
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        return None
    return int(when.timestamp() // 60) if when.tzinfo else None


def states_moment(text: str, wanted: Moment) -> bool:
    """A text that gives no year means any year, and one that gives no time of day means the whole day."""
    if wanted.days:
        days = days_in(text)
        if not any(
            day[1:] == other[1:] and (day == other or 0 in (day[0], other[0])) for day in wanted.days for other in days
        ):
            return False
    if wanted.minute is None:
        return True
    return wanted.minute in minutes_in(text) or bool(wanted.days and not (wanted.minute and minutes_in(text)))


def days_between(first: str, second: str) -> int:
    """Raises ValueError unless both are dates with a year. Of several readings, the first counts."""
    days = [when.days[0] for when in map(moment, (first, second)) if when and when.days]
    start, end = [date(*day) for day in days]
    return (end - start).days


def is_month(value: str) -> bool:
    return _YEAR_AND_MONTH.fullmatch(value) is not None


def states_month(text: str, value: str) -> bool:
    """Whether the value is a month, as 2027-03, that the text names."""
    if not (month := _YEAR_AND_MONTH.fullmatch(value)):
        return False
    return any(
        name[:3].lower() == _MONTHS[int(month[2]) - 1] and year in ("", month[1])
        for name, year in _NAMED_MONTH.findall(text)
    )


def _days(match: re.Match[str]) -> Iterator[Day]:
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
        readings = [(int(year1 or year2 or 0), _MONTHS.index((name1 or name2)[:3].lower()) + 1, int(day1 or day2))]
    return (reading for reading in readings if 1 <= reading[1] <= 12 and 1 <= reading[2] <= 31)


def _minute(match: re.Match[str]) -> int:
    hour, minute, half, plain_minute = match.groups()
    if half:
        return (int(hour) % 12 + (12 if half in "pP" else 0)) * 60 + int(minute or 0)
    return int(hour) * 60 + int(plain_minute)
