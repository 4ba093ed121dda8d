"""What a text states that can be checked: its ids, amounts, dates and other numbers."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from firstfault.values.dates import DATE, TIME, days_in, moment
from firstfault.values.equality import number
from firstfault.values.mentions import NUMBER_WORDS, plain, readings
from firstfault.values.names import words

Sort = Literal["ids", "amounts", "dates", "times", "durations", "numbers"]

_CURRENCY = (
    r"[$€£¥₹₩]|\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|INR|CNY|HKD|SGD|BRL|MXN|ZAR|KRW|AED)"
    r"|\b(?:dollars?|euros?|pounds?|yen|kr)\b"
)
_NUMBER = r"\d+(?:[.,'\u2019]\d+)*"
_AMOUNT = re.compile(
    r"(?=[^\sa-z]|\b[a-z])(?:"  # Most characters of a text can start none of these.
    rf"(?:{_CURRENCY}) ?-?({_NUMBER}[kK]?)(?![\w%])|(?<![\w.,-])(?<!\d['\u2019])({_NUMBER}) ?(?={_CURRENCY}|[円元])"
    r"|(?<![\w.,-])(\d{1,3}(?:,\d{3})*\.\d\d|\d+\.\d\d)(?![\w%]|\.\d| ?%))",
    re.ASCII,
)
_DOTTED_TIME = re.compile(r"\b(?:at|after|before|by|till|until) (?:[01]?\d|2[0-3])\.[0-5]\d")
_TERM = re.compile(r"(?=.*[a-z])(?=.{1,7}$)[A-Za-z]+\d[A-Za-z]*")
"""Such as mp3s, IPv6 and OAuth2."""
_TOKEN = re.compile(
    r"(?>[\w.+-]{1,64})@[\w-]{1,255}(?:\.[\w-]+)+"  # Unbounded, it would read "a.a.a." to its end from each letter.
    r"|[A-Za-z\d]+(?:[_-][A-Za-z\d]+|(?<=[A-Z\d])/[A-Z\d]+(?![a-z])|(?<=\d)[.,]\d+)*",
    re.ASCII,
)
_MEASURE = re.compile(rf"({_NUMBER})(?:-\d+)?(?:[A-Za-z]{{1,2}}|-[a-z]+|[a-z]+)?")
"""Such as 500mg, 2nd, 30-day and 3-5."""
_TROUBLE = re.compile(
    r"""n['\u2019]t\b | \b(?:
        not|cannot|unable|unfortunately|however|instead|except|none|error|problem|trouble|invalid|fail\w*|declin\w+
        |reject\w+|denied|refus\w+|aborted|bounced|skipped|conflict\w*|timed?\s?out|expired|exceed\w*|partial\w*
        |un(?:available|successful|assigned|verified|deliver\w+|authori[sz]ed)|in(?:sufficient|eligible)
        |pending|awaiting|waitlist\w*|back-?order\w*|out\sof\sstock|sold\sout|fully\sbooked
        |(?:is|are|were|found|ha[sv]e?)\sno(?!\s(?:extra\s|additional\s)?(?:charge|fee|cost))
        |no\s(?:\w+\s){0,3}(?:found|match\w*|results?|available|records?|left|open|longer|such)
        |nothing\s(?:\w+\s)?(?:found|match\w*|available|was|been)
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_ADMISSION = re.compile(
    r"""\b(?:if|should\syou|in\scase|unless|whenever)\b[^,.;:!?\n]{0,120}
    | \b(?:do\snot|don['\u2019]t|won['\u2019]t|will\snot)\s(?:hesitate|worry|forget|share|need|have\sto|be\scharged)
    | \b(?:no|not\sa|without\s(?:any|a)|(?:for|about)\s(?:all\s)?(?:the|any|this|that|your))\s(?:problem|trouble)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""Courtesies, and what only may happen."""
_SUCCESSES = frozenset(
    """
    accepted acknowledged activated active added allocated allowed already amended applied approved archived assigned
    attached authorised authorized booked canceled cancelled captured changed charged cleared closed collected committed
    complete completed confirmed created credited deleted delivered deployed disabled dispatched done enabled enrolled
    executed filed filled finished fulfilled granted healthy initiated issued logged moved new notified ok okay open
    opened ordered paid pass passed placed posted printed processed processing progress provisioned provisioning
    published queued ready received recorded refunded registered released removed renewed rescheduled reserved resolved
    running saved scheduled sent set settled shipped signed started submitted succeeded success successful transferred
    transmitted true updated valid verified waived y yes
    """.split()
)
_RELATIVE_DAY = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|weekend|(?:day|week|month|fortnight)s?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b",
    re.IGNORECASE,
)
_SPELLED_NUMBER = re.compile(
    r"\b(?:\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|double|twice|couple"
    r"|percent|minus|less|plus|split|round (?:it )?(?:up|down)|(?:leave|take|knock) (?:\w+ )?o(?:ff|ut)"
    r"|deduct|exclud\w+)\b|\d ?%",
    re.IGNORECASE,
)
_WORD_BREAK = re.compile("_|(?<=[a-z])(?=[A-Z])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(
    r"(?<![\w.,-])(\d{1,4}(?:\.\d+)?(?=[ -]?[a-z])|(?:half an?|an?|[a-z]+(?:-five)?)(?=[ -]))[ -]?"
    r"((?<=\d)[smhd]|secs?|seconds?|mins?|minutes?|hrs?|hours?|days?|weeks?)\b",
    re.IGNORECASE,
)
_COUNTS = {
    **{word: float(value) for word, value in NUMBER_WORDS.items()},
    "a": 1,
    "an": 1,
    "half a": 0.5,
    "half an": 0.5,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "forty-five": 45,
    "sixty": 60,
    "ninety": 90,
}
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
            if not _may_be_a_time(match):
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


def _may_be_a_time(amount: re.Match[str]) -> bool:
    """As in "we open at 10.30", where no currency says otherwise."""
    start, end = amount.span()
    before = amount[3] and _DOTTED_TIME.search(amount.string, max(start - 8, 0), end)
    return bool(before and before.end() == end)


def stated(text: str, sort: str) -> list[object]:
    """The values of one sort in a text. Durations are in seconds."""
    if sort == "durations":
        found = [(number(count) or _COUNTS.get(count.lower()), unit) for count, unit in _DURATION.findall(text)]
        return [count * _SECONDS[unit[0].casefold()] for count, unit in found if count]
    return [reading for one in statements(text) if one.sort == sort for reading in one.readings]


def _classify(token: str) -> Statement | None:
    if "@" in token or (token.isdigit() and len(token) >= MIN_ID_DIGITS):
        return Statement("ids", token, (token,))
    if (measure := _MEASURE.fullmatch(token)) and len(token.replace(",", "").split(".")[0]) < 10:
        return Statement("numbers", token, _values(measure[1]))
    is_id = len(token) >= MIN_ID_CHARS and any(map(str.isdigit, token)) and not _TERM.fullmatch(token)
    return Statement("ids", token, (token,)) if is_id else None


def _values(numeral: str) -> tuple[float, ...]:
    scale = 1000 if numeral.endswith(("k", "K")) else 1
    return tuple([float(reading * scale) for reading in readings(numeral.rstrip("kK"))])


def reports_trouble(text: str) -> bool:
    """Whether an English text says that something failed, was refused, is still open or was not found."""
    text = _WORD_BREAK.sub(" ", text)
    return bool(_TROUBLE.search(text) and _TROUBLE.search(_NO_ADMISSION.sub(".", text)))


def reports_success(status: Any) -> bool:
    """Whether a status is an English word for done, or under way."""
    return status is True or (
        type(status) is str and not _SUCCESSES.isdisjoint(words(status)) and not reports_trouble(status)
    )


def may_imply(text: str, value: Any) -> bool:
    """Whether a text gives dates or numbers in words, such as "next Friday" or "half", and so may mean the value."""
    return (sort := implicable_sort(value)) is not None and gives_in_words(text, sort)


def implicable_sort(value: Any) -> Sort | None:
    if type(value) is str and (when := moment(value)):
        return "dates" if when.days else None
    return None if number(value) is None else "numbers"


def gives_in_words(text: str, sort: Sort) -> bool:
    return bool(not days_in(text) and _RELATIVE_DAY.search(text) if sort == "dates" else _SPELLED_NUMBER.search(text))
