"""What a text states that can be checked: its ids, amounts, dates and other numbers."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from firstfault.values.dates import DATE, TIME, days_in, moment
from firstfault.values.english.prose import CURRENCY, DOTTED_TIME, RELATIVE_DAY, SPELLED_NUMBER, durations
from firstfault.values.mentions import is_address, plain
from firstfault.values.numbers import number, readings

StatementSort = Literal["ids", "amounts", "dates", "times", "durations", "numbers"]

_NUMBER = r"\d+(?:[.,'\u2019]\d+)*"
_AMOUNT = re.compile(
    r"(?=[^\sa-z]|\b[a-z])(?:"  # Most characters of a text can start none of these.
    rf"(?:{CURRENCY}) ?-?({_NUMBER}[kK]?)(?![\w%])|(?<![\w.,-])(?<!\d['\u2019])({_NUMBER}) ?(?={CURRENCY}|[円元])"
    r"|(?<![\w.,-])(\d{1,3}(?:,\d{3})*\.\d\d|\d+\.\d\d)(?![\w%]|\.\d| ?%))",
    re.ASCII,
)
_TERM = re.compile(r"(?=.*[a-z])(?=.{1,7}$)[A-Za-z]+\d[A-Za-z]*")
"""Such as mp3s, IPv6 and OAuth2."""
_TOKEN = re.compile(
    r"(?>[\w.+-]{1,64})@[\w-]{1,255}(?:\.[\w-]+)+"  # Unbounded, it would read "a.a.a." to its end from each letter.
    r"|[A-Za-z\d]+(?:[_-][A-Za-z\d]+|(?<=[A-Z\d])/[A-Z\d]+(?![a-z])|(?<=\d)[.,]\d+)*",
    re.ASCII,
)
_MEASURE = re.compile(rf"({_NUMBER})(?:-\d+)?(?:[A-Za-z]{{1,2}}|-[a-z]+|[a-z]+)?")
"""Such as 500mg, 2nd, 30-day and 3-5."""
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE | re.ASCII)
_PREFIX = re.compile(r"[A-Za-z]{1,8}[_/-](?=[A-Za-z\d])")
MAX_CODE_CHARS = 9
MAX_ID_CHARS = 200
MIN_DISTINCTIVE_DIGITS = 4
MIN_ID_CHARS = 4
MIN_ID_DIGITS = 5
"""For an id with no letter in it."""


class Statement(NamedTuple):
    sort: StatementSort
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
    before = amount[3] and DOTTED_TIME.search(amount.string, max(start - 8, 0), end)
    return bool(before and before.end() == end)


def stated(text: str, sort: str) -> list[object]:
    """The values of one sort in a text. Durations are in seconds."""
    if sort == "durations":
        return [*durations(text)]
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


def implicable_sort(value: Any) -> StatementSort | None:
    if type(value) is str and (when := moment(value)):
        return "dates" if when.days else None
    return None if number(value) is None else "numbers"


def gives_in_words(text: str, sort: StatementSort) -> bool:
    if sort == "dates":
        return RELATIVE_DAY.search(text) is not None and not days_in(text)
    return SPELLED_NUMBER.search(text) is not None


def id_format(text: str) -> str:
    """Returns what ids of one kind have in common: a prefix such as `ord_`, or else a word for their looks."""
    if "@" in text:
        return "email"
    if _UUID.fullmatch(text):
        return "uuid"
    if prefix := _PREFIX.match(text):
        return prefix[0].lower()
    return "digits" if text.isdigit() else "code" if len(text) <= MAX_CODE_CHARS else "long code"


def is_distinctive(value: Any) -> bool:
    """Whether a value is unlikely to turn up twice by chance: an id, an address, or a number of several digits."""
    if type(value) is str:
        is_one_word = MIN_ID_CHARS <= len(value) <= MAX_ID_CHARS and " " not in value
        return is_one_word and (any(map(str.isdigit, value)) or is_address(value))
    if type(value) is int or type(value) is float:
        return len(repr(abs(value)).replace(".", "").strip("0")) >= MIN_DISTINCTIVE_DIGITS
    return False
