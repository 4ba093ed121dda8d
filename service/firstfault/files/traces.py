"""Read the traces in files. `docs/reference/reports.md` lists the formats and the limits."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from firstfault.errors import InputError
from firstfault.files.foreign import ACCEPTED
from firstfault.files.grouping import Grouping
from firstfault.files.inputs import Input, list_inputs
from firstfault.files.progress import Bar
from firstfault.files.trace_file import NoTracesError, TraceFile
from firstfault.otlp.span import Trace

PathLike = str | os.PathLike[str]
OnError = Callable[[InputError], None]


def _raise(error: InputError) -> None:
    raise error


def read_traces(
    paths: PathLike | Iterable[PathLike],
    on_error: OnError = _raise,
    *,
    on_skip: Callable[[str], None] | None = None,
    progress: bool = False,
) -> Iterator[Trace]:
    """Each trace in these files and folders, once and whole, in order of start time. `-` is standard input.

    What cannot be read goes to `on_error`, which raises by default. `on_skip` gets the path of each file in a folder
    that holds no traces. With `progress`, slow work shows a bar if stderr is a terminal.
    """
    with gather(paths, on_error, on_skip=on_skip, progress=progress) as traces:
        yield from traces()


@contextmanager
def gather(
    paths: PathLike | Iterable[PathLike], on_error: OnError, *, on_skip: Callable[[str], None] | None, progress: bool
) -> Iterator[Callable[[], Iterator[Trace]]]:
    """Reads the input once, even a pipe, and gives a function that goes through its traces at each call."""
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    inputs = list_inputs([str(os.fspath(path)) for path in named], on_error)
    sizes = [source.size for source in inputs]
    with closing(Grouping()) as grouping:
        with Bar("Reading", None if None in sizes else sum(filter(None, sizes)), wanted=progress) as bar:
            skipped = {source for source in inputs if not _read(source, grouping, bar, on_error)}
        _report_skipped(inputs, skipped, on_error, on_skip)
        if grouping.logs and not grouping.spans:
            on_error(InputError("found log records but no spans; name the trace files as well"))
        yield partial(_each, grouping, progress=progress)


def _each(grouping: Grouping, *, progress: bool) -> Iterator[Trace]:
    # Results on the same terminal show progress by themselves, and would be drawn over.
    with Bar("Checking", grouping.spans, wanted=progress and not sys.stdout.isatty()) as bar:
        for trace in grouping.traces():
            bar.advance(len(trace.spans))
            yield trace


def _read(source: Input, grouping: Grouping, bar: Bar, on_error: OnError) -> bool:
    """Returns False for a file of another kind that lies in a folder."""
    passed_over = []

    def report(error: InputError) -> None:
        if source.folder is not None and isinstance(error, NoTracesError):
            passed_over.append(error)
        else:
            on_error(error)

    for spans, logs, size in TraceFile(source.name, report).read(source.chunks(bar.advance)):
        grouping.add(spans, logs, size)
    return not passed_over


def _report_skipped(
    inputs: list[Input], skipped: set[Input], on_error: OnError, on_skip: Callable[[str], None] | None
) -> None:
    fruitful = {source.folder for source in inputs if source not in skipped}
    for folder in dict.fromkeys(source.folder for source in inputs if source.folder not in fruitful):
        on_error(InputError(f"{folder}: found no trace file in the folder; {ACCEPTED}"))
    for source in inputs:
        if on_skip and source in skipped and source.folder in fruitful:
            on_skip(source.path)
