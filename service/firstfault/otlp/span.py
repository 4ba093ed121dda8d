"""Spans and log records as the analysis sees them, whatever encoding they came in. Ids are lower-case hex."""

from abc import ABCMeta
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

STATUS_ERROR = 2
KIND_CONSUMER = 5
FLAG_REMOTENESS_KNOWN = 0x100
FLAG_PARENT_IS_REMOTE = 0x200
OWN_SCOPE = "firstfault"
"""The instrumentation scope of the spans that we add. They are never judged."""


def _as_is(value: Any) -> Any:
    return value


class _AbstractStruct(msgspec.StructMeta, ABCMeta):
    """Lets a struct, which is made without running any Python, be a `Mapping`."""


class Attributes(Mapping[str, Any], msgspec.Struct, gc=False, eq=False, metaclass=_AbstractStruct):
    """Attributes whose values stay in wire form until they are read. Most never are."""

    wire: Mapping[str, Any]
    """The undecoded values. Hot paths test keys against this directly."""
    _decode: Callable[[Any], Any] = _as_is

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self.wire or (value := self.wire[key]) is None:
            return default
        return self._decode(value)

    def text(self, key: str) -> str:
        """A name or id, whichever scalar type its producer chose; empty if there is none."""
        if key not in self.wire:
            return ""
        value = self._decode(self.wire[key])
        return value if type(value) is str else str(value) if type(value) is int else ""

    def __getitem__(self, key: str) -> Any:
        if key not in self.wire:  # Indexing a protobuf map would insert the key.
            raise KeyError(key)
        return self._decode(self.wire[key])

    def __contains__(self, key: object) -> bool:
        return key in self.wire

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.wire))  # Protobuf maps have no stable order.

    def __len__(self) -> int:
        return len(self.wire)

    # A struct would compare by identity, and print content.
    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return f"<{len(self.wire)} attributes>"


class Emitter(msgspec.Struct, frozen=True, gc=False):
    """Who produced a span: its resource and its instrumentation scope."""

    resource: Mapping[str, Any]
    process: str
    """Equal for spans with equal resources, which we take to share a clock."""
    scope: str
    scope_version: str

    @classmethod
    def of(cls, resource: Mapping[str, Any], scope: str = "", scope_version: str = "") -> "Emitter":
        return cls(dict(resource), repr(sorted(resource.items())), scope, scope_version)


class Event(msgspec.Struct, gc=False):
    """A span event, or a log record that names a span."""

    name: str
    time: int
    attributes: Attributes
    body: Any = None


class Span(msgspec.Struct, gc=False):
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start: int
    end: int
    attributes: Attributes
    source: Emitter
    kind: int = 0
    flags: int = 0
    dropped_attributes: int = 0
    dropped_events: int = 0
    dropped_links: int = 0
    failed: bool = False
    status_message: str = ""
    events: Sequence[Event] = ()
    links: Sequence[tuple[str, str]] = ()
    """Trace id and span id of each link's target."""


class Log(msgspec.Struct, gc=False):
    trace_id: str
    span_id: str
    event: Event


class Trace(msgspec.Struct):
    """All that was recorded under one trace id, in any order and with any duplicates."""

    trace_id: str
    spans: list[Span] = []
    logs: list[Log] = []
    partial: str | None = None
    """Why these are not all of the trace's spans, if that is known. It counts as a gap."""


def valid_id(hex_id: str, size: int) -> bool:
    """OTLP allows only ids of the right size, in bytes, that are not all zeros."""
    return len(hex_id) == 2 * size and bool(hex_id.strip("0"))


def parent_id(hex_id: str) -> str:
    """Some producers give a root a parent id of zeros."""
    return hex_id if hex_id.strip("0") else ""
