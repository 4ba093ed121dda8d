"""Whether a text states a value, however a person or model chose to write it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from firstfault.lazy import lazy
from firstfault.values.content import leaves
from firstfault.values.dates import Moment, days_in, minutes_in, moment, same_day, states_month
from firstfault.values.english.prose import NUMBER_WORDS
from firstfault.values.numbers import MAX_NUMBER_CHARS, magnitude, readings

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
_WORDED = frozenset(NUMBER_WORDS.values())
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(NUMBER_WORDS)})\b")
_THOUSANDS = re.compile(r"(\d(?<![\w.,-]\d)\d{0,2}(?:[.,]\d{1,2})?)[kK]\b")
_MYRIADS = re.compile(r"(\d(?<![\d.,]\d)\d{0,3}(?:\.\d{1,4})?)[万萬만]", re.ASCII)
_SEPARATORS = re.compile(r"[ _()-]+")
_NO_SEPARATORS = str.maketrans("", "", " _()-")
_NO_GROUPING = re.compile(r"_|[ ()-]{3}")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?:https?://|www\.)\S+", re.IGNORECASE)
_ADDRESS_IN_TEXT = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?:https?://|\bwww\.)[^\s\"'<>)\]`|?]*[\w/]", re.IGNORECASE
)
_BEFORE_THE_HOST = re.compile(r"^(?:https?://)?(?:www\.)?")
MAX_OVERLAPS = 200
MIN_SPACED_ID_CHARS = 8
PHONE_DIGITS = range(11, 14)


def mentions(text: Any, value: Any) -> bool:
    """Whether `text` holds `value` as a whole token, in any letter case. 1084.5 matches "€1,084.50" and "1.084,50".

    A map or list given as `text` is searched in all its values. A list given as `value` needs all its items stated.
    """
    if type(text) is not str:
        text = "\n".join([str(leaf) for leaf in leaves(text) if leaf is not None])
    return all(map(_prose(text).mentions, leaves(value))) if type(value) is list else _prose(text).mentions(value)


class Prose:
    """A text to look for values in. Each reading of it is made once, when a value first needs it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def mentions(self, value: Any) -> bool:
        if type(value) is bool:
            value = str(value)
        if type(value) is str:
            if not (token := token_of(value)):
                return False
            if is_address(value):
                return _has_address(self.folded, token)
            if _has_token(self.folded, token):
                return True
        if (amount := magnitude(value)) is not None and self._states_number(amount):
            return True
        if type(value) is not str:
            return False
        if when := moment(value):
            return self._states_moment(when)
        return states_month(self.text, value) or self._has_spaced(token)

    @lazy
    def folded(self) -> str:
        return plain(self.text).casefold()

    @lazy
    def days(self) -> frozenset[Moment]:
        return days_in(self.text)

    @lazy
    def minutes(self) -> frozenset[int]:
        return minutes_in(self.text)

    @lazy
    def numbers_in_digits(self) -> frozenset[Decimal]:
        tokens = {token for token, more in _NUMBER.findall(plain(self.text)) if not more}
        # "3 100" may be one number or two, and "4,5,6" is a list.
        tokens.update([part for token in tokens if not token.isdigit() for part in _SPACE.split(token)])
        numbers: set[Decimal] = set()
        for token in tokens:
            numbers.update(readings(token) or [number for part in token.split(",") for number in readings(part)])
        for pattern, scale in ((_THOUSANDS, 1000), (_MYRIADS, 10_000)):
            numbers.update([number * scale for token in pattern.findall(self.text) for number in readings(token)])
        return frozenset(numbers)

    @lazy
    def numbers_in_words(self) -> frozenset[Decimal]:
        return frozenset([NUMBER_WORDS[word] for word in _NUMBER_WORD.findall(self.folded)])

    @lazy
    def _squeezed(self) -> str:
        return self.folded.translate(_NO_SEPARATORS)

    @lazy
    def _unsqueezed(self) -> list[int]:
        """For each character of `_squeezed`, its position in the text."""
        return [at for at, char in enumerate(self.folded) if ord(char) not in _NO_SEPARATORS]

    def _states_number(self, amount: Decimal) -> bool:
        return amount in self.numbers_in_digits or (amount in _WORDED and amount in self.numbers_in_words)

    def _states_moment(self, wanted: Moment) -> bool:
        """A text that gives no year means any year, and one that gives no time of day means the whole day."""
        if wanted.days and not any(same_day(wanted, day) for day in self.days):
            return False
        if wanted.minute is None or wanted.minute in self.minutes:
            return True
        return bool(wanted.days) and (wanted.minute == 0 or not self.minutes)

    def _has_spaced(self, token: str) -> bool:
        """People write `premium_economy` as two words, and an account or phone number in groups."""
        if token.isalpha() or not token.strip(" _()-"):
            return False
        if not any(map(str.isdigit, token)):
            return any(_has_token(self.folded, _SEPARATORS.sub(mark, token)) for mark in " -")
        joined = _SEPARATORS.sub("", token)
        if len(joined) > MAX_NUMBER_CHARS or (len(joined) < MIN_SPACED_ID_CHARS and " " not in token):
            return False
        written = (text for one in (joined, *at_home(joined)) for text in islice(self._in_groups(one), 3))
        return any(_has_token(self.folded, text) for text in written)

    def _in_groups(self, joined: str) -> Iterator[str]:
        """Yields each passage that is the value with separators. A pattern for each value would be slow to compile."""
        at = self._squeezed.find(joined)
        while at >= 0:
            text = self.folded[self._unsqueezed[at] : self._unsqueezed[at + len(joined) - 1] + 1]
            if not _NO_GROUPING.search(text):
                yield text
            at = self._squeezed.find(joined, at + len(joined))


# `for_each` asks about one text many times.
_prose = lru_cache(maxsize=8)(Prose)


def plain(text: str) -> str:
    """Returns a text without Markdown's escapes, and with full-width and decomposed characters in their usual form."""
    text = _MARKDOWN_ESCAPE.sub("", text) if "\\" in text else text
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def token_of(value: str) -> str:
    """Returns what to look for in a folded text. People leave out what comes before a URL's host."""
    token = plain(value).strip().casefold()
    return _BEFORE_THE_HOST.sub("", token).rstrip("/") if "@" not in token and is_address(value) else token


def addresses_in(text: str) -> list[str]:
    """Returns the email addresses and the links in a text, each link without its query."""
    return _ADDRESS_IN_TEXT.findall(text)


def without_addresses(text: str) -> str:
    return _ADDRESS_IN_TEXT.sub(" ", text) if "." in text else text


def is_address(value: str) -> bool:
    """Whether a value is an email address or a URL."""
    return "." in value and _ADDRESS.fullmatch(value) is not None


def at_home(number: str) -> list[str]:
    """Returns the ways in which an international phone number may be written in its own country."""
    digits = number.removeprefix("+")
    if not digits.isdigit() or len(digits) not in PHONE_DIGITS:
        return []
    return [trunk + digits[code:] for code in (1, 2, 3) for trunk in ("0", "") if trunk or number != digits]


def _has_address(text: str, token: str) -> bool:
    """Dots do not end an address: `eve@a.com` is in neither `old.eve@a.com` nor `eve@a.com.b.org`."""
    start = text.find(token)
    while start >= 0:
        end = start + len(token)
        before, after = text[max(start - 6, 0) : start].removesuffix("www.")[::-1][:2], text[end : end + 2]
        if not _continues_address(before) and not _continues_address(after):
            return True
        start = text.find(token, end)
    return False


def _continues_address(beyond: str) -> bool:
    return _is_letter(beyond[1:] if beyond[:1] in "._-+@" else beyond[0])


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
