"""Read OTLP protobuf."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from firstfault.errors import InputError
from firstfault.otlp import views
from firstfault.otlp.span import STATUS_ERROR, Attributes, Emitter, Event, Log, Span, parent_id


def _value(wire: Any) -> Any:
    if text := wire.string_value:
        return text.decode("utf-8", "replace")
    match kind := wire.WhichOneof("value"):
        case None:
            return None
        case "string_value":
            return ""
        case "array_value":
            return [_value(item) for item in wire.array_value.values]
        case "kvlist_value":
            return {pair.key.decode("utf-8", "replace"): _value(pair.value) for pair in wire.kvlist_value.values}
        case _:
            return getattr(wire, kind)


@lru_cache(maxsize=256)
def decode_source(resource: bytes, scope: bytes) -> Emitter:
    """From a serialised Resource and InstrumentationScope. Raises DecodeError."""
    named = views.Scope.FromString(scope)
    attributes = Attributes(views.Resource.FromString(resource).attributes, _value)
    return Emitter.of(attributes, named.name.decode("utf-8", "replace"), named.version.decode("utf-8", "replace"))


def decode_span(data: bytes, source: Emitter) -> Span:
    """From one serialised Span. Raises DecodeError."""
    wire = views.Span.FromString(data)
    span = Span(
        wire.trace_id.hex(),
        wire.span_id.hex(),
        parent_id(wire.parent_span_id.hex()),
        wire.name.decode("utf-8", "replace"),
        wire.start_time_unix_nano,
        wire.end_time_unix_nano,
        Attributes(wire.attributes, _value),
        source,
        wire.kind,
        wire.flags,
        wire.dropped_attributes_count,
        wire.dropped_events_count,
        wire.dropped_links_count,
    )
    if (status := wire.status).code == STATUS_ERROR:
        span.failed = True
        span.status_message = status.message.decode("utf-8", "replace")
    if events := wire.events:
        span.events = [
            Event(event.name.decode("utf-8", "replace"), event.time_unix_nano, Attributes(event.attributes, _value))
            for event in events
        ]
    if links := wire.links:
        span.links = [(link.trace_id.hex(), link.span_id.hex()) for link in links]
    return span


def decode_log(data: bytes) -> Log:
    """From one serialised LogRecord. Raises DecodeError."""
    wire = views.LogRecord.FromString(data)
    attributes = Attributes(wire.attributes, _value)
    name = wire.event_name.decode("utf-8", "replace") or attributes.text("event.name")
    time = wire.time_unix_nano or wire.observed_time_unix_nano
    return Log(wire.trace_id.hex(), wire.span_id.hex(), Event(name, time, attributes, _value(wire.body)))


def _scope_groups(request: bytes) -> Iterator[tuple[bytes, Any]]:
    for group in views.Request.FromString(request).resources:
        for scope in group.scopes:
            yield group.resource, scope


def decode_spans(request: bytes) -> list[Span]:
    """The spans of an ExportTraceServiceRequest. Their ids are not validated."""
    spans: list[Span] = []
    try:
        for resource, group in _scope_groups(request):
            source = decode_source(resource, group.scope)
            spans += [decode_span(item, source) for item in group.items]
    except DecodeError as error:
        raise InputError("not an OTLP protobuf trace request") from error
    return spans


def decode_logs(request: bytes) -> list[Log]:
    """The records of an ExportLogsServiceRequest."""
    try:
        return [decode_log(item) for _, group in _scope_groups(request) for item in group.items]
    except DecodeError as error:
        raise InputError("not an OTLP protobuf logs request") from error


def decode_any(request: bytes) -> tuple[list[Span], list[Log]]:
    """For files, which do not say what signal they hold. All signals share one envelope, so the first item decides."""
    try:
        first = next((item for _, group in _scope_groups(request) for item in group.items if len(item) > 1), b"")
        wire: Any = UnknownFieldSet(Empty.FromString(first))
    except DecodeError as error:
        raise InputError("not OTLP protobuf") from error
    fields = {field.field_number: field.data for field in wire}  # In any order: the Collector writes them backwards.
    # Fields 1 and 2 are a span's ids, or a metric's name and description. In a log record they are numbers.
    one, two = fields.get(1), fields.get(2)
    if not isinstance(one, bytes) and not isinstance(two, bytes):
        return [], decode_logs(request)
    named = isinstance(one, bytes) and re.fullmatch(rb"[A-Za-z][\w./-]*", one)
    timed = isinstance(fields.get(7), int) or isinstance(fields.get(8), int)
    has_ids = isinstance(one, bytes) and isinstance(two, bytes) and (len(one), len(two)) == (16, 8)
    return ([] if named and not timed and not has_ids else decode_spans(request)), []
