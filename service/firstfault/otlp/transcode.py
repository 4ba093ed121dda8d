"""OTLP/JSON to protobuf and back, for any signal.

Protobuf's own JSON code is ten times slower, and would read hex ids as base64.
"""

from base64 import b64decode
from collections.abc import Callable
from functools import cache
from math import isfinite
from typing import Any, Optional, TypedDict

import msgspec
from google.protobuf.descriptor import FieldDescriptor

from firstfault.errors import InputError
from firstfault.otlp.envelope import Signal
from firstfault.otlp.json_schema import enum, hex_id, mend_surrogates
from firstfault.otlp.mirrors import REQUESTS, json_name, json_named, lenient

_IDS = ("trace_id", "span_id", "parent_span_id")
_LONG_INTEGERS = (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)


class _Id(bytes):
    @classmethod
    def read(cls, text: Any) -> "_Id":
        # A malformed id becomes one of the wrong length, so that it costs only its own span.
        digits = hex_id(text)
        return cls(b"?" if digits == "?" else bytes.fromhex(digits))


class _Bytes(bytes):
    @classmethod
    def read(cls, text: Any) -> "_Bytes":
        return cls(b64decode(text + "==", b"-_"))  # Either alphabet is allowed, with or without padding.


class _Enum(int):
    @classmethod
    def read(cls, value: Any) -> "_Enum":
        return cls(enum(value))


class _Time(int):
    @classmethod
    def read(cls, value: Any) -> "_Time":
        return cls(value)  # JavaScript tools write times as numbers too large to stay integers.


def _read_custom(kind: Any, value: Any) -> Any:
    try:
        return None if value is None else kind.read(value)
    except (ValueError, TypeError, OverflowError, LookupError):
        raise ValueError("Invalid value") from None  # The original message would quote it.


def _shape(message: Any, known: dict[str, Any]) -> Any:
    """A TypedDict for a message. It is filled in after it is known by name, as AnyValue contains itself."""
    if message.full_name not in known:
        shape = known[message.full_name] = TypedDict(message.name, {}, total=False)  # type: ignore[operator]
        fields = {}
        for field in message.fields:
            kind = _shape(field.message_type, known) if field.message_type else _scalar(field)
            fields[json_name(field.name)] = Optional[list[kind] if field.is_repeated else kind]  # type: ignore[valid-type]  # noqa: UP045
        shape.__annotations__ = fields
    return known[message.full_name]


def _scalar(field: Any) -> type:
    if field.type == field.TYPE_BYTES:
        return _Id if field.name in _IDS else _Bytes
    if field.name.endswith("_unix_nano"):
        return _Time
    kinds = {field.TYPE_STRING: str, field.TYPE_BOOL: bool, field.TYPE_DOUBLE: float, field.TYPE_ENUM: _Enum}
    return kinds.get(field.type, int)


@cache
def _reader(signal: Signal) -> tuple[Callable[[bytes | str], Any], Any]:
    # Not strict, because 64-bit integers are written as strings.
    decoder = msgspec.json.Decoder(_shape(REQUESTS[signal].DESCRIPTOR, {}), strict=False, dec_hook=_read_custom)
    return decoder.decode, json_named(REQUESTS[signal])


def to_protobuf(signal: Signal, text: bytes) -> bytes:
    """Raises InputError, which quotes nothing of the text."""
    decode, request = _reader(signal)
    try:
        try:
            fields = decode(text)
        except ValueError:
            fields = decode(mend_surrogates(text).decode("utf-8-sig", "replace"))
        data: bytes = request(**fields).SerializeToString()
    except msgspec.DecodeError as error:
        raise InputError(f"not valid OTLP/JSON: {str(error)[:300]}") from None
    except Exception:  # Protobuf raises several kinds, and quotes the value.
        raise InputError("not valid OTLP/JSON: a number is out of range, or values nest too deeply") from None
    return data


def to_json(signal: Signal, request: bytes) -> dict[str, Any]:
    """A request as values that msgspec encodes to OTLP/JSON. Raises DecodeError."""
    return _plain(lenient(REQUESTS[signal]).FromString(request))


def _plain(message: Any) -> dict[str, Any]:
    fields = {}
    for field, value in message.ListFields():
        name, write, repeated = _writer(field)
        fields[name] = [*map(write, value)] if repeated else write(value)
    return fields


@cache
def _writer(field: Any) -> tuple[str, Callable[[Any], Any], bool]:
    write: Callable[[Any], Any] = _number
    if field.message_type:
        write = _plain
    elif field.type == field.TYPE_BYTES:
        write = bytes.hex if field.name in _IDS else bytes if field.name == "bytes_value" else _text
    elif field.cpp_type in _LONG_INTEGERS:
        write = str
    return json_name(field.name), write, field.is_repeated


def _text(value: bytes) -> str:
    return value.decode(errors="replace")


def _number(value: float) -> float | str:
    return value if isfinite(value) else {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")
