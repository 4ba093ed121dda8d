"""A file's content as one buffered stream, with a look at its start. It never seeks, so pipes work too."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

from firstfault.files.compression import Expander, is_compressed

CHUNK_BYTES = 256 * 1024
HEAD_BYTES = 64 * 1024
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _start(chunks: Iterator[bytes]) -> bytes:
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= HEAD_BYTES:
            break
    return start


def open_content(chunks: Iterator[bytes], expander: Expander) -> tuple[bytes, io.BufferedReader]:
    """The first bytes of the content, and a stream of all of it."""
    start = _start(chunks)
    if is_compressed(start):
        chunks = expander.expand(start, chain([start], chunks))
        start = _start(chunks)
    start = start.removeprefix(BYTE_ORDER_MARK)
    return start[:HEAD_BYTES], io.BufferedReader(_Chunks(chain([start], chunks)), CHUNK_BYTES)
