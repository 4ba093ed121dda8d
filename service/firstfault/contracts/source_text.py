"""Read the text of a source: a path with `*` for every item, and a little arithmetic."""

import json
import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from firstfault.contracts.paths import Path, applied, validate
from firstfault.contracts.sources import Arithmetic, Calls, Constant, Field, Said, Seen, Source
from firstfault.errors import suggestion
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, Each, Key, Keys

Parse = Callable[[str], Source]

_ROOTS = ("input", "output", "item", "received", "request", "answer", "context", "calls", "results", "seen")
_STRING = r""""(?:[^"\\]|\\.)*"|'[^'\\]*'"""
_KEY = re.compile(rf"\.(\*|keys\(\)|entries\(\))|\.([^\W\d]\w*)|\[({_STRING}|-?\d+)\]")
_PATH = rf"\w+(?:\((?:{_STRING})\))?(?:\.\*|\.keys\(\)|\.entries\(\)|\.\w+|\[(?:{_STRING}|-?\d+)\])*"
_CONSTANT = rf"-?\d+(?:\.\d+)?|true\b|false\b|{_STRING}"
_TERM = rf"{_CONSTANT}|(?:size|sum|ids|amounts|numbers)\({_PATH}(?: \* {_PATH})?\)|{_PATH}"
_SOURCE = re.compile(rf"({_TERM})((?: [*/] (?:{_TERM}))?(?: [-+] (?:{_TERM}))*)")
_NEXT_TERM = re.compile(rf" ([-+*/]) ({_TERM})")
_FUNCTION = re.compile(rf"(size|sum|ids|amounts|numbers)\(({_PATH})(?: \* ({_PATH}))?\)")
_HEAD = re.compile(rf"(\w+)(?:\(({_STRING})\))?")
_EXAMPLE = (
    'write a path such as calls("search").output.items.*.id, with a space on each side of an operator, and * or / first'
)


def parse_source(text: str, *, has_item: bool) -> Source:
    """Raises ValueError, saying what to change."""
    if not (parts := _SOURCE.fullmatch(text.strip())):
        raise ValueError(f"'{text}' is no source; {_EXAMPLE}")
    source = _term(parts[1], has_item)
    for sign, term in _NEXT_TERM.findall(parts[2]):
        right = _term(term, has_item)
        if isinstance(right, Constant) and (type(right.value) is str or not number(right.value)):
            raise ValueError(f"'{text}' calculates with {term}; use a number other than 0")
        source = Arithmetic(source, sign, right)
    source.text = text.strip()
    return source


def parse_keys(text: str) -> Keys:
    """Returns the keys of a path inside an item, such as `price.value`."""
    path = f"item{'' if text.startswith('[') else '.'}{text}"
    if not re.fullmatch(_PATH, path):
        raise ValueError(f"'{text}' is no field; write a path inside the item, such as price.value")
    return _path(path, has_item=True).keys


def _term(text: str, has_item: bool) -> Source:
    if re.fullmatch(_CONSTANT, text):
        return Constant(_constant(text))
    if text == "seen":
        return Seen()
    if text == "request":
        return Said()
    call = _FUNCTION.fullmatch(text)
    function, operands = (call[1], filter(None, call.groups()[1:])) if call else ("", [text])
    paths = [_path(operand, has_item) for operand in operands]
    if function != "size":  # Alone, `calls("tool")` stands for each call. Its size is how many there are.
        paths = [replace(path, keys=(EACH_VALUE,)) if path.tool and not path.keys else path for path in paths]
    path = applied(function, *paths)
    return Calls(path) if path.each_call and not path.is_total else Field(path)


def _path(text: str, has_item: bool) -> Path:
    head = _HEAD.match(text)
    assert head
    root, tool = head[1], head[2] and _constant(head[2])
    if root not in _ROOTS:
        raise ValueError(f"unknown name '{root}'; {suggestion(root, _ROOTS)}")
    if _KEY.sub("", text[head.end() :]) or root == "seen" or bool(tool) != (root in ("calls", "results")):
        raise ValueError(f"'{text}' is no source; {_EXAMPLE}")
    path = Path(root, tool=tool)
    for groups in _KEY.findall(text, head.end()):
        path = path.child(_key(*groups))
    validate(path, {"item"} if has_item else set())
    return path


def _key(each: str, word: str, bracketed: str) -> Key:
    return Each(each) if each else word or _constant(bracketed)


def _constant(text: str) -> Any:
    return text[1:-1] if text.startswith("'") else json.loads(text)
