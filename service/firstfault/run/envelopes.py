"""See through wrappers that no dialect knows, by comparing a span's content with what the model sent or was given."""

from typing import Any

from firstfault.values.content import decode

MAX_DEPTH = 4
MAX_PARTS = 64
"""A wrapper is small. Anything with more parts than this is the content itself."""


def could_wrap(value: Any) -> bool:
    """A quick test: whether a value holds a map, a list, or JSON as text."""
    parts = value.values() if type(value) is dict else value if type(value) is list else ()
    for part in parts:  # noqa: SIM110 - a generator costs more than the test.
        if part[:1] in ("{", "[") if type(part) is str else type(part) in (dict, list):
            return True
    return False


def wraps(outer: Any, inner: Any) -> bool:
    """Whether `inner` is a map or list that lies somewhere inside `outer`, as it is or encoded."""
    if not inner or type(inner) not in (dict, list):
        return False
    level = [outer]
    for _ in range(MAX_DEPTH):
        holders = [value.values() if type(value) is dict else value for value in level if type(value) in (dict, list)]
        level = [decode(part) for holder in holders if len(holder) <= MAX_PARTS for part in holder][:MAX_PARTS]
        if inner in level:
            return True
    return False
