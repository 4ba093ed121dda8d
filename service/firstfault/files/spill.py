"""Parts of traces in a temporary database. SQLite unlinks its file at once, so no other process can open it."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from firstfault.errors import InputError
from firstfault.otlp import json
from firstfault.otlp.span import Attributes, Trace


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(
            f"large input needs temporary space of about its own size, but: {error}; set TMPDIR to a larger disk"
        ) from error


def _reduce(attributes: Attributes) -> tuple[Any, ...]:
    if packed := json.pack_attributes(attributes):
        return json.unpack_attributes, packed
    return Attributes, (dict(attributes),)


def _pickled(trace: Trace) -> bytes:
    buffer = BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {Attributes: _reduce}
    pickler.dump(trace)
    return buffer.getvalue()


class Spill:
    def __init__(self) -> None:
        with _explained():
            self._database = sqlite3.connect("", check_same_thread=False)
            self._database.executescript(
                """
                PRAGMA page_size = 16384;
                PRAGMA journal_mode = OFF;
                CREATE TABLE parts (trace_id TEXT, start REAL, part BLOB);
                """
            )

    def add(self, parts: Iterable[tuple[float | None, Trace]]) -> None:
        """Each part comes with its start time, or None if it has only log records."""
        with _explained(), self._database:
            rows = ((part.trace_id, start, _pickled(part)) for start, part in parts)
            self._database.executemany("INSERT INTO parts VALUES (?, ?, ?)", rows)

    def traces(self) -> Iterator[Trace]:
        run = self._database.execute
        with _explained():
            run("CREATE INDEX IF NOT EXISTS by_trace ON parts (trace_id, start)")
            ordered = "SELECT trace_id FROM parts GROUP BY trace_id HAVING count(start) ORDER BY min(start), trace_id"
            for (trace_id,) in run(ordered):
                trace = Trace(trace_id)
                for (pickled,) in run("SELECT part FROM parts WHERE trace_id = ? ORDER BY rowid", (trace_id,)):
                    part = pickle.loads(pickled)
                    trace.spans += part.spans
                    trace.logs += part.logs
                yield trace

    def close(self) -> None:
        self._database.close()
