"""Decode one record, whichever format and signal it has."""

import re
from io import BytesIO

import msgspec

from firstfault.errors import InputError
from firstfault.files.records import Record
from firstfault.files.stream import BYTE_ORDER_MARK
from firstfault.otlp import json
from firstfault.otlp.span import Log, Span

Telemetry = tuple[list[Span], list[Log]]

_OTLP_KEYS = frozenset({"resourceSpans", "resourceLogs", "resourceMetrics", "resourceProfiles", "batches"})
_ENVELOPES = ("trace", "result")
"""Tempo's API v2 and Jaeger's API v3 each put one of these keys around OTLP/JSON."""
_JOINED = re.compile(rb"\}\s*(?:" + BYTE_ORDER_MARK + rb")?\{")
_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class NotTelemetryError(InputError):
    """Valid JSON, but of no format that we read."""


def decode(record: Record) -> Telemetry:
    """Ids are not validated. Metrics, which the Collector may write to the same file, give nothing."""
    if record.protobuf:
        from firstfault.otlp import protobuf

        return protobuf.decode_any(record.data)
    try:
        return _decode_json(record.data)
    except NotTelemetryError:
        raise
    except InputError:
        parts = _parts(record.data)
        if not parts:
            raise
    decoded = [_decode_json(part) for part in parts]
    return [span for spans, _ in decoded for span in spans], [log for _, logs in decoded for log in logs]


def _parts(line: bytes) -> list[bytes]:
    """The requests on a line where `cat` joined files that had a byte-order mark, or no final newline."""
    if not line.startswith((BYTE_ORDER_MARK, b"[")) and not _JOINED.search(line):
        return []
    from firstfault.files.documents import documents

    try:
        return [data for _, data in documents(BytesIO(line))]
    except InputError:
        return []


def _decode_json(text: bytes, *, enveloped: bool = False) -> Telemetry:
    spans, logs = json.decode(text)
    if spans or logs:
        return spans, logs
    try:
        fields = _top_level(text)
    except (ValueError, RecursionError):
        raise NotTelemetryError("not an OTLP request") from None
    if not fields or not _OTLP_KEYS.isdisjoint(fields):
        return [], []
    if ("data" in fields or "spans" in fields) and b'"spanID"' in text:
        from firstfault.files import jaeger

        return jaeger.decode(text), []
    for key in () if enveloped else _ENVELOPES:
        if key in fields and (inner := bytes(fields[key])).startswith(b"{"):
            return _decode_json(inner, enveloped=True)
    raise NotTelemetryError("JSON, but not an OTLP request or a Jaeger trace")
