"""Read and write the text of a source: a path with `*` for every item, and a little arithmetic."""

import json
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from firstfault.contracts.paths import Path
from firstfault.contracts.seen import Said, Seen
from firstfault.contracts.sources import (
    EACH_VALUE,
    Arithmetic,
    Calls,
    Constant,
    Each,
    Field,
    Keys,
    Reading,
    Source,
    Total,
    Values,
    sizes,
    stated_in,
    sum_of_products,
    total,
    walk,
)
from firstfault.errors import suggestion
from firstfault.values.equality import number

Parse = Callable[[str], Source]

_ROOTS = ("input", "output", "item", "received", "request", "answer", "context", "calls", "results", "seen")
_STRING = r""""(?:[^"\\]|\\.)*"|'[^'\\]*'"""
_KEY = re.compile(rf"\.(\*|keys\(\)|entries\(\))|\.([^\W\d]\w*)|\[({_STRING}|\d+)\]")
_PATH = rf"\w+(?:\((?:{_STRING})\))?(?:\.\*|\.keys\(\)|\.entries\(\)|\.\w+|\[(?:{_STRING}|\d+)\])*"
_CONSTANT = rf"-?\d+(?:\.\d+)?|true\b|false\b|{_STRING}"
_TERM = rf"{_CONSTANT}|(?:size|sum|ids|amounts|numbers)\({_PATH}(?: \* {_PATH})?\)|{_PATH}"
_SOURCE = re.compile(rf"({_TERM})((?: [*/] (?:{_TERM}))?(?: [-+] (?:{_TERM}))*)")
_NEXT_TERM = re.compile(rf" ([-+*/]) ({_TERM})")
_FUNCTION = re.compile(rf"(size|sum|ids|amounts|numbers)\(({_PATH})(?: \* ({_PATH}))?\)")
_HEAD = re.compile(rf"(\w+)(?:\(({_STRING})\))?")
_OPERATIONS = {
    "+": (operator.add, operator.sub),
    "-": (operator.sub, operator.add),
    "*": (operator.mul, operator.truediv),
    "/": (operator.truediv, operator.mul),
}
_REDUCERS: dict[str, Callable[[Values], Values]] = {
    "size": sizes,
    "sum": total,
    **{sort: partial(stated_in, sort=sort) for sort in ("ids", "amounts", "numbers")},
}
_EXAMPLE = (
    'write a path such as calls("search").output.items.*.id, with a space on each side of an operator, and * or / first'
)


class _Place(NamedTuple):
    root: str
    tool: str | None
    keys: Keys


def parse_source(text: str, *, has_item: bool) -> Source:
    """Raises ValueError, saying what to change."""
    if not (parts := _SOURCE.fullmatch(text.strip())):
        raise ValueError(f"'{text}' is no source; {_EXAMPLE}")
    source = _term(parts[1], has_item)
    for sign, term in _NEXT_TERM.findall(parts[2]):
        right = _term(term, has_item)
        if isinstance(right, Constant) and (type(right.value) is str or not number(right.value)):
            raise ValueError(f"'{text}' calculates with {term}; use a number other than 0")
        source = Arithmetic(source, *_OPERATIONS[sign], right)
    source.text = text.strip()
    return source


def parse_keys(text: str) -> Keys:
    """A path inside an item, such as `price.value`."""
    path = f"item{'' if text.startswith('[') else '.'}{text}"
    if not re.fullmatch(_PATH, path):
        raise ValueError(f"'{text}' is no field; write a path inside the item, such as price.value")
    return _place(path, has_item=True).keys


def spell(root: str, keys: Keys) -> str:
    """The inverse of parsing. With no root, it gives a path inside an item."""
    for key in keys:
        plain = isinstance(key, str) and key.isidentifier() and key.isascii() and root != "context"
        word = key.value if isinstance(key, Each) else key if plain else None
        root += f"[{json.dumps(key, ensure_ascii=False)}]" if word is None else f".{word}" if root else f"{word}"
    return root


def _term(text: str, has_item: bool) -> Source:
    if re.fullmatch(_CONSTANT, text):
        return Constant(_constant(text))
    if text == "seen":
        return Seen()
    if text == "request":
        return Said()
    if not (function := _FUNCTION.fullmatch(text)):
        place = _place(text, has_item)
        return _source(place, None)
    place = _place(function[2], has_item)
    if (
        function[1] == "sum"
        and not function[3]
        and place.tool
        and place.root != "context"
        and EACH_VALUE not in place.keys
    ):
        return Total(_source(place, partial(walk, keys=place.keys)))
    if not function[3]:
        reduce = _REDUCERS[function[1]]
        return _source(place, lambda whole: reduce(walk(whole, place.keys)))
    other = _place(function[3], has_item)
    if function[1] != "sum" or other[:2] != place[:2]:
        raise ValueError(f"'{text}': only sum() takes a product, and only of two fields of the same items")
    return _source(place, lambda whole: sum_of_products(walk(whole, place.keys), walk(whole, other.keys)))


def _source(place: _Place, read: Reading | None) -> Source:
    if place.root in ("calls", "results"):
        return Calls(place.tool or "", place.keys, read, this_trace=place.root == "results")
    return Field(Path(place.root, (place.tool,) if place.tool else ()), place.keys, read)


def _place(text: str, has_item: bool) -> _Place:
    head = _HEAD.match(text)
    assert head
    root, tool = head[1], head[2] and _constant(head[2])
    keys: Keys = tuple([_key(*groups) for groups in _KEY.findall(text, head.end())])
    if root not in _ROOTS:
        raise ValueError(f"unknown name '{root}'; {suggestion(root, _ROOTS)}")
    if _KEY.sub("", text[head.end() :]) or root == "seen" or bool(tool) != (root in ("calls", "results")):
        raise ValueError(f"'{text}' is no source; {_EXAMPLE}")
    if root == "item" and not has_item:
        raise ValueError("'item' exists only under for_each; add for_each to the check")
    if root == "calls" and keys and keys[0] not in ("input", "output"):
        raise ValueError(f"'{text}': a call has only input and output; put .output after the brackets")
    if root == "context":
        if not keys or not isinstance(keys[0], str):
            raise ValueError('context needs a key in quotes, as in context["app.user_id"]')
        return _Place(root, keys[0], keys[1:])
    return _Place(root, tool, ("output", *keys) if root == "results" else keys)


def _key(each: str, word: str, bracketed: str) -> Any:
    return Each(each) if each else word or _constant(bracketed)


def _constant(text: str) -> Any:
    return text[1:-1] if text.startswith("'") else json.loads(text)
