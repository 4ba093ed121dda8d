"""Export to a file of OTLP/JSON lines, which `firstfault check` and the Collector can read."""

import asyncio
import mmap
import os
import stat
import threading
from pathlib import Path
from typing import BinaryIO

import msgspec
from google.protobuf.message import DecodeError

from firstfault.otlp.envelope import Signal
from firstfault.otlp.transcode import to_json
from firstfault.pipeline.disk import private, sync
from firstfault.pipeline.export.rotation import Rotation
from firstfault.pipeline.export.sender import OutageError, RejectedError

_LINE_START = b'{"resource'


class FileSender:
    def __init__(self, path: Path, *, fsync: bool, rotation: Rotation | None = None) -> None:
        self.path, self._fsync, self._rotation = path, fsync, rotation
        self._lock = threading.Lock()

    async def send(self, signal: Signal, request: bytes, *, patience: int = 1) -> int:
        await self.write(signal, request, {})
        return 0

    async def write(self, signal: Signal, request: bytes, notes: dict[str, str]) -> None:
        """`notes` become further keys of the line, which readers of OTLP ignore."""
        try:
            await asyncio.to_thread(self._append, signal, request, notes)
        except OSError as error:
            raise OutageError(error.strerror or type(error).__name__) from None
        except DecodeError:
            raise RejectedError("values nest too deeply to be written as JSON") from None

    async def close(self) -> None:
        """The file is open only during a write, so an operator may move it away at any time."""

    def _append(self, signal: Signal, request: bytes, notes: dict[str, str]) -> None:
        line = msgspec.json.encode(to_json(signal, request) | notes) + b"\n"
        with self._lock:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.path.is_file():
                with self.path.open("a+b") as file:
                    _end_last_line(file)
            if self._rotation:
                self._rotation.make_room(len(line))
            with open(self.path, "ab", opener=private) as file:
                file.write(line)
                file.flush()
                if self._fsync and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    sync(file.fileno())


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
