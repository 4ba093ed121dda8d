"""Whether a text states a value, however a person or model chose to write it."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from firstfault.values.content import leaves
from firstfault.values.dates import moment, states_moment, states_month

# Scripts from here on are written without spaces, so their letters do not extend a token.
FIRST_UNSPACED = "\u0e00"
_LETTER = "0-9A-Za-z_"
_NUMBER = re.compile(
    # A pattern that starts with a digit skips the rest of a text much faster.
    rf"(\d(?:(?<![{_LETTER}]\d)(?<![A-Za-z]-\d)(?<!\d[.,]\d)|(?<=\b[A-Z]{{3}}\d))"  # No id's tail; EUR84 is fine.
    r"\d*(?:[.,'\u2019]\d+|[ \u00a0\u202f]\d{3}(?!\d))*)"
    # A unit or currency may follow, but no word. To fail here would try each group again, to the end of them all.
    rf"(?=[A-Za-z]{{0,3}}([{_LETTER}]?))",
    re.ASCII,
)
_MARKDOWN_ESCAPE = re.compile(r"\\(?=[_*#.\-])")
_SPACE = re.compile("[ \u00a0\u202f]")
_GROUP_MARK = re.compile("[.,'\u2019 \u00a0\u202f]")
_GROUPED = re.compile(r"\d{1,3}(?:(\D)\d{2,3})?(?:\1\d{2,3})*(?<=\D\d{3})")
_DECIMAL_TEXT = re.compile(r"-?\d+\.\d+", re.ASCII)
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve".split()
NUMBER_WORDS = {word: Decimal(value) for value, word in (*enumerate(_SMALL), (2, "both"), (12, "dozen"))}
_WORDED = frozenset(NUMBER_WORDS.values())
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(NUMBER_WORDS)})\b")
_THOUSANDS = re.compile(r"(\d(?<![\w.,-]\d)\d{0,2}(?:[.,]\d{1,2})?)[kK]\b")
_SEPARATORS = re.compile(r"[ _()-]+")
MAX_NUMBER_CHARS = 40
MAX_OVERLAPS = 200
MIN_SPACED_ID_CHARS = 8
PHONE_DIGITS = range(11, 14)


def mentions(text: Any, value: Any) -> bool:
    """Whether `text` holds `value` as a whole token, in any letter case. 1084.5 matches "€1,084.50" and "1.084,50".

    A map or list given as `text` is searched in all its values. A list given as `value` needs all its items stated.
    """
    if type(text) is not str:
        text = "\n".join([str(leaf) for leaf in leaves(text) if leaf is not None])
    if type(value) is list:
        return all(mentions(text, item) for item in leaves(value))
    if type(value) is bool:
        value = str(value)
    if type(value) is str:
        if not (token := plain(value).strip().casefold()):
            return False
        if _has_token(folded(text), token):
            return True
    if (amount := magnitude(value)) is not None:
        return _states_number(text, amount)
    if type(value) is not str:
        return False
    if when := moment(value):
        return states_moment(text, when)
    return states_month(text, value) or _has_spaced(folded(text), token)


def magnitude(value: Any) -> Decimal | None:
    """Of a number, or of a decimal that is written as text."""
    if type(value) is float:
        # Fifteen digits are all that a float holds; the rest is noise from arithmetic.
        return Decimal(f"{abs(value):.15g}")
    is_number = type(value) is int or (type(value) is str and _DECIMAL_TEXT.fullmatch(value))
    return Decimal(value).copy_abs() if is_number else None


def _has_spaced(text: str, token: str) -> bool:
    """People write `premium_economy` as two words, and an account or phone number in groups."""
    if token.isalpha():
        return False
    if not any(map(str.isdigit, token)):
        return any(_has_token(text, _SEPARATORS.sub(mark, token)) for mark in " -" if token.strip(" _()-"))
    joined = _SEPARATORS.sub("", token)
    if len(joined) > MAX_NUMBER_CHARS or (len(joined) < MIN_SPACED_ID_CHARS and " " not in token):
        return False
    squeezed = _squeezed(text)
    return any(one in squeezed and _has_in_groups(text, one) for one in (joined, *at_home(joined)))


def at_home(number: str) -> list[str]:
    """An international phone number as it may be written in its own country."""
    digits = number.removeprefix("+")
    if not digits.isdigit() or len(digits) not in PHONE_DIGITS:
        return []
    return [trunk + digits[code:] for code in (1, 2, 3) for trunk in ("0", "") if trunk or number != digits]


def _has_in_groups(text: str, joined: str) -> bool:
    spaced = r"[ ()-]{0,2}".join(map(re.escape, joined))
    return any(_has_token(text, match[0]) for match in islice(re.finditer(spaced, text), 3))


def _has_token(text: str, token: str) -> bool:
    start = text.find(token)
    while start >= 0:
        end = start + len(token)
        before, after = text[max(start - 2, 0) : start][::-1], text[end : end + 2]
        if not _continues(token[0], before) and not _continues(token[-1], after):
            return True
        # A long token that repeats itself would be compared anew at each character of a text that does the same.
        start = text.find(token, start + 1 + len(token) // MAX_OVERLAPS)
    return False


def _continues(edge: str, beyond: str) -> bool:
    """Whether the characters next to a match, nearest first, make it part of a longer token."""
    if not beyond or beyond[0] == " " or not _is_letter(edge):
        return False
    if edge.isdigit() and beyond[0] == "x" and not _is_letter(beyond[1:]):  # As in "card x1234" and "3x".
        return False
    if beyond[0] == "_":  # Markdown emphasis, unless more of an id follows.
        return _is_letter(beyond[1:]) and beyond[1:] != "_"
    return _is_letter(beyond[0]) or (edge.isdigit() and beyond[0] in ".,-" and beyond[1:].isdigit())


def _is_letter(char: str) -> bool:
    return char == "_" or (char.isalnum() and char < FIRST_UNSPACED)


# `for_each` asks about one text many times.
@lru_cache(maxsize=8)
def folded(text: str) -> str:
    return plain(text).casefold()


@lru_cache(maxsize=8)
def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace("_", "").replace("-", "").replace("(", "").replace(")", "")


def plain(text: str) -> str:
    """Without Markdown's escapes, and with full-width and decomposed characters in their usual form."""
    text = _MARKDOWN_ESCAPE.sub("", text) if "\\" in text else text
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def numbers_in(text: str) -> frozenset[Decimal]:
    return _in_digits(text) | _in_words(text)


def _states_number(text: str, amount: Decimal) -> bool:
    return amount in _in_digits(text) or (amount in _WORDED and amount in _in_words(text))


@lru_cache(maxsize=8)
def _in_digits(text: str) -> frozenset[Decimal]:
    tokens = {token for token, more in _NUMBER.findall(plain(text)) if not more}
    # "3 100" may be one number or two, and "4,5,6" is a list.
    tokens.update([part for token in tokens if not token.isdigit() for part in _SPACE.split(token)])
    numbers: set[Decimal] = set()
    for token in tokens:
        numbers.update(readings(token) or [number for part in token.split(",") for number in readings(part)])
    for token in _THOUSANDS.findall(text):
        numbers.update([number * 1000 for number in readings(token)])
    return frozenset(numbers)


@lru_cache(maxsize=8)
def _in_words(text: str) -> frozenset[Decimal]:
    return frozenset([NUMBER_WORDS[word] for word in _NUMBER_WORD.findall(folded(text))])


def readings(token: str) -> list[Decimal]:
    """What a token can mean. "1,084" is a thousand and more in English, and just over one in German."""
    if len(token) > MAX_NUMBER_CHARS:
        return []
    if token.isdecimal():
        return [Decimal(token)]
    found = [Decimal(digits)] if (digits := _ungrouped(token)) else []
    point = max(token.rfind("."), token.rfind(","))
    whole, fraction = token[:point], token[point + 1 :]
    if point > 0 and fraction.isdigit() and token[point] not in whole and (digits := _ungrouped(whole)):
        found.append(Decimal(f"{digits}.{fraction}"))
    return found


def _ungrouped(token: str) -> str:
    """The digits of a whole number; empty if its groups are not those of one."""
    return token if token.isdecimal() else _GROUP_MARK.sub("", token) if _GROUPED.fullmatch(token) else ""
