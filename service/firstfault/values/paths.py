"""Paths into a value. One with a wildcard leads to many values, or to none."""

import json
from collections.abc import Iterable
from enum import Enum
from operator import mul
from typing import Any

import msgspec

from firstfault.values.content import REDACTED, Missing, holds_redaction, is_redacted, leaves
from firstfault.values.numbers import calculate, total
from firstfault.values.statements import statements

SMALLEST_NOTABLE = 100
"""Smaller numbers are in every text, so `numbers()` leaves them out."""
NOT_A_NUMBER = Missing("a value to add up is not a number")
UNPAIRED = Missing("an item has only one of the two fields that are multiplied")


class Each(Enum):
    VALUE = "*"
    KEY = "keys()"
    ENTRY = "entries()"

    __hash__ = object.__hash__


EACH_VALUE, EACH_KEY, EACH_ENTRY = Each
Key = str | int | Each
Keys = tuple[Key, ...]
Values = list[Any] | Missing


class Projection(msgspec.Struct, frozen=True, cache_hash=True):
    """The values at the end of some keys, or what a function makes of them."""

    keys: Keys = ()
    function: str = ""
    """`size`, `sum`, `ids`, `amounts` or `numbers`."""
    factor: Keys | None = None
    """For a sum of products, the keys of the other factor."""

    def read(self, whole: Any) -> Values:
        values = walk(whole, self.keys) if self.factor is None else _products(whole, self.keys, self.factor)
        if not self.function or isinstance(values, Missing):
            return values
        if self.function == "size":
            return sizes(values)
        return summed(values) if self.function == "sum" else stated_in(values, self.function)


def has_key(value: Any, key: Key) -> bool:
    """A negative position counts from the end of a list."""
    if type(value) is dict:
        return key in value
    return type(value) is list and type(key) is int and -len(value) <= key < len(value)


def walk(value: Any, keys: Keys, *, keep_nulls: bool = False) -> Values:
    """Returns all that lies at the end of the keys. What is absent or null is left out, unless it is to be kept."""
    depth = 0
    while depth < len(keys) and type(value) is dict and type(keys[depth]) is str:  # Most paths are only fields.
        value, depth = value.get(keys[depth]), depth + 1
    found = [value]
    for key in keys[depth:]:
        inner: list[Any] = []
        for one in found:
            kind = type(one)
            if kind is dict:
                inner += _each_of_map(one, key) if type(key) is Each else (one.get(key),)
            elif kind is list and key is EACH_VALUE:
                inner += one
            elif kind is Missing or (kind is str and is_redacted(one)):
                return one if kind is Missing else REDACTED
            else:
                inner.append(one[key] if has_key(one, key) else None)
        found = inner
    for one in found:
        if type(one) is Missing:
            return one
    return found if keep_nulls or None not in found else [one for one in found if one is not None]


def _each_of_map(table: dict[str, Any], each: Each) -> Iterable[Any]:
    if each is EACH_ENTRY:
        return [{"key": key, "value": value} for key, value in table.items()]
    return table if each is EACH_KEY else table.values()


def sizes(values: list[Any]) -> list[int]:
    return [len(value) for value in values if type(value) is list or type(value) is dict]


def summed(values: list[Any]) -> Values:
    """Returns the total of some values, or of lists of them. Where there is nothing to add up, there is no total."""
    amounts = [one for value in values for one in (value if type(value) is list else [value]) if one not in (None, "")]
    try:
        return [total(amounts)] if amounts else []
    except TypeError:
        return REDACTED if holds_redaction(amounts) else NOT_A_NUMBER


def stated_in(values: list[Any], sort: str) -> list[Any]:
    """Returns the ids, amounts or numbers that the texts among some values state."""
    texts = [text for text in reversed(leaves(values)) if type(text) is str]
    readings: list[Any] = [
        one.readings[0] for text in texts for one in statements(text) if one.sort == sort and one.readings
    ]
    return [value for value in readings if sort != "numbers" or value >= SMALLEST_NOTABLE]


def _products(whole: Any, left: Keys, right: Keys) -> Values:
    """Multiplies two fields within each of the items that their paths share, so that no item lends to another."""
    shared = 0
    while shared < min(len(left), len(right)) and left[shared] == right[shared]:
        shared += 1
    items = walk(whole, left[:shared])
    if isinstance(items, Missing):
        return items
    products = []
    for item in items:
        pairs = _pairs(item, left[shared:], right[shared:])
        if isinstance(pairs, Missing):
            return pairs
        try:
            products += [calculate(mul, *pair) for pair in pairs if pair != (None, None)]
        except TypeError:
            return UNPAIRED if any(None in pair for pair in pairs) else NOT_A_NUMBER
    return products


def _pairs(item: Any, left: Keys, right: Keys) -> list[tuple[Any, Any]] | Missing:
    """Two lists pair up by position, and a single field goes with each value of a list."""
    ours, theirs = walk(item, left, keep_nulls=True), walk(item, right, keep_nulls=True)
    if isinstance(ours, Missing):
        return ours
    if isinstance(theirs, Missing):
        return theirs
    if not has_wildcard(left):
        return [(ours[0], other) for other in theirs]
    if not has_wildcard(right):
        return [(one, theirs[0]) for one in ours]
    return list(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else UNPAIRED


def has_wildcard(keys: Keys) -> bool:
    return Each in map(type, keys)


def last_name(keys: Iterable[Any]) -> str:
    """Returns the last key that is a name, which says what the values are."""
    return next((key for key in reversed([*keys]) if type(key) is str), "")


def spell(root: str, keys: Iterable[Key]) -> str:
    """Returns a path as a contract writes it. With no root, it is a path inside an item."""
    for key in keys:
        if isinstance(key, Each):
            word = key.value
        elif isinstance(key, str) and key.isidentifier() and key.isascii() and root != "context":
            word = key
        else:
            root += f"[{json.dumps(key, ensure_ascii=False)}]"
            continue
        root += f".{word}" if root else word
    return root
