"""Undo each Content-Encoding that the Collector can send, without ever holding more than the limit."""

import gzip
import io
import mmap
import zlib
from collections.abc import Callable
from typing import Any

import cramjam
import zstandard

from firstfault.pipeline.receive.refusals import MalformedError, TooLargeError, UnsupportedError

_SNAPPY_FRAMED = b"\xff\x06\x00\x00sNaPpY"
_DAMAGE = (OSError, EOFError, zlib.error, zstandard.ZstdError, cramjam.DecompressionError)
_CHUNK = 1 << 20


def _read(stream: Any, limit: int) -> bytes:
    chunks = []
    while limit >= 0 and (chunk := stream.read(_CHUNK)):
        chunks.append(chunk)
        limit -= len(chunk)
    return b"".join(chunks)


def _gzip(data: bytes, limit: int) -> bytes:
    return _read(gzip.GzipFile(fileobj=io.BytesIO(data)), limit)


def _zlib(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    plain = stream.decompress(data, limit + 1)
    if len(plain) <= limit and not stream.eof:
        raise EOFError
    return plain


def _zstd(data: bytes, limit: int) -> bytes:
    if len(plain := _read(zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True), limit)) > limit:
        return plain
    # The reader takes a cut frame for a whole one. Now that the size is known, a stricter decoder is safe to use.
    return bytes(cramjam.zstd.decompress(data))


def _framed(codec: Any, data: bytes, limit: int) -> bytes:
    with mmap.mmap(-1, limit + 1) as space:  # Its pages cost nothing until they are written.
        try:
            return space[: codec.decompress_into(data, space)]
        except cramjam.DecompressionError as error:
            if "write whole buffer" in str(error):
                raise TooLargeError.over(limit) from None
            raise


def _snappy(data: bytes, limit: int) -> bytes:
    if data.startswith(_SNAPPY_FRAMED):  # Older Collectors gave the framed format this name too.
        return _framed(cramjam.snappy, data, limit)
    if cramjam.snappy.decompress_raw_len(data) > limit:
        raise TooLargeError.over(limit)
    return bytes(cramjam.snappy.decompress_raw(data))


_DECODERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "zlib": _zlib,
    "deflate": _zlib,
    "zstd": _zstd,
    "snappy": _snappy,
    "x-snappy-framed": lambda data, limit: _framed(cramjam.snappy, data, limit),
    "lz4": lambda data, limit: _framed(cramjam.lz4, data, limit),
}


def decompress(encoding: str, data: bytes, limit: int) -> bytes:
    """Raises a RefusalError."""
    if encoding in ("", "identity", "none"):
        return data
    if encoding not in _DECODERS:
        raise UnsupportedError(f"the Content-Encoding must be one of: {', '.join(_DECODERS)}")
    try:
        plain = _DECODERS[encoding](data, limit)
    except _DAMAGE:
        raise MalformedError(f"the body is not valid {encoding}, as its Content-Encoding says") from None
    if len(plain) > limit:
        raise TooLargeError.over(limit)
    return plain
