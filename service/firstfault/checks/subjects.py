"""What a call is about, so that a retry can be told from a call about something else."""

from collections.abc import Collection, Hashable
from typing import Any

from firstfault.run.content import fingerprint
from firstfault.run.errors_in_results import words
from firstfault.run.lineage import is_distinctive

_ID_WORDS = frozenset({"id", "ids", "uuid", "guid", "number", "no", "ref", "reference", "sku", "key", "code"})
_PER_ATTEMPT_WORDS = frozenset(
    {"attempt", "request", "idempotency", "correlation", "trace", "approval", "nonce", "token"}
)
_FREE_TEXT_WORDS = frozenset(
    """
    body code command comment content description expression keywords message note prompt q query question reason
    script search sql summary term text thought
    """.split()
)
_MAX_NAME_WORDS = 3


def subject_keys(tool: str, arguments: dict[str, Any], ignored: Collection[Hashable]) -> tuple[str, ...]:
    """The arguments that say what a call acts on. A retry keeps these, and may correct any other.

    They are the ids that the tool is named after; else all ids; else short names, such as a city.
    Arguments whose value is among the `ignored` fingerprints are known to be wrong, and never count.
    """
    named = {key: words(key) or [key] for key in sorted(arguments)}
    lasting = [key for key in named if _PER_ATTEMPT_WORDS.isdisjoint(named[key])]
    ids = [key for key in lasting if _is_id(named[key], arguments[key])]
    tool_words = {word.removesuffix("s") for word in words(tool)}
    subject = [key for key in ids if named[key][0].removesuffix("s") in tool_words] or ids
    subject = subject or [key for key in lasting if _is_name(named[key], arguments[key])]
    return tuple([key for key in subject if not ignored or fingerprint(arguments[key]) not in ignored])


def _is_id(key: list[str], value: Any) -> bool:
    if value is None or (len(key) == 1 and key[0] in _FREE_TEXT_WORDS):
        return False
    is_date = type(value) is str and value[:4].isdigit() and value[4:5] == "-"
    return key[-1] in _ID_WORDS or (type(value) is str and is_distinctive(value) and not is_date)


def _is_name(key: list[str], value: Any) -> bool:
    return type(value) is str and key[-1] not in _FREE_TEXT_WORDS and len(value.split()) <= _MAX_NAME_WORDS
