"""What the keys of a tool's result say about how the call went. Most take the words of a key."""

from firstfault.values.english.acts import purpose_of
from firstfault.values.english.names import vocabulary
from firstfault.values.languages.english import ENGLISH

_MORE = vocabulary("continuation cursor incomplete more next truncated")
_OF_A_TOTAL = vocabulary("count hit item record result row size total")
_CHANGE_COUNTS = vocabulary("affected changed deleted inserted matched modified rowcount updated")
_PROSE_FIELDS = vocabulary("detail message msg result text")


def may_flag_more(named: frozenset[str]) -> bool:
    return not _MORE.isdisjoint(named)


def names_a_total(named: frozenset[str]) -> bool:
    """Whether it is the number of rows that there are, and not a sum of money."""
    return "total" in named and named <= _OF_A_TOTAL


def counts_changes(named: frozenset[str]) -> bool:
    return not _CHANGE_COUNTS.isdisjoint(named)


def names_a_status(named: frozenset[str]) -> bool:
    return "status" in named


def holds_a_message(key: str) -> bool:
    return key in _PROSE_FIELDS


def says_it_is_done(key: str, tool: str) -> bool:
    """Whether a key is the past form of a tool's own verb, as `sent` is for `send_email`."""
    verb = ENGLISH.verbs.get(key)
    return verb is not None and verb.is_done and verb.word == purpose_of(tool).verb
