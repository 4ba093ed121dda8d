"""Turn recorded arguments, results and text into values, or into the reason why there is none."""

import ast
import json
import re
import warnings
from collections.abc import Hashable, Iterator
from typing import Any

import msgspec

MAX_LITERAL_CHARS = 256 * 1024
"""Python's parser needs about a hundred times the memory of its input."""
MAX_COMPARED_DEPTH = 100


class Missing(msgspec.Struct, frozen=True):
    """Stands in for a value that the trace does not hold. A check that needs it is unknown."""

    reason: str


NOT_RECORDED = Missing("content not recorded")
DROPPED = Missing("content dropped at the SDK's attribute or event limit")
CUT_SHORT = Missing("content cut short")
REDACTED = Missing("content redacted")
OBJECT_TEXT = Missing("content recorded as object text, not as data")
TOO_DEEP = Missing("content nested too deeply to read")
UNREAD_PART = Missing("a message has a part that cannot be read, such as a file or a hosted tool's result")
UNNAMED = Missing("arguments recorded without their names")

_MARKER = r"__REDACTED__|[\[<](?:redacted|masked|filtered|hidden|scrubbed)\b[^\]>]{0,60}[\]>]"
_WHOLLY_REDACTED = re.compile(rf"{_MARKER}|REDACTED|\*{{3,}}", re.IGNORECASE)
_PARTLY_REDACTED = re.compile(rf"{_MARKER}|^\*{{3,}}$|^REDACTED$", re.IGNORECASE)
_SCALAR = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,17})?|true|false|null")
_OPENS_DATA = re.compile(
    r"""\{\s*(?:["']|$)"""
    r"""|\[(?:[-\d.,\s]|true|false|null|None|True|False){0,1000}(?:[\[{"']|$|…)"""
    r"""|"(?>[^"\\]*(?:\\.[^"\\]*)*)\\?$""",
    re.DOTALL,
)
_OBJECT = re.compile(r"\[?(?:[A-Z][\w.]*\((?:\w+=|\))|<[\w.]+ object at 0x|\[object Object\])|\w+='[^']*' \w+=")
_MEDIA_TYPES = ("image", "image_url", "input_image", "audio", "blob", "binary")
_MEDIA_KEYS = frozenset({"data", "source", "image_url", "content"})
_decode_json = msgspec.json.Decoder().decode


def decode(recorded: Any) -> Any:
    """The value behind an attribute: JSON (however often it was encoded), a Python literal, or plain text."""
    if type(recorded) is not str:
        return NOT_RECORDED if recorded is None else recorded
    text = recorded.strip()
    if not text:
        return NOT_RECORDED
    if text[0] in '{["' or _SCALAR.fullmatch(text):
        try:
            value = _decode_json(text)
        except RecursionError:
            return TOO_DEEP
        except ValueError as error:
            return CUT_SHORT if "truncated" in str(error) and "\\ud" not in text else _decode_loosely(text)
        # A quoted number was text to begin with.
        return decode(value) if type(value) is str and value and not _SCALAR.fullmatch(value) else value
    if is_redacted(text):
        return REDACTED
    return OBJECT_TEXT if _OBJECT.match(text) else recorded


def decode_text(text: str, *, whole: bool) -> Any:
    """What a person or model wrote: text, unless it is a JSON object or list.

    `whole` says that the text came out of an intact envelope, so that broken JSON is its writer's doing.
    """
    if is_redacted(text):
        return REDACTED
    if not text.lstrip().startswith(("{", "[")):
        return text
    value = decode(text)
    return text if whole and type(value) is Missing else value


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if type(value) is str else msgspec.json.encode(value).decode()


def _decode_loosely(text: str) -> Any:
    if is_redacted(text):
        return REDACTED
    if _OBJECT.match(text):
        return OBJECT_TEXT
    are_rows = text.startswith("[(")  # As Python prints those of a database. With a date in them, they stay text.
    if not are_rows and not _OPENS_DATA.match(text):
        return text
    try:
        # Python's own JSON writer emits NaN and lone surrogates, which strict parsers refuse.
        return _as_json(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        pass
    if len(text) <= MAX_LITERAL_CHARS:
        try:
            with warnings.catch_warnings(action="ignore"):
                return _as_json(ast.literal_eval(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    return text if are_rows else CUT_SHORT


def _as_json(value: Any) -> Any:
    """Tuples become lists, keys text, and lone surrogates question marks. Raises TypeError for other types."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def is_redacted(text: str) -> bool:
    return text[:1] in "_[<*Rr" and _WHOLLY_REDACTED.fullmatch(text) is not None


def holds_redaction(value: Any) -> bool:
    """Whether some part of a value was replaced by a redaction marker."""
    # The pattern is slow to search with, so texts that lack all that a marker can start with are passed over.
    texts = [t for t in leaves(value) if type(t) is str and ("[" in t or "<" in t or "__" in t or t[:1] in "*Rr")]
    return any(map(_PARTLY_REDACTED.search, texts))


def holds_media(value: Any) -> bool:
    """Whether a result is, or lists, a picture or a sound. A model reads values in those, and we cannot."""
    blocks = value.get("content", [value]) if type(value) is dict else value
    return type(blocks) is list and any(
        type(block) is dict and block.get("type") in _MEDIA_TYPES and not _MEDIA_KEYS.isdisjoint(block)
        for block in blocks
    )


def leaves(value: Any, *, with_keys: bool = False) -> list[Any]:
    """Returns every scalar inside a value, the last first."""
    found: list[Any] = []
    stack = [value]
    while stack:
        item = stack.pop()
        if type(item) is dict:
            stack += item.values()
            if with_keys:
                found += item
        elif type(item) is list:
            stack += item
        else:
            found.append(item)
    return found


def keyed_leaves(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yields every scalar inside a value with the nearest key above it, the last first."""
    stack = [("", value)]
    while stack:
        key, item = stack.pop()
        if type(item) is dict:
            stack += item.items()
        elif type(item) is list:
            stack += [(key, inner) for inner in item]
        else:
            yield key, item


def maps_in(value: Any) -> Iterator[dict[Any, Any]]:
    """Yields every map inside a value, each before those that it holds."""
    stack = [value]
    while stack:
        item = stack.pop()
        if type(item) is list:
            stack += item
        elif type(item) is dict:
            stack += item.values()
            yield item


def fingerprint(value: Any, depth: int = 0) -> Hashable:
    """Returns a key that copies of a value share. Key order does not count, and 5 is 5.0, but "5" is another value."""
    kind = type(value)
    if kind is bool:
        return (bool, value)
    if kind is not dict and kind is not list:
        scalar: Hashable = repr(value) if kind.__hash__ is None else value  # As CEL's bytes and types have none.
        return scalar
    if depth > MAX_COMPARED_DEPTH:
        return id(value)
    if kind is list:
        return tuple([fingerprint(item, depth + 1) for item in value])
    return frozenset([(key, fingerprint(item, depth + 1)) for key, item in value.items()])
