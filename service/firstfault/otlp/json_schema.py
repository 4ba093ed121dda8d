"""The shape of OTLP/JSON for traces and logs.

It also takes what protobuf's stock JSON printer and older exporters write: base64 ids, named enums and the
former names of the envelope. Attribute values stay raw text, to be decoded as `AnyValue` when they are read.
"""

import binascii
import re
from base64 import b64decode

import msgspec
from msgspec import Raw

_SPAN_KINDS = ("UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")
_ENUMS = {f"SPAN_KIND_{name}": number for number, name in enumerate(_SPAN_KINDS)} | {
    f"STATUS_CODE_{name}": number for number, name in enumerate(("UNSET", "OK", "ERROR"))
}
EMPTY = Raw(b"{}")
Nanoseconds = int | float | None
"""JavaScript tools write times as numbers too large to stay integers."""


class Message(msgspec.Struct, rename="camel", gc=False):
    """In protobuf's JSON mapping, null stands for a field's default, so nearly every field may be None."""


class KeyValue(Message):
    key: str = ""
    value: Raw = EMPTY


class ArrayValue(Message):
    values: "list[AnyValue] | None" = None


class Pair(Message):
    key: str = ""
    value: "AnyValue | None" = None


class KeyValueList(Message):
    values: list[Pair] | None = None


class AnyValue(Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    array_value: ArrayValue | None = None
    kvlist_value: KeyValueList | None = None
    bytes_value: bytes | None = None


class Resource(Message):
    attributes: list[KeyValue] | None = None
    dropped_attributes_count: int | None = None


class Scope(Resource):
    name: str | None = None
    version: str | None = None


class Event(Resource):
    name: str | None = None
    time_unix_nano: Nanoseconds = None


class Link(Resource):
    trace_id: str | None = None
    span_id: str | None = None
    trace_state: str | None = None
    flags: int | None = None


class Status(Message):
    code: int | str | None = None
    message: str | None = None


class Span(Link):
    parent_span_id: str | None = None
    name: str | None = None
    kind: int | str | None = None
    start_time_unix_nano: Nanoseconds = None
    end_time_unix_nano: Nanoseconds = None
    events: list[Event] | None = None
    dropped_events_count: int | None = None
    links: list[Link] | None = None
    dropped_links_count: int | None = None
    status: Status | None = None


class LogRecord(Resource):
    trace_id: str | None = None
    span_id: str | None = None
    flags: int | None = None
    event_name: str | None = None
    time_unix_nano: Nanoseconds = None
    observed_time_unix_nano: Nanoseconds = None
    severity_number: int | str | None = None
    severity_text: str | None = None
    body: Raw = EMPTY


class ScopeGroup(Message):
    scope: Raw = EMPTY
    instrumentation_library: Raw = EMPTY
    spans: list[Span] | None = None
    log_records: list[LogRecord] | None = None
    schema_url: str | None = None


class ResourceGroup(Message):
    resource: Raw = EMPTY
    scope_spans: list[ScopeGroup] | None = None
    instrumentation_library_spans: list[ScopeGroup] | None = None
    scope_logs: list[ScopeGroup] | None = None
    schema_url: str | None = None


class Request(Message):
    resource_spans: list[ResourceGroup] | None = None
    batches: list[ResourceGroup] | None = None
    resource_logs: list[ResourceGroup] | None = None


# Not strict, because 64-bit integers are written as strings.
REQUEST = msgspec.json.Decoder(Request, strict=False)
RESOURCE = msgspec.json.Decoder(Resource | None, strict=False)
SCOPE = msgspec.json.Decoder(Scope | None, strict=False)
ANY_VALUE = msgspec.json.Decoder(AnyValue | None, strict=False)


def decode_request(text: bytes) -> Request:
    """JavaScript cuts strings in the middle of a character. One such string must not fail a whole request."""
    try:
        return REQUEST.decode(text)
    except msgspec.DecodeError:
        mended = mend_surrogates(text)
        if mended == text:
            raise
        return REQUEST.decode(mended)


def mend_surrogates(text: bytes) -> bytes:
    """JSON with U+FFFD for each escaped character that a length limit cut in half."""
    escapes = rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w"
    return re.sub(escapes, lambda escape: escape[1] or rb"\ufffd", text)


def hex_id(text: str | None) -> str:
    """An id as lower-case hex. One that is neither hex nor base64 comes back as "?", which no id check accepts."""
    if not text:
        return ""
    try:
        # Ids of 8 and 16 bytes are padded in base64, so the two spellings cannot be confused.
        return (b64decode(text, b"-_") if text[-1] == "=" else binascii.a2b_hex(text)).hex()
    except ValueError:
        return "?"


def enum(value: int | str | None) -> int:
    """A span kind or status code, given by number or by name."""
    if isinstance(value, str):
        return int(value) if len(value) == 1 and value.isdecimal() else _ENUMS.get(value, 0)
    return value or 0
