"""Show values in evidence by their shape alone: character classes and length."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from firstfault.conventions import DIGEST
from firstfault.model.phrases import count
from firstfault.values.content import fingerprint
from firstfault.values.english.fields import is_type_prefix
from firstfault.values.paths import Key, last_name

MAX_SHAPE_CHARS = 40
MAX_VALUE_CHARS = 80
_TYPE_PREFIX = re.compile(r"(?:[a-z]{2,4}|[A-Z]{2,4})[_-](?=[A-Za-z]*\d[A-Za-z\d]*\Z)", re.ASCII)
_PUNCTUATION = frozenset(" _-.,:/@")


def shape(text: str, names: Iterable[str] = ()) -> str:
    """Returns a text's character classes. An id keeps a prefix that says what it is, as the fields in `names` may."""
    prefix = match[0] if (match := _TYPE_PREFIX.match(text)) and is_type_prefix(match[0][:-1], names) else ""
    return prefix + "".join(map(_character_class, text[len(prefix) :]))


def _character_class(char: str) -> str:
    if char.isdigit():
        return "#"
    if char.isalpha():
        return "A" if char.isupper() else "a"
    return char if char in _PUNCTUATION else "?"


def literal(value: Any) -> str:
    """A value as it is, in JSON, cut to a length that fits in evidence."""
    try:
        text = msgspec.json.encode(value).decode()
    except (TypeError, ValueError, RecursionError):
        return "a value that JSON cannot show"
    return text if len(text) <= MAX_VALUE_CHARS else f"{text[: MAX_VALUE_CHARS - 1]}…"


class Redactor:
    """`reveal` names the fields whose values may show; `named` are the keys and literals in the contract."""

    def __init__(
        self,
        reveal: Iterable[str] = (),
        named: Iterable[Any] = (),
        *,
        fields: Iterable[str] = (),
        show_values: bool = False,
    ) -> None:
        self._reveal = frozenset(reveal)
        self.named = list(named)
        self._named = frozenset(map(fingerprint, self.named))
        self._fields = [*fields, *[name for name in self.named if type(name) is str]]
        self._show_values = show_values

    def reveals(self, keys: Iterable[Key]) -> bool:
        """Whether the value at the end of these keys may show."""
        return self._show_values or last_name(keys) in self._reveal

    def names(self, value: Any) -> bool:
        return fingerprint(value) in self._named

    def key(self, key: str) -> str:
        return key if self._show_values or key in self._named or key in self._reveal else shape(key[:MAX_SHAPE_CHARS])

    def show(self, value: Any, *, revealed: bool = False, field: str = "") -> str:
        """`field` is one that the evidence names as holding the value."""
        if revealed or self._show_values or value is None or type(value) is bool:
            return literal(value)
        if type(value) is dict:
            return f"a map of {count(len(value), 'key')}"
        if type(value) is list:
            return f"a list of {count(len(value), 'item')}"
        if self.names(value):
            return literal(value)
        if type(value) is str and value.startswith(DIGEST):
            return "digest"
        if type(value) is str:
            return (
                f'"{shape(value, [field, *self._fields])}"'
                if len(value) <= MAX_SHAPE_CHARS
                else f"text of {len(value)} characters"
            )
        if type(value) is int or type(value) is float:
            return re.sub(r"\d", "#", repr(value)[:MAX_SHAPE_CHARS])
        return f"a {type(value).__name__} value"
