"""How a command reports bad input without stopping, and where its results go."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from firstfault.cli.main import EXIT_BAD_INPUT, complain
from firstfault.errors import ConfigError, FirstfaultError
from firstfault.files.traces import gather
from firstfault.model.phrases import count
from firstfault.otlp.span import Trace
from firstfault.render.terminal import printable
from firstfault.render.wording import some


class Problems:
    """Pass it as `on_error`."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: FirstfaultError) -> None:
        self.count += 1
        complain(printable(str(error)))

    def read(self, files: Iterable[str]) -> Iterator[Trace]:
        """The traces in the files on a command line. Problems go to stderr as they come, and the reading goes on."""
        with self.gather(files) as traces:
            yield from traces()

    @contextmanager
    def gather(self, files: Iterable[str]) -> Iterator[Callable[[], Iterator[Trace]]]:
        skipped: list[str] = []
        with gather(files, self, on_skip=skipped.append, progress=True) as traces:
            yield traces
        if skipped:
            complain(printable(f"passed over {count(len(skipped), 'file')} with no traces: {', '.join(some(skipped))}"))

    def exit(self, otherwise: int = 0) -> NoReturn:
        sys.exit(EXIT_BAD_INPUT if self.count else otherwise)


def keep_apart(outputs: Iterable[Path | None], inputs: Iterable[str]) -> None:
    """Refuse to write over a file that the command also reads or writes."""
    taken = set(map(os.path.realpath, inputs))
    for output in filter(None, outputs):
        if (place := os.path.realpath(output)) in taken:
            raise ConfigError(f"{output}: this command already reads or writes that file; name another")
        taken.add(place)


def write(path: Path | None, data: bytes | bytearray) -> None:
    """To stdout, without a path."""
    if path is None:
        sys.stdout.buffer.write(data)
        return
    try:
        path.write_bytes(data)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be written: {error.strerror}") from error
