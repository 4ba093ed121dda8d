"""Read the traces in files."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from firstfault.errors import InputError
from firstfault.otlp import json
from firstfault.otlp.span import Trace


def _raise(error: InputError) -> None:
    raise error


def read_traces(
    paths: Iterable[str | os.PathLike[str]], on_error: Callable[[InputError], None] = _raise
) -> Iterator[Trace]:
    """Each trace in these files, once and whole. What cannot be read goes to `on_error`, which raises by default."""
    traces: dict[str, Trace] = {}
    for path in map(Path, paths):
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    spans, logs = json.decode(line)
                except InputError as error:
                    on_error(InputError(f"{path}:{number}: {error}"))
                    continue
                for span in spans:
                    traces.setdefault(span.trace_id, Trace(span.trace_id)).spans.append(span)
                for log in logs:
                    traces.setdefault(log.trace_id, Trace(log.trace_id)).logs.append(log)
    yield from (trace for trace in traces.values() if trace.spans)
