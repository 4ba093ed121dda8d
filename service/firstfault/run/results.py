"""Read a tool's result once: take off its wrapper, and make data of text that is YAML, CSV or a table.

Dialects take off the wrappers that they know. Any other shows when a span's content is compared with what the model
sent or was given.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from firstfault.lazy import lazy
from firstfault.run.errors_in_results import Sign, sign_of_error
from firstfault.values.content import Missing, decode
from firstfault.values.structure import structure_of

if TYPE_CHECKING:
    from firstfault.run.step import Step

MAX_DEPTH = 4
MAX_PARTS = 64
"""A wrapper is small. Anything with more parts than this is the content itself."""


class Parsed(msgspec.Struct, gc=False):
    value: Any
    text: str | None = None
    """What the value was parsed from, unless that was JSON."""
    wrapper: Any = None
    """What the span recorded around the value."""

    def sign_of_error(self) -> Sign | None:
        """A wrapper may have the flag, and `Error: not found` is valid YAML."""
        outer = self.text or self.wrapper
        return (sign_of_error(outer) if outer else None) or sign_of_error(self.value)


class Namesakes:
    """The calls of one tool. A framework wraps all of its results or none, so one prompt is parsed and not each."""

    def __init__(self, calls: list[Step]) -> None:
        self._calls = calls

    @lazy
    def are_bare(self) -> bool:
        for call in self._calls:
            given = call.as_given() if could_wrap(recorded := call.recorded_output) else None
            if given and type(given) is not Missing:
                return not is_wrapper(recorded, given)
        return True


def read_result(recorded: Any, unwrapped: Callable[[Any], Any]) -> Parsed:
    """`unwrapped` returns what is inside a wrapper, or None. It parses a prompt, so it is called only if needed."""
    if type(recorded) is str:
        data = structure_of(recorded)
        return Parsed(recorded) if data is None else Parsed(data, text=recorded)
    if could_wrap(recorded) and (inner := unwrapped(recorded)) is not None:
        return Parsed(inner, wrapper=recorded)
    return Parsed(recorded)


def is_wrapper(recorded: Any, given: Any) -> bool:
    return bool(given != recorded) and wraps(recorded, given)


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
