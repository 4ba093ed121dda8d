"""The JSON of Jaeger's query API and of its download button, turned back into the spans that Jaeger was sent."""

from typing import Any

import msgspec

from firstfault.errors import InputError
from firstfault.otlp.json_schema import Message, enum, hex_id
from firstfault.otlp.span import Attributes, Emitter, Event, Span, parent_id


class _Tag(Message):
    key: str
    value: str | bool | int | float | list[str | bool | int | float] | None = None


class _Reference(Message, rename={"kind": "refType", "trace_id": "traceID", "span_id": "spanID"}):
    kind: str = ""
    trace_id: str = ""
    span_id: str = ""


class _Log(Message):
    timestamp: int = 0
    fields: list[_Tag] | None = None


class _Process(Message):
    service_name: str = ""
    tags: list[_Tag] | None = None


class _Span(Message):
    trace_id: str = msgspec.field(name="traceID")
    span_id: str = msgspec.field(name="spanID")
    parent_span_id: str = msgspec.field(name="parentSpanID", default="")
    process_id: str = msgspec.field(name="processID", default="")
    process: _Process | None = None
    operation_name: str = ""
    references: list[_Reference] | None = None
    start_time: int = 0
    duration: int = 0
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None


class _Trace(Message):
    spans: list[_Span] | None = None
    processes: dict[str, _Process] | None = None


class _Download(_Trace):
    data: list[_Trace] | None = None


def _id(text: str, digits: int) -> str:
    return hex_id(text.zfill(digits))  # Jaeger leaves out leading zeros.


def _values(tags: list[_Tag] | None) -> dict[str, Any]:
    return {tag.key: tag.value for tag in tags or ()}


def _event(log: _Log) -> Event:
    fields = _values(log.fields)
    return Event(str(fields.pop("event", "")), log.timestamp * 1000, Attributes(fields))


def _take(tags: dict[str, Any], *keys: str) -> str:
    """Jaeger keeps as tags the fields of a span that it has no place for."""
    return next(filter(None, [str(tags.pop(key, "")) for key in keys]), "")


def _number(tags: dict[str, Any], key: str) -> int:
    return value if type(value := tags.pop(key, 0)) is int else 0


def _span(wire: _Span, process: _Process) -> Span:
    tags = _values(wire.tags)
    trace_id = _id(wire.trace_id, 32)
    parent, links = parent_id(_id(wire.parent_span_id, 16)), []
    for reference in wire.references or ():
        target = _id(reference.trace_id, 32), _id(reference.span_id, 16)
        if reference.kind == "CHILD_OF" and target[0] == trace_id and parent in ("", target[1]):
            parent = parent_id(target[1])
        else:
            links.append(target)
    source = Emitter.of(
        {"service.name": process.service_name, **_values(process.tags)},
        _take(tags, "otel.scope.name", "otel.library.name"),
        _take(tags, "otel.scope.version", "otel.library.version"),
    )
    flagged = tags.get("error") in (True, "true") and bool(tags.pop("error"))
    return Span(
        trace_id,
        _id(wire.span_id, 16),
        parent,
        wire.operation_name,
        wire.start_time * 1000,
        (wire.start_time + wire.duration) * 1000,
        Attributes(tags),
        source,
        enum(f"SPAN_KIND_{_take(tags, 'span.kind').upper()}"),
        failed=_take(tags, "otel.status_code") == "ERROR" or flagged,
        status_message=_take(tags, "otel.status_description"),
        events=[_event(log) for log in wire.logs or ()],
        links=links,
        dropped_attributes=_number(tags, "otel.dropped_attributes_count"),
        dropped_events=_number(tags, "otel.dropped_events_count"),
        dropped_links=_number(tags, "otel.dropped_links_count"),
    )


def decode(text: bytes) -> list[Span]:
    """The spans of a download, or of one of its traces. Their ids are not validated."""
    try:
        download = msgspec.json.decode(text, type=_Download, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid Jaeger JSON: {error}") from error
    return [
        _span(span, span.process or (trace.processes or {}).get(span.process_id) or _Process())
        for trace in download.data or [download]
        for span in trace.spans or ()
    ]
