"""Read OTLP/JSON straight into spans, with no protobuf in between."""

from functools import lru_cache
from typing import Any

import msgspec

from firstfault.errors import InputError
from firstfault.otlp import json_schema as schema
from firstfault.otlp.json_schema import enum, hex_id
from firstfault.otlp.span import STATUS_ERROR, Attributes, Emitter, Event, Log, Span, parent_id

MAX_VALUE_DEPTH = 64
_any_value = schema.ANY_VALUE.decode
_SEPARATOR = b"\0"
"""JSON never holds this byte."""


def _plain(wire: schema.AnyValue | None, depth: int = 0) -> Any:
    if wire is None:
        return None
    if wire.string_value is not None:
        return wire.string_value
    if depth > MAX_VALUE_DEPTH:
        raise RecursionError
    if wire.array_value is not None:
        return [_plain(item, depth + 1) for item in wire.array_value.values or ()]
    if wire.kvlist_value is not None:
        return {pair.key: _plain(pair.value, depth + 1) for pair in wire.kvlist_value.values or ()}
    for scalar in (wire.int_value, wire.double_value, wire.bool_value):
        if scalar is not None:
            return scalar
    return wire.bytes_value


def _value(raw: msgspec.Raw | bytes) -> Any:
    try:
        wire = _any_value(raw)
        return (wire and wire.string_value) or _plain(wire)
    except (ValueError, RecursionError):
        return None  # A value that cannot be read counts as not recorded.


def _attributes(pairs: list[schema.KeyValue] | None) -> Attributes:
    wire = {}
    for pair in pairs or ():
        wire[pair.key] = pair.value
    return Attributes(wire, _value)


def pack_attributes(attributes: Attributes) -> tuple[list[str], bytes] | None:
    """The keys and the undecoded values of attributes that were read from OTLP/JSON. None for any others."""
    wire = attributes.wire
    if type(wire) is dict and type(next(iter(wire.values()), None)) is msgspec.Raw:
        return list(wire), _SEPARATOR.join(wire.values())
    return None


def unpack_attributes(keys: list[str], values: bytes) -> Attributes:
    return Attributes(dict(zip(keys, values.split(_SEPARATOR), strict=True)), _value)


@lru_cache(maxsize=256)
def _source(resource: bytes, scope: bytes) -> Emitter:
    named = schema.SCOPE.decode(scope) or schema.Scope()
    attributes = _attributes((schema.RESOURCE.decode(resource) or schema.Resource()).attributes)
    return Emitter.of(attributes, named.name or "", named.version or "")


def _span(wire: schema.Span, source: Emitter) -> Span:
    span = Span(
        hex_id(wire.trace_id),
        hex_id(wire.span_id),
        parent_id(hex_id(wire.parent_span_id)),
        wire.name or "",
        int(wire.start_time_unix_nano or 0),
        int(wire.end_time_unix_nano or 0),
        _attributes(wire.attributes),
        source,
        enum(wire.kind),
        wire.flags or 0,
        wire.dropped_attributes_count or 0,
        wire.dropped_events_count or 0,
        wire.dropped_links_count or 0,
    )
    if (status := wire.status) and status.code and enum(status.code) == STATUS_ERROR:
        span.failed = True
        span.status_message = status.message or ""
    if wire.events:
        span.events = [Event(e.name or "", int(e.time_unix_nano or 0), _attributes(e.attributes)) for e in wire.events]
    if wire.links:
        span.links = [(hex_id(link.trace_id), hex_id(link.span_id)) for link in wire.links]
    return span


def _log(wire: schema.LogRecord) -> Log:
    attributes = _attributes(wire.attributes)
    name = wire.event_name or attributes.text("event.name")
    time = int(wire.time_unix_nano or wire.observed_time_unix_nano or 0)
    return Log(hex_id(wire.trace_id), hex_id(wire.span_id), Event(name, time, attributes, _value(wire.body)))


def decode(text: bytes) -> tuple[list[Span], list[Log]]:
    """The spans and log records of one export request. Their ids are not validated."""
    spans: list[Span] = []
    logs: list[Log] = []
    try:
        request = schema.decode_request(text)
        for group in request.resource_spans or request.batches or ():
            for scope in group.scope_spans or group.instrumentation_library_spans or ():
                named = scope.instrumentation_library if scope.scope is schema.EMPTY else scope.scope
                source = _source(bytes(group.resource), bytes(named))
                spans += [_span(span, source) for span in scope.spans or ()]
        for group in request.resource_logs or ():
            logs += [_log(record) for scope in group.scope_logs or () for record in scope.log_records or ()]
    except RecursionError as error:
        raise InputError("not valid OTLP/JSON: it is nested too deeply") from error
    except UnicodeError as error:
        raise InputError("not valid OTLP/JSON: it is not UTF-8") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"not valid OTLP/JSON: {error}") from error
    return spans, logs
