"""Undo gzip and zstd as a stream, known by their first bytes, and stop a decompression bomb early."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from firstfault.errors import InputError
from firstfault.files import limits

GZIP = b"\x1f\x8b"
ZSTD = b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18"  # Parallel compressors start with one.


def is_compressed(head: bytes) -> bool:
    return head.startswith((GZIP, ZSTD, _ZSTD_SKIPPABLE_FRAME))


class Expander:
    """Decompresses the parts of one file. The limit on expansion holds for all of them together."""

    def __init__(self, on_damage: Callable[[str], None]) -> None:
        self._on_damage = on_damage
        self._excess = 0
        """How much more has come out than the limit on expansion allows for what went in."""

    def expand(self, head: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yields all that lies before any damage, as in a file that is still being written."""
        held: list[bytes] = []
        for size, plain in self._decompress(head, chunks):
            self._excess += len(plain) - size * limits.MAX_EXPANSION
            if self._excess > limits.EXPANSION_ALLOWANCE_BYTES:
                raise InputError(
                    f"it expands more than {limits.MAX_EXPANSION} times, which is the limit; "
                    "if it really holds traces, decompress it first"
                )
            # What may yet prove to be a bomb waits here, so that no time goes into parsing it.
            held.append(plain)
            if self._excess <= 0:
                yield from held
                held.clear()
        yield from held

    def _decompress(self, head: bytes, chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
        """Input goes in by pieces so small that none can grow past 32 MiB before it is counted."""
        if head.startswith(GZIP):
            return self._frames("gzip", lambda: zlib.decompressobj(wbits=31), zlib.error, _pieces(chunks, 16384))
        from zstandard import ZstdDecompressor, ZstdError

        return self._frames("zstd", ZstdDecompressor().decompressobj, ZstdError, _pieces(chunks, 1024))

    def _frames(
        self, name: str, start: Callable[[], Any], damage: type[Exception], pieces: Iterable[bytes]
    ) -> Iterator[tuple[int, bytes]]:
        """How many bytes went in, and what came out."""
        frame = None
        for piece in pieces:
            # Tapes and block devices pad the last frame with zeros.
            while piece := piece if frame else piece.lstrip(b"\0"):
                frame = frame or start()
                try:
                    plain = frame.decompress(piece)
                except damage:
                    self._on_damage(f"the {name} data is damaged, and was read no further")
                    return
                rest, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
                yield len(piece) - len(rest), plain
                piece = rest
        if frame:
            self._on_damage(f"the {name} data is cut short; what came before the cut was read")


def _pieces(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            yield chunk[start : start + size]
