"""What the issue store has yet to get. An entry is queued in the transaction that closes its trace, so none is lost.

It is apart from the outbox, whose rows go to every backend, and which would hold all spans while the store is down.
"""

from collections.abc import Sequence
from functools import partial

import msgspec

from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Metrics

BUDGET_SHARE = 1 / 8
_BATCH_BYTES = 2 << 20


class StoreQueue:
    def __init__(self, database: Database, budget_bytes: float, metrics: Metrics) -> None:
        self._database, self._max_bytes, self._metrics = database, BUDGET_SHARE * budget_bytes, metrics
        self._log = logs.Occasional()
        self._bytes = database.number("SELECT sum(length(data)) FROM store_queue")
        self.end = database.number("SELECT seq FROM sqlite_sequence WHERE name = 'store_queue'")
        self.position = self.end - database.number("SELECT sum(items) FROM store_queue")
        self.is_moving = False
        """Whether the store is taking entries. If not, nothing should wait for it."""

    def backlog(self) -> int:
        return self.end - self.position

    def oldest_time(self) -> float:
        return self._database.number("SELECT time FROM store_queue ORDER BY id LIMIT 1")

    def holds_back(self, end: int) -> bool:
        return self.is_moving and self.position < end

    def append(self, entries: Sequence[bytes], now: float) -> None:
        """Call this at most once in a transaction. Past its share of the buffer, the queue loses its oldest."""
        if not entries:
            return
        data = msgspec.msgpack.encode([msgspec.Raw(entry) for entry in entries])
        if (excess := self._bytes + len(data) - self._max_bytes) > 0 and self.backlog():
            reach = self._reach(excess)
            self._database.on_commit(partial(self._note_shed, reach - self.position))
            self.remove_through(reach)
        end = self.end + len(entries)
        self._database.execute("INSERT INTO store_queue VALUES (?, ?, ?, ?)", (end, len(entries), now, data))
        self._database.on_commit(partial(self._note_added, end, len(data)))

    def peek(self) -> tuple[int, list[bytes]]:
        """Returns the position after the oldest rows, and their data."""
        reach = self._reach(_BATCH_BYTES)
        rows = self._database.execute("SELECT data FROM store_queue WHERE id <= ? ORDER BY id", (reach,))
        return reach, [data for (data,) in rows]

    def remove_through(self, position: int) -> None:
        """Call this in a transaction."""
        size = self._database.number("SELECT sum(length(data)) FROM store_queue WHERE id <= ?", position)
        self._database.execute("DELETE FROM store_queue WHERE id <= ?", (position,))
        self._database.on_commit(partial(self._note_removed, position, size))

    def _reach(self, size: float) -> int:
        """Returns the position after the oldest rows that add up to this size, or after all."""
        reached, rows = self.position, self._database.execute("SELECT id, length(data) FROM store_queue ORDER BY id")
        for end, length in rows:
            reached, size = end, size - length
            if size <= 0:
                break
        rows.close()
        return reached

    def _note_added(self, end: int, size: int) -> None:
        self.end, self._bytes = end, self._bytes + size

    def _note_removed(self, position: int, size: int) -> None:
        self.position, self._bytes = max(self.position, position), self._bytes - size

    def _note_shed(self, entries: int) -> None:
        self._metrics.store_dropped.labels("shed").inc(entries)
        self._log.warning("the issue store's queue is full, so its oldest entries are dropped; raise disk_budget_mib")
