"""What a text states that can be checked: its ids, amounts, dates and other numbers."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from firstfault.run.dates import DATE, TIME, days_in, moment
from firstfault.run.values import number
from firstfault.run.wording import plain, readings

Sort = Literal["ids", "amounts", "dates", "times", "numbers"]

_CURRENCY = (
    r"[$€£¥₹₩]|\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|INR|CNY|HKD|SGD|BRL|MXN|ZAR|KRW|AED)"
    r"|\b(?:dollars?|euros?|pounds?|yen|kr)\b"
)
_NUMBER = r"\d+(?:[.,'\u2019]\d+)*"
_AMOUNT = re.compile(
    rf"(?:{_CURRENCY}) ?-?({_NUMBER})(?![\w%])|(?<![\w.,-])({_NUMBER}) ?(?={_CURRENCY})"
    r"|(?<![\w.,-])(\d{1,3}(?:,\d{3})*\.\d\d|\d+\.\d\d)(?![\w%]|\.\d| ?%)"
)
_TOKEN = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|[A-Za-z\d]+(?:[_-][A-Za-z\d]+|(?<=\d)[.,]\d+)*", re.ASCII)
_MEASURE = re.compile(rf"({_NUMBER})(?:-\d+)?(?:[A-Za-z]{{1,2}}|-[a-z]+|[a-z]+)?")
"""Such as 500mg, 2nd, 30-day and 3-5."""
_TROUBLE = re.compile(
    r"n['\u2019]t\b|\b(?:not|cannot|unable|unfortunately|however|instead|except|none|error|problem|trouble|invalid"
    r"|fail\w*|declin\w+|reject\w+|denied|refus\w+|aborted|bounced|skipped|conflict\w*|timed? ?out|expired|exceed\w*"
    r"|un(?:available|successful|assigned|verified|deliver\w+|authori[sz]ed)|in(?:sufficient|eligible)|partial\w*"
    r"|pending|awaiting|waitlist\w*|back-?order\w*|out of stock|sold out|fully booked|(?:is|are|were|found|ha[sv]e?) no"
    r"(?! (?:extra |additional )?(?:charge|fee|cost))|no (?:\w+ ){0,3}(?:found|match\w*|results?|available|records?|left"
    r"|open|longer|such)|nothing (?:\w+ )?(?:found|match\w*|available))\b",
    re.IGNORECASE,
)
_RELATIVE_DAY = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|weekend|(?:day|week|month|fortnight)s?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b",
    re.IGNORECASE,
)
_SPELLED_NUMBER = re.compile(
    r"\b(?:\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|double|twice|couple|dozen"
    r"|percent)\b|\d ?(?:k\b|%)",
    re.IGNORECASE,
)
MIN_ID_CHARS = 4
MIN_ID_DIGITS = 5
"""For an id with no letter in it."""


class Statement(NamedTuple):
    sort: Sort
    text: str
    readings: tuple[object, ...]
    """What it may mean. "1,084" is a thousand and more in English, and just over one in German."""


@lru_cache(maxsize=8)
def statements(text: str) -> tuple[Statement, ...]:
    found: list[Statement] = []

    def take(match: re.Match[str]) -> str:
        if match.re is _AMOUNT:
            numeral = match[match.lastindex or 0]
            found.append(Statement("amounts", numeral, _values(numeral)))
        elif when := moment(match[0]):
            found.append(Statement("dates" if when.days else "times", match[0], (match[0],)))
        return " "

    rest = plain(text)
    for pattern in (DATE, TIME, _AMOUNT):
        rest = pattern.sub(take, rest)
    for token in _TOKEN.findall(rest):
        if not token.isalpha() and (statement := _classify(token)):
            found.append(statement)
    return tuple(found)


def _classify(token: str) -> Statement | None:
    if "@" in token or (token.isdigit() and len(token) >= MIN_ID_DIGITS):
        return Statement("ids", token, (token,))
    if (measure := _MEASURE.fullmatch(token)) and len(token.replace(",", "").split(".")[0]) < 10:
        return Statement("numbers", token, _values(measure[1]))
    is_id = len(token) >= MIN_ID_CHARS and any(map(str.isdigit, token))
    return Statement("ids", token, (token,)) if is_id else None


def _values(numeral: str) -> tuple[float, ...]:
    return tuple(map(float, readings(numeral)))


def reports_trouble(text: str) -> bool:
    """Whether an English text says that something failed, was refused, is still open or was not found."""
    return _TROUBLE.search(text.replace("_", " ")) is not None


def may_imply(text: str, value: Any) -> bool:
    """Whether a text gives dates or numbers in words, such as "next Friday" or "half", and so may mean the value."""
    if type(value) is str and (when := moment(value)):
        return bool(when.days and not days_in(text) and _RELATIVE_DAY.search(text))
    return number(value) is not None and _SPELLED_NUMBER.search(text) is not None
