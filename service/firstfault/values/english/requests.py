"""What an English request says about periods, places, files and actions."""

import re

from firstfault.values.english.prose import MONTH, durations

_THE_LAST = re.compile(r"\b(?:last|past) (\d+ \w+)")
_NAME = re.compile(r"\b(?:in|from) ([A-Z][a-z]{3,})\b")
_PERIOD = re.compile(r"^(?:[qh]\d|fy|top|20\d\d)", re.IGNORECASE)
_HANDS_OFF = re.compile(
    r"(?:n't|not|never) (?:touch|change|modify|edit)\b|off.limits|\bleave \S+ (?:alone|as is|untouched)|read.only"
)
_CLAUSE_END = re.compile(r"[,;]| but ")
_VAGUE = ("clear", "give", "make", "put", "start", "use")
_TELLING = ("give", "tell")


def lengths_counted_back(text: str) -> list[float]:
    """Returns the seconds in each phrase such as "the last 7 days" of a text in lower case."""
    return list(durations(" ".join(_THE_LAST.findall(text))))


def places_in(text: str) -> list[str]:
    """Returns the names that follow "in" or "from", other than those of months."""
    return [name for name in _NAME.findall(text) if not re.fullmatch(MONTH, name.lower())]


def is_a_period_or_rank(word: str) -> bool:
    """Whether a word that has the form of an id is one such as "Q1", "FY25" or "top10"."""
    return _PERIOD.search(word) is not None


def says_hands_off(text: str) -> bool:
    """Whether a text in lower case says that something is not to be changed."""
    return _HANDS_OFF.search(text) is not None


def hands_off_clauses(sentence: str) -> list[str]:
    return list(filter(says_hands_off, _CLAUSE_END.split(sentence)))


def is_vague(verb: str) -> bool:
    """Whether a verb may mean any action."""
    return verb in _VAGUE


def asks_to_be_told(verb: str) -> bool:
    return verb in _TELLING
