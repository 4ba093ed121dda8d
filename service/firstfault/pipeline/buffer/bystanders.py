"""Copies of spans and log records whose traces have shown no sign of an agent, in case one turns up.

Most traffic is like this, and is never read again, so it costs as little as it can: one row for a whole request.
An index on random trace ids would rewrite a page for each trace. So the newest ids are held in memory, and are
written out together, in order, as one generation of the index.
"""

from collections.abc import Collection, Iterator
from functools import partial

from firstfault.otlp.envelope import Signal
from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.receive.batch import Item, read_batch

GENERATION_TRACES = 20_000
_MAX_BYTES = 4 << 20


class Bystanders:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: dict[bytes, tuple[int, ...]] = {}
        self._indexed = database.number("SELECT max(last_bystander) FROM generation")
        """The last row that the index on disk covers; 0 if that index is empty."""
        self._last = 0
        for row, signal, data in database.execute(
            "SELECT id, signal, data FROM bystander WHERE id > ?", (self._indexed,)
        ):
            self._note(row, read_batch(signal, data).traces)

    def add(self, signal: Signal, data: bytes, trace_ids: Collection[bytes], now: float) -> None:
        row = self._database.execute("INSERT INTO bystander VALUES (NULL, ?, ?, ?)", (now, signal, data)).lastrowid
        self._database.on_commit(partial(self._note, row or 0, trace_ids))

    def _note(self, row: int, trace_ids: Collection[bytes]) -> None:
        recent, only = self._recent, (row,)
        for trace_id in trace_ids:
            recent[trace_id] = recent[trace_id] + only if trace_id in recent else only
        self._last = row

    def find(self, trace_ids: Collection[bytes]) -> Iterator[tuple[bytes, Signal, list[Item]]]:
        """What came earlier for these traces, in the order that it came."""
        execute = self._database.execute
        query = "SELECT bystander FROM sighting WHERE generation IN (SELECT * FROM generation) AND trace = ?"
        rows: set[int] = set()
        for trace_id in trace_ids:
            rows.update(self._recent.get(trace_id, ()))
            if self._indexed:
                rows.update(row for (row,) in execute(query, (trace_id,)))
        for row in sorted(rows):
            for signal, data in execute("SELECT signal, data FROM bystander WHERE id = ?", (row,)).fetchall():
                traces = read_batch(signal, data).traces
                yield from ((trace_id, signal, traces[trace_id]) for trace_id in traces.keys() & trace_ids)

    def write_index(self) -> None:
        if len(self._recent) >= GENERATION_TRACES:
            last, recent = self._last, self._recent
            # Python's sqlite3 binds a bytearray at once, but first looks for an adapter for bytes.
            rows = [(last, bytearray(trace_id), row) for trace_id in sorted(recent) for row in recent[trace_id]]
            self._database.execute("INSERT INTO generation VALUES (?)", (last,))
            self._database.execute_many("INSERT INTO sighting VALUES (?, ?, ?)", rows)
            self._database.on_commit(self._indexed_all)

    def _indexed_all(self) -> None:
        self._indexed, self._recent = self._last, {}

    def expire_some(self, before: float) -> bool:
        """Delete a few of the oldest rows. False if none is that old."""
        execute = self._database.execute
        last, room = 0, _MAX_BYTES
        rows = execute("SELECT id, time, length(data) FROM bystander ORDER BY id")
        for row, time, size in rows:
            if time > before or room < 0:
                break
            last, room = row, room - size
        rows.close()
        if last:
            execute("DELETE FROM bystander WHERE id <= ?", (last,))
            execute("DELETE FROM generation WHERE last_bystander <= ?", (last,))
            execute("DELETE FROM sighting WHERE generation <= ?", (last,))
            self._database.on_commit(partial(self._expired_up_to, last))
        return bool(last)

    def _expired_up_to(self, row: int) -> None:
        if row >= self._indexed:
            self._indexed = 0
        if row >= self._last:
            self._recent = {}
