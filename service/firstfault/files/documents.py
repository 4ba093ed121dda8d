"""Find the objects in JSON that is not one to a line: pretty-printed, in an array, or joined end to end."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from firstfault.errors import InputError
from firstfault.files import limits
from firstfault.files.stream import BYTE_ORDER_MARK, CHUNK_BYTES


def _repeated(part: bytes) -> bytes:
    """Without backtracking. A bare `(?:...)*+` keeps what a failed last round consumed, before Python 3.11.5."""
    return rb"(?:(?>" + part + rb")|(?!))*+"


_BETWEEN = re.compile(_repeated(rb"[\s,]++|" + BYTE_ORDER_MARK))
_PLAIN = rb'[^"\[\]{}]++|"[^"\\]*+' + _repeated(rb'\\.[^"\\]*+') + rb'"'
# Passing over shallow objects whole, such as attributes, keeps most of the work out of the Python loop.
_SHALLOW = _PLAIN + rb"|\{" + _repeated(_PLAIN + rb"|\{" + _repeated(_PLAIN) + rb"\}") + rb"\}"
_TO_NEXT_BRACKET = re.compile(_repeated(_SHALLOW), re.DOTALL)


class _Scanner:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._buffer = bytearray()
        self.line = 1

    def _fill(self) -> bool:
        if len(self._buffer) > limits.MAX_RECORD_BYTES:
            raise InputError(f"line {self.line}: {limits.RECORD_TOO_LARGE}")
        # Reads grow with the record, or one long string would be scanned again for every chunk.
        more = self._stream.read(max(CHUNK_BYTES, len(self._buffer) // 4))
        self._buffer += more
        return bool(more)

    def take(self, size: int) -> bytes:
        taken = bytes(memoryview(self._buffer)[:size])
        del self._buffer[:size]
        self.line += taken.count(b"\n")
        return taken

    def _past(self, pattern: re.Pattern[bytes], position: int) -> int:
        match = pattern.match(self._buffer, position)
        return match.end() if match else position

    def next_byte(self) -> bytes:
        """The first byte of what follows the separators; empty at the end."""
        while True:
            self.take(self._past(_BETWEEN, 0))
            if len(self._buffer) >= len(BYTE_ORDER_MARK) or not self._fill():
                return bytes(self._buffer[:1])

    def object_size(self) -> int:
        """Only brackets are counted. Whether the object is valid JSON is for its decoder to say."""
        position = depth = 1
        while depth:
            position = self._past(_TO_NEXT_BRACKET, position)
            bracket = self._buffer[position : position + 1]
            if not bracket or bracket == b'"':
                if not self._fill():
                    raise InputError(f"line {self.line}: the JSON that starts here is cut short")
                continue
            position += 1
            depth += 1 if bracket in b"[{" else -1
            if depth > limits.MAX_JSON_DEPTH:
                raise InputError(f"line {self.line}: JSON is nested more than {limits.MAX_JSON_DEPTH} deep")
        return position


def documents(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each outermost object, with the number of its first line."""
    scanner = _Scanner(stream)
    open_arrays = 0
    while byte := scanner.next_byte():
        if byte == b"{":
            yield scanner.line, scanner.take(scanner.object_size())
            continue
        open_arrays += 1 if byte == b"[" else -1
        if byte not in b"[]" or open_arrays < 0:
            raise InputError(f"line {scanner.line}: expected a JSON object")
        if open_arrays > limits.MAX_JSON_DEPTH:
            raise InputError(f"line {scanner.line}: JSON is nested more than {limits.MAX_JSON_DEPTH} deep")
        scanner.take(1)
    if open_arrays:
        raise InputError(f"line {scanner.line}: the JSON array is cut short")
