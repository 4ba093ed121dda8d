"""Take the name of a field or tool apart into its words."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

MIN_LIKENESS = 0.8
MAX_NAME_CHARS = 64
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NOT_A_DIGIT = re.compile(r"\D")
_SEPARATOR = re.compile(r"[\W_]")


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words(name: str) -> list[str]:
    """Returns the words of a snake_case or camelCase name, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def stems(name: str) -> frozenset[str]:
    return frozenset([word.removesuffix("s") for word in words(name)])


@lru_cache(maxsize=4096)
def is_slip_for(written: str, real: str) -> bool:
    """Whether one name likely misspells another. `min_price` does not misspell `max_price`, nor `line1` `line2`."""
    if written == real or len(real) > MAX_NAME_CHARS or _NOT_A_DIGIT.sub("", written) != _NOT_A_DIGIT.sub("", real):
        return False
    if _SEPARATOR.sub("", written).casefold() == _SEPARATOR.sub("", real).casefold():
        return True
    ours, theirs = words(written), words(real)
    if len(ours) == len(theirs):
        differing = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
        return bool(differing) and all(_is_mistyped(*pair) for pair in differing)
    return abs(len(written) - len(real)) <= 1 and _is_mistyped("".join(ours), "".join(theirs))


def _is_mistyped(one: str, other: str) -> bool:
    if sorted(one) == sorted(other):
        return True
    if one[:1] != other[:1]:
        return False
    one_letter_off = len(one) == len(other) > 3 and sum(a != b for a, b in zip(one, other, strict=True)) == 1
    return one_letter_off or SequenceMatcher(None, one, other).ratio() >= MIN_LIKENESS
