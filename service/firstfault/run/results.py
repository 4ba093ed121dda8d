"""Read a tool's result once: take off its wrapper, and make data of text that is YAML, CSV or a table.

Dialects take off the wrappers that they know. Any other shows when a span's content is compared with what the model
sent or was given.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from firstfault.values.content import decode
from firstfault.values.structure import structure_of

MAX_DEPTH = 4
MAX_PARTS = 64
"""A wrapper is small. Anything with more parts than this is the content itself."""


class Reading(msgspec.Struct, gc=False):
    value: Any
    text: str | None = None
    """What the value was parsed from, unless that was JSON."""
    wrapper: Any = None
    """What the span recorded around the value."""


def read_result(recorded: Any, given: Callable[[], Any]) -> Reading:
    """`given` returns the result as the model got it. That takes parsing a prompt, so it is called only if needed."""
    if type(recorded) is str:
        data = structure_of(recorded)
        return Reading(recorded) if data is None else Reading(data, text=recorded)
    if could_wrap(recorded) and (inner := given()) != recorded and wraps(recorded, inner):
        return Reading(inner, wrapper=recorded)
    return Reading(recorded)


def could_wrap(value: Any) -> bool:
    """Whether a value holds a map, a list, or JSON as text."""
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
