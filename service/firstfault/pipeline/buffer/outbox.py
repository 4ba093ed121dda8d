"""What is to be exported: one queue for each signal, which every destination reads at its own position."""

import asyncio
from collections.abc import Mapping

from firstfault.otlp.envelope import SIGNALS, Signal
from firstfault.pipeline.buffer.database import Database


class Outbox:
    """A position is a count of items, so a destination's backlog is `end` minus its position."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watchers: dict[Signal, list[asyncio.Event]] = {signal: [] for signal in SIGNALS}

    def watch(self, signal: Signal) -> asyncio.Event:
        """An event that is set whenever the queue grows."""
        self._watchers[signal].append(event := asyncio.Event())
        return event

    def append(self, signal: Signal, data: bytes, items: int, now: float) -> None:
        if items:
            row = self.end(signal) + items, items, now, data
            self._database.execute(f"INSERT INTO outbox_{signal} VALUES (?, ?, ?, ?)", row)
            for event in self._watchers[signal]:
                event.set()

    def end(self, signal: Signal) -> int:
        return self._database.number("SELECT seq FROM sqlite_sequence WHERE name = ?", f"outbox_{signal}")

    def saved_position(self, destination: str, channel: str, signal: Signal) -> int:
        """A destination that we have not seen starts at the oldest row, so correcting a URL loses nothing."""
        oldest = self._database.execute(f"SELECT id - items FROM outbox_{signal} ORDER BY id LIMIT 1").fetchone()
        query = "SELECT position FROM cursor WHERE destination = ? AND signal = ?"
        return max(self._database.number(query, destination, channel), oldest[0] if oldest else self.end(signal))

    def backlogs(self) -> dict[str, int]:
        """For each destination that has read from this buffer, how many items it has yet to get."""
        backlogs: dict[str, int] = {}
        for destination, signal in self._database.execute("SELECT destination, signal FROM cursor").fetchall():
            waiting = self.end(signal) - self.saved_position(destination, signal, signal) if signal in SIGNALS else 0
            backlogs[destination] = backlogs.get(destination, 0) + waiting
        return backlogs

    def side_channels_behind(self, destination: str) -> list[str]:
        query = "SELECT signal FROM cursor WHERE destination = ? AND position < ?"
        rows = self._database.execute(query, (destination, self.end("traces"))).fetchall()
        return [name for (name,) in rows if name not in SIGNALS]

    def forget(self, destination: str) -> None:
        for table in ("cursor", "working_route"):
            self._database.execute(f"DELETE FROM {table} WHERE destination = ?", (destination,))

    def has_worked(self, destination: str, channel: str) -> bool:
        query = "SELECT count(*) FROM working_route WHERE destination = ? AND signal = ?"
        return bool(self._database.number(query, destination, channel))

    def note_working(self, destination: str, channel: str) -> None:
        with self._database.transaction():
            self._database.execute("INSERT OR IGNORE INTO working_route VALUES (?, ?)", (destination, channel))

    def row_after(self, signal: Signal, position: int) -> tuple[int, bytes]:
        """The row that holds the item after `position`, and the position at which that row begins."""
        query = f"SELECT id - items, data FROM outbox_{signal} WHERE id > ? ORDER BY id LIMIT 1"
        start, data = self._database.execute(query, (position,)).fetchone()
        return start, data

    def reach(self, signal: Signal, position: int, max_bytes: float) -> int:
        """The position after the rows that fit in `max_bytes`, or after the next row if none does."""
        rows = self._database.execute(f"SELECT id, length(data) FROM outbox_{signal} WHERE id > ?", (position,))
        reached = position
        for end, size in rows:
            max_bytes -= size
            if max_bytes < 0 and reached > position:
                break
            reached = end
        rows.close()
        return reached

    def read(self, signal: Signal, position: int, end: int) -> bytes:
        query = f"SELECT data FROM outbox_{signal} WHERE id > ? AND id <= ? ORDER BY id"
        return b"".join([data for (data,) in self._database.execute(query, (position, end))])

    def time_after(self, signal: Signal, position: int) -> float:
        """When the next row was queued; 0 if there is none."""
        return self._database.number(f"SELECT time FROM outbox_{signal} WHERE id > ? ORDER BY id LIMIT 1", position)

    def save(self, signal: Signal, positions: Mapping[tuple[str, str], int], max_bytes: int) -> bool:
        """Record the positions, and delete up to `max_bytes` of what all have passed. True if that was all of it."""
        rows = [(destination, channel, position) for (destination, channel), position in positions.items()]
        self._database.execute_many("INSERT OR REPLACE INTO cursor VALUES (?, ?, ?)", rows)
        passed, reached = min(positions.values()), self.reach(signal, 0, max_bytes)
        self._database.execute(f"DELETE FROM outbox_{signal} WHERE id <= ?", (min(passed, reached),))
        return reached >= passed or not reached
