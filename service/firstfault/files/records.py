"""Cut a stream into records, each of which can be decoded alone."""

import re
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

from firstfault.errors import InputError
from firstfault.files import limits
from firstfault.files.compression import ZSTD, Expander

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_RESOURCE_TAG = b"\n"
"""Field 1, with a length: how each resource of a protobuf request begins."""
_OPENS_ARRAY = re.compile(rb"\s*\[\s*[\[\]{]")
_CONTINUES_OBJECT = re.compile(rb'\s*["\]}]|\s*[ \t]\{|\s*\{\s*\n')


class Record(NamedTuple):
    number: int
    """The line on which it starts or, in a binary file, its position."""
    data: bytes
    protobuf: bool = False


def split(head: bytes, stream: BufferedReader, expander: Expander) -> Iterator[Record]:
    """Raises InputError at a point past which the stream cannot be followed."""
    if head[:1] < b"\t" and head[4:].startswith((_RESOURCE_TAG, b"{", ZSTD)):
        return _length_prefixed(stream, expander)
    if head.startswith(_RESOURCE_TAG) and _CONTROL_BYTE.search(head, 0, 512):
        return _resources(stream)
    if _OPENS_ARRAY.match(head) or _opens_document(head):
        from firstfault.files.documents import documents

        return (Record(line, data) for line, data in documents(stream))
    return _lines(stream)


def _opens_document(head: bytes) -> bool:
    """Whether the first line leaves an object open, and the next is not a record of its own."""
    first, _, rest = head.lstrip().partition(b"\n")
    return first.startswith(b"{") and first.rstrip()[-1] in b'[{,:"' and _CONTINUES_OBJECT.match(rest) is not None


def _lines(stream: BufferedReader) -> Iterator[Record]:
    number = 0
    while line := stream.readline(limits.MAX_RECORD_BYTES + 1):
        number += 1
        if len(line) > limits.MAX_RECORD_BYTES:
            raise InputError(f"line {number}: {limits.RECORD_TOO_LARGE}")
        if not line.isspace():
            yield Record(number, line)
        elif (ahead := stream.peek())[:2].isspace():  # Pass a long run of blank lines in one step.
            number += stream.read(len(ahead) - len(ahead.lstrip())).count(b"\n")


def _exactly(stream: BufferedReader, size: int, number: int) -> bytes:
    if size > limits.MAX_RECORD_BYTES:
        raise InputError(f"record {number}: {limits.RECORD_TOO_LARGE}")
    data = stream.read(size)
    if len(data) < size:
        raise InputError(f"record {number} is cut short")
    return data


def _length_prefixed(stream: BufferedReader, expander: Expander) -> Iterator[Record]:
    """What the Collector's file exporter writes with `format: proto`, or with `compression: zstd`."""
    number = 0
    while stream.peek(1):
        number += 1
        data = _exactly(stream, int.from_bytes(_exactly(stream, 4, number)), number)
        if data.startswith(ZSTD):
            plain = bytearray()
            for chunk in expander.expand(data, [data]):
                plain += chunk
                if len(plain) > limits.MAX_RECORD_BYTES:
                    raise InputError(f"record {number}: {limits.RECORD_TOO_LARGE}")
            data = bytes(plain)
        yield Record(number, data, protobuf=not data.startswith(b"{"))


def _resources(stream: BufferedReader) -> Iterator[Record]:
    """A protobuf request is its resources one after another, and so are several requests joined together."""
    number = 0
    while prefix := stream.read(1):
        number += 1
        if prefix != _RESOURCE_TAG:
            raise InputError(f"record {number}: not OTLP protobuf")
        size = 0
        for shift in range(0, 70, 7):
            prefix += _exactly(stream, 1, number)
            size |= (prefix[-1] & 0x7F) << shift
            if prefix[-1] < 0x80:
                break
        yield Record(number, prefix + _exactly(stream, size, number), protobuf=True)
