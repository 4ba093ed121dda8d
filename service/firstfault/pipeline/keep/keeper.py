"""Move the queued entries into the store, and tend it. If it fails, they wait and the service goes on."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from firstfault.config.service import Config
from firstfault.errors import FirstfaultError
from firstfault.issues.entries import Entry, decode_entries
from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.buffer.store_queue import StoreQueue
from firstfault.pipeline.keep.link import StoreLink
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

if TYPE_CHECKING:
    from firstfault.issues.store.store import Store

LINGER_SECONDS = 1.0
"""A transaction costs as much as a hundred rows do, so entries gather for this long."""
TEND_SECONDS = 30
_STALL_SECONDS = 2


class Keeper:
    def __init__(
        self, link: StoreLink, database: Database, queue: StoreQueue, config: Config, metrics: Metrics, clock: Clock
    ) -> None:
        self._link, self._database, self._queue = link, database, queue
        self._config, self._metrics, self._clock = config, metrics, clock
        self._hurry = asyncio.Event()
        self._log = logs.Occasional()
        self._failures = 0
        self._tended = float("-inf")
        metrics.store_queued.set_function(queue.backlog)
        metrics.store_queue_age.set_function(lambda: max(0, clock() - queue.oldest_time()) if queue.backlog() else 0)

    @property
    def is_busy(self) -> bool:
        """Whether a moment more would let it finish. Asking ends its lingering, as the service is stopping."""
        self._hurry.set()
        return bool(self._queue.backlog()) and not self._failures

    async def run(self) -> None:
        while True:
            try:
                is_behind = await self._round()
            except Exception as error:
                await self._back_off(error)
                continue
            if self._failures:
                logs.info("the issue store is back")
            self._failures = 0
            if not is_behind:
                self._hurry.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):  # `wait_for` could swallow the order to stop.
                        await self._hurry.wait()

    async def _back_off(self, error: Exception) -> None:
        self._failures, self._queue.is_moving = self._failures + 1, False
        self._metrics.store_failures.inc()
        reason = str(error) if isinstance(error, FirstfaultError) else logs.describe(error)
        self._log.warning("the issue store cannot be written; its entries are kept, and spans flow", reason=reason)
        await asyncio.sleep(min(self._config.max_backoff, LINGER_SECONDS * 2 ** min(self._failures - 1, 20)))

    async def _round(self) -> bool:
        """Returns whether there is more to do at once."""
        queue, is_behind = self._queue, False
        if queue.backlog():
            position, rows = queue.peek()
            is_behind = position < queue.end
            await self._write(position, rows)
        if self._clock() - self._tended >= TEND_SECONDS:
            tend = partial(_tend, days=self._config.store_days, now=int(1000 * self._clock()))
            if await self._link.call(tend):
                await asyncio.sleep(0.05)  # Others get their turn at the lock.
                return True
            self._tended = self._clock()
        queue.is_moving = True
        return is_behind

    async def _write(self, position: int, rows: list[bytes]) -> None:
        # A database that hangs gives no error for a while, and Kafka's commits must not wait that out.
        stall = asyncio.get_running_loop().call_later(_STALL_SECONDS, setattr, self._queue, "is_moving", False)
        try:
            fates = await self._link.call(partial(_add, rows=rows, now=int(1000 * self._clock())))
        finally:
            stall.cancel()
        with self._database.transaction():
            self._queue.remove_through(position)
        self._metrics.store_written.inc(fates.pop("written", 0))
        for reason, entries in fates.items():
            self._metrics.store_dropped.labels(reason).inc(entries)


def _tend(store: "Store", days: int, now: int) -> bool:
    if not (has_more := store.expire_some(days, now)):
        store.note_spikes(now)
    return has_more


def _add(store: "Store", rows: list[bytes], now: int) -> Counter[str]:
    return _add_all_that_fit(store, [entry for data in rows for entry in decode_entries(data)], now)


def _add_all_that_fit(store: "Store", entries: list[Entry], now: int) -> Counter[str]:
    """Returns how many entries met each fate. One that trips a fault of ours must not block the queue for ever."""
    try:
        too_old = store.add(entries, now).too_old
    except FirstfaultError:
        raise
    except Exception as error:
        if half := len(entries) // 2:
            return _add_all_that_fit(store, entries[:half], now) + _add_all_that_fit(store, entries[half:], now)
        logs.error("an entry could not be stored, and is dropped", exception=logs.describe(error))
        return Counter(error=1)
    return +Counter(written=len(entries) - too_old, too_old=too_old)
