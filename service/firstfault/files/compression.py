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
        self._allowance = limits.EXPANSION_ALLOWANCE_BYTES

    def expand(self, head: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yields all that lies before any damage, as in a file that is still being written."""
        # Input goes in by pieces so small that none can grow past 32 MiB before it is counted.
        if head.startswith(GZIP):
            return self._frames("gzip", lambda: zlib.decompressobj(wbits=31), zlib.error, _pieces(chunks, 16384))
        import zstandard

        return self._frames(
            "zstd", zstandard.ZstdDecompressor().decompressobj, zstandard.ZstdError, _pieces(chunks, 1024)
        )

    def _frames(
        self, name: str, start: Callable[[], Any], damage: type[Exception], pieces: Iterable[bytes]
    ) -> Iterator[bytes]:
        frame = None
        for piece in pieces:
            self._allowance += len(piece) * limits.MAX_EXPANSION
            # Tapes and block devices pad the last frame with zeros.
            while piece := piece if frame else piece.lstrip(b"\0"):
                frame = frame or start()
                try:
                    plain = frame.decompress(piece)
                except damage:
                    self._on_damage(f"the {name} data is damaged; what came before the damage was read")
                    return
                self._allowance -= len(plain)
                if self._allowance < 0:
                    raise InputError(
                        f"it expands more than {limits.MAX_EXPANSION} times, which is the limit; "
                        "if it really holds traces, decompress it first"
                    )
                yield plain
                piece, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
        if frame:
            self._on_damage(f"the {name} data is cut short; what came before the cut was read")


def _pieces(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            yield chunk[start : start + size]
