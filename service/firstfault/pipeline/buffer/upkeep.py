"""Keep the buffer within its budget: delete what has served its purpose, and say when there is no room.

What was accepted and is not yet exported or judged is never given up, except for an optional destination.
"""

import asyncio
from collections.abc import Sequence
from math import inf

from firstfault.config.service import MIB, Config
from firstfault.otlp.envelope import SIGNALS, Signal
from firstfault.pipeline.buffer.buffer import Buffer
from firstfault.pipeline.buffer.database import Database, StorageError
from firstfault.pipeline.export.lane import Lane
from firstfault.pipeline.receive.refusals import UnavailableError
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

TICK_SECONDS = 0.2
SCRUB_SECONDS = 30
WARNING_SECONDS = 60
_STEP_BYTES = 4 * MIB
_TOMBSTONE_BYTES = 200
_AWAITING_SHARE = 0.25
_DISK_FULL = "the disk is full or failing"


class Upkeep:
    def __init__(
        self, database: Database, buffer: Buffer, lanes: Sequence[Lane], config: Config, metrics: Metrics, clock: Clock
    ) -> None:
        self._database, self._buffer, self._lanes = database, buffer, lanes
        self._config, self._metrics, self._clock = config, metrics, clock
        self._budget = config.disk_budget_mib * MIB
        self._saved: dict[Signal, dict[tuple[str, str], int]] = {}
        """The positions on disk, for each signal whose outbox holds nothing before them."""
        self._scrubbed, self._warned = clock(), 0.0
        self._log = logs.Occasional()
        self.trouble = ""
        """Why senders are being refused; empty if they are not."""

    def require_room(self, size: int) -> None:
        """Raises UnavailableError. One request may overshoot the budget, so that none is too large for it."""
        while (trouble := self._shortage(size, 1)) and self._free_some():
            pass
        self._note(trouble)
        if trouble:
            raise UnavailableError(f"{trouble}; try again")

    def note_failed_write(self) -> UnavailableError:
        self._note(_DISK_FULL)
        return UnavailableError(f"{_DISK_FULL}; try again")

    def _shortage(self, size: int, share: float) -> str:
        if self._database.used_bytes() >= share * self._budget:
            return "the buffer is full (disk_budget_mib)"
        return _DISK_FULL if self._database.disk_room() < 3 * size else ""

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble and self._clock() - self._warned >= WARNING_SECONDS:
            self._warned = self._clock()
            logs.warning("refusing senders until there is room", reason=trouble)
        self.trouble = trouble
        # If it is open traces that fill the buffer, only closing them can help.
        if trouble == _DISK_FULL or (trouble and any(lane.failing and not lane.optional for lane in self._lanes)):
            self._buffer.open.note_deafness(self._clock())

    async def run(self) -> None:
        while True:
            try:
                busy = self._tidy()
            except StorageError:
                self.note_failed_write()
                busy = False
            await asyncio.sleep(0 if busy else TICK_SECONDS)

    def _tidy(self) -> bool:
        """One short round. True if there may be more to do."""
        now, config, tables = self._clock(), self._config, self._buffer.tables
        self.trim_outbox()
        busy = len(self._saved) < len(SIGNALS)
        with self._database.transaction():
            self._buffer.bystanders.write_index()
        with self._database.transaction():
            busy |= self._buffer.bystanders.expire_some(now - config.idle)
            crowded = len(tables.kept) - len(tables.awaiting) > config.max_open_traces
            busy |= any(tables.expire_some(now if crowded else now - config.retention, now, self._buffer.lacks_end))
            busy |= bool(tables.stop_awaiting(now - max(config.await_end, config.retention), now))
            crowded = tables.expired * _TOMBSTONE_BYTES > self._budget / 8
            busy |= bool(tables.forget_some(now if crowded else now - config.forget_after))
        if (excess := tables.awaiting_bytes - _AWAITING_SHARE * self._budget) > 0:
            busy |= self._evict_awaiting(excess, len(tables.awaiting))
        if (surplus := len(tables.awaiting) - config.max_open_traces) > 0:
            busy |= self._evict_awaiting(_STEP_BYTES, surplus)
        if self._shortage(_STEP_BYTES, 0.9):
            busy |= self._free_some()
        if self.trouble and not self._shortage(0, 1):
            self._database.try_writing()
            self._note("")
        if now - self._scrubbed >= SCRUB_SECONDS and not busy:
            self._scrubbed = now
            self._database.scrub()
        return busy

    def trim_outbox(self) -> bool:
        """Save each destination's position, and delete some of what all have passed. True if any had moved."""
        moved = False
        for signal in SIGNALS:
            positions = {(lane.label, lane.name): lane.position for lane in self._lanes if lane.signal == signal}
            if positions != self._saved.get(signal):
                moved = True
                self._saved.pop(signal, None)
                with self._database.transaction():
                    finished = self._buffer.outbox.save(signal, positions, _STEP_BYTES)
                if finished:
                    self._saved[signal] = positions
        return moved

    def _free_some(self) -> bool:
        """Give up a little of what matters least. False if nothing may go."""
        if self.trim_outbox():
            return True
        now = self._clock()
        overdue = [lane for lane in self._lanes if lane.optional and lane.position < self._needed_from(lane)]
        step = min(_STEP_BYTES, int(self._budget / 16))
        # A short backlog frees little, and one failed attempt should not cost a destination all that it was due.
        if any(lane.shed(self._needed_from(lane), step, spare_newest=True) for lane in overdue if lane.failing):
            return True
        # The newest copies may belong to agent spans that are still in a sender's batch.
        aged = now - 2 * self._config.settle
        with self._database.transaction():
            if self._buffer.bystanders.expire_some(aged):
                return True
            evicted, spared = self._buffer.tables.expire_some(now - self._config.settle, now, self._buffer.lacks_end)
        self._metrics.evicted.labels("kept").inc(evicted)
        if evicted or spared or self._evict_awaiting(step, len(self._buffer.tables.awaiting)):
            return True
        return any(lane.shed(self._needed_from(lane), step) for lane in overdue)

    def _evict_awaiting(self, size: float, most: int) -> bool:
        with self._database.transaction():
            evicted = self._buffer.tables.stop_awaiting(inf, self._clock(), size, most)
        if evicted:
            self._metrics.evicted.labels("awaiting").inc(evicted)
            self._log.warning("there is no room for the oldest traces that await their end, so they are deleted")
        return bool(evicted)

    def _needed_from(self, lane: Lane) -> int:
        """Rows after this position stay for a required destination, so shedding them would free nothing."""
        required = [other.position for other in self._lanes if other.signal == lane.signal and not other.optional]
        return min(required, default=self._buffer.outbox.end(lane.signal))
