"""Export to a file of OTLP/JSON lines, which `firstfault check` and the Collector can read."""

import asyncio
import mmap
import os
import threading
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import msgspec
from google.protobuf.message import DecodeError

from firstfault.otlp.envelope import Signal
from firstfault.otlp.transcode import to_json
from firstfault.pipeline.export.sender import OutageError, RejectedError

_FILES = 4
_LINE_START = b'{"resource'


class FileSender:
    """With a cap, the file moves to `name.1.jsonl` and so on as it fills, and the oldest is deleted."""

    def __init__(self, path: Path, *, fsync: bool, cap: float | None = None) -> None:
        self.path, self._fsync, self._cap = path, fsync, cap
        self._lock = threading.Lock()

    async def send(self, signal: Signal, request: bytes, **notes: str) -> int:
        """`notes` become further keys of the line, which readers of OTLP ignore."""
        try:
            await asyncio.to_thread(self._append, signal, request, notes)
        except OSError as error:
            raise OutageError(error.strerror or type(error).__name__) from None
        except DecodeError:
            raise RejectedError("values nest too deeply to be written as JSON") from None
        return 0

    async def close(self) -> None:
        """The file is open only during a write, so an operator may move it away at any time."""

    def _append(self, signal: Signal, request: bytes, notes: dict[str, str]) -> None:
        line = msgspec.json.encode(to_json(signal, request) | notes) + b"\n"
        with self._lock:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._cap and self.path.exists() and self.path.stat().st_size + len(line) > self._cap / _FILES:
                self._rotate()
            regular = self.path.is_file() or not self.path.exists()
            with open(self.path, "a+b" if regular else "ab", opener=_private) as file:
                if regular:
                    _end_last_line(file)
                file.write(line)
                file.flush()
                if self._fsync and regular:
                    os.fsync(file.fileno())

    def _rotate(self) -> None:
        names = [self.path, *[self.path.with_suffix(f".{number}{self.path.suffix}") for number in range(1, _FILES)]]
        for newer, older in reversed(list(pairwise(names))):
            if newer.exists():
                newer.replace(older)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _end_last_line(file: BinaryIO) -> None:
    """A kill or a full disk can leave half a line. Its request is still queued, so the half can go."""
    if not file.tell():
        return
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.rfind(b"\n") + 1
        tail = content[start:]
    if not tail:
        return
    try:
        msgspec.json.decode(tail, type=msgspec.Raw)
    except ValueError:
        if _LINE_START.startswith(tail[: len(_LINE_START)]):
            file.truncate(start)
            return
    file.write(b"\n")
