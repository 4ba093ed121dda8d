"""From what the user named to the files to read: folders are walked, and each file is listed once."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from firstfault.errors import InputError
from firstfault.files.stream import CHUNK_BYTES

STDIN = "-"


class Input(NamedTuple):
    path: str
    size: int | None
    """None for a pipe."""
    folder: str | None = None
    """The folder that was named, if the file was found by walking one."""

    @property
    def name(self) -> str:
        return "stdin" if self.path == STDIN else self.path

    def chunks(self, on_read: Callable[[int], None]) -> Iterator[bytes]:
        with nullcontext(sys.stdin.buffer) if self.path == STDIN else Path(self.path).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                on_read(len(chunk))
                yield chunk


def list_inputs(paths: Iterable[str], on_error: Callable[[InputError], None]) -> list[Input]:
    inputs: dict[object, Input] = {}

    def unreadable(error: OSError) -> None:
        on_error(InputError(f"{error.filename}: cannot be read: {error.strerror}"))

    def add(path: str, folder: str | None) -> None:
        try:
            status = os.stat(path)  # noqa: PTH116 - pathlib would take "" for the current folder.
        except OSError as error:
            return unreadable(error)
        regular = stat.S_ISREG(status.st_mode)
        identity = (status.st_dev, status.st_ino or os.path.realpath(path))
        if folder is None and stat.S_ISDIR(status.st_mode):
            files = list(_walk(path, unreadable))
            if not files:
                on_error(InputError(f"{path}: the folder holds no files"))
            for file in files:
                add(file, path)
        elif folder is None or (regular and identity not in inputs):  # A pipe in a folder would block for ever.
            inputs[identity] = Input(path, status.st_size if regular else None, folder)
        return None

    for path in paths:
        if path == STDIN:
            inputs[STDIN] = Input(STDIN, None)
        else:
            add(path, None)
    return list(inputs.values())


def _walk(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    for parent, folders, files in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (str(Path(parent, name)) for name in sorted(files) if not name.startswith("."))
