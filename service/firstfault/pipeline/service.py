"""Put the parts together, start them in order, and stop them in the opposite one.

    receive ─► intake ─► buffer ─► outbox ─► lanes ─► backends
                           └─► pool ─┴─► store's queue ─► issue store ─► alerts

Everything runs on one event loop, except the analysis, which has its own processes, and calls to Kafka or the store.
"""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from firstfault.config.service import MIB, OFF, Config
from firstfault.issues.alerts.routes import read_routes
from firstfault.issues.location import locate
from firstfault.otlp.envelope import items_of
from firstfault.pipeline.buffer.borrowed import return_borrowed
from firstfault.pipeline.buffer.buffer import Buffer
from firstfault.pipeline.buffer.database import Database, StorageError, damaged
from firstfault.pipeline.buffer.upkeep import Upkeep
from firstfault.pipeline.credentials import Access
from firstfault.pipeline.export.destinations import channels, dead_letter_file, settle_departed
from firstfault.pipeline.export.lane import Lane, Surroundings, lanes_of
from firstfault.pipeline.judge.pool import Printer, Workers
from firstfault.pipeline.judge.rulebook import Rulebook
from firstfault.pipeline.kafka.consumer import Consumer, consumer_client
from firstfault.pipeline.kafka.feeder import Feeder
from firstfault.pipeline.kafka.metrics import KafkaMetrics
from firstfault.pipeline.kafka.reader import Reader
from firstfault.pipeline.keep.keeper import Keeper
from firstfault.pipeline.keep.link import StoreLink
from firstfault.pipeline.receive.grpc import GrpcReceiver
from firstfault.pipeline.receive.http import HttpReceiver, Site
from firstfault.pipeline.receive.intake import Intake
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

DRAIN_SECONDS = 2


class _Chore(Protocol):
    @property
    def is_busy(self) -> bool: ...

    async def run(self) -> None: ...


def steady_clock() -> Clock:
    """The time of day, less its jumps, which would close traces early."""
    offset = time.time() - time.monotonic()
    return lambda: offset + time.monotonic()


class Service:
    def __init__(
        self,
        config: Config,
        *,
        printer: Printer | None = None,
        clock: Clock | None = None,
        site: Callable[[Config, StoreLink], Site] | None = None,
    ) -> None:
        """Checks all that can be checked without touching the buffer or the network. Raises ConfigError."""
        self._config, self._printer, self._clock = config, printer, clock or steady_clock()
        self.metrics = Metrics()
        self.rulebook = Rulebook(config, self.metrics)
        self._access = Access(config)
        self._channels = channels(config, self._access.instance, self.metrics)
        self._kafka = consumer_client(config)
        self._routes = read_routes(config.alerts)
        self.store = None if config.store == OFF else StoreLink(locate(config))
        if self.store:
            self.store.location.require_key()
        self._site = site(config, self.store) if site and self.store and config.http != OFF else None
        self._tasks: list[asyncio.Future[Any]] = []
        self.addresses: dict[str, str] = {}
        """Where it listens, once it runs, by the name of the setting."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        directory = Path(self._config.data_dir)
        try:
            async with AsyncExitStack() as stack:
                database = Database(directory, fsync=self._config.fsync)
                stack.callback(database.close)
                await self._start(database, stack)
                yield
        except sqlite3.DatabaseError as error:
            raise damaged(directory, error) from None

    async def until(self, stop: asyncio.Event) -> None:
        """Returns when `stop` is set. If a part of the service fails first, raises its error."""
        stopped = asyncio.create_task(stop.wait())
        done, _ = await asyncio.wait([stopped, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
        stopped.cancel()
        for task in done:
            task.result()

    async def _start(self, database: Database, stack: AsyncExitStack) -> None:
        config, metrics, clock, rulebook = self._config, self.metrics, self._clock, self.rulebook
        return_borrowed(database, from_kafka=bool(self._kafka))
        pseudonyms = self.store.location.pseudonyms() if self.store else None
        buffer = Buffer(database, config, metrics, clock, lambda data: rulebook.analyser.may_concern(data), pseudonyms)
        with suppress(*StorageError), database.transaction():  # On a full disk, the next start tidies up.
            settle_departed(config, [channel.destination.label for channel in self._channels], buffer.outbox)
        dead_letters = dead_letter_file(config, metrics)
        lanes = lanes_of(self._channels, Surroundings(config, buffer.outbox, dead_letters, metrics, clock))
        upkeep = Upkeep(database, buffer, lanes, config, metrics, clock)
        intake = Intake(config, self._access, database, buffer, upkeep, metrics)
        self._measure(database, buffer, lanes)
        self._tasks.append(intake.damage)

        stack.callback(_save_positions, upkeep)
        for sender in dict.fromkeys(channel.sender for channel in self._channels):
            stack.push_async_callback(sender.close)
        for lane in lanes:
            self._spawn(stack, lane.run())
        stack.push_async_callback(_drain, lanes, self._keep(self.store, database, buffer, stack) if self.store else [])
        self._spawn(stack, upkeep.run())
        self._spawn(stack, rulebook.watch())
        pool = Workers(config, rulebook, buffer, self._printer, pseudonyms)
        for number in range(config.workers):
            self._spawn(stack, pool.run_worker(number))
        if config.own_metrics_interval:
            self._spawn(stack, self._export_own_metrics(database, buffer, upkeep))
        await self._listen(intake, stack)
        if self._kafka:
            own = KafkaMetrics(metrics)
            reader = Reader(config, buffer, Feeder(config, buffer, upkeep, metrics, own), lanes, own, clock)
            consumer = Consumer(config, self._kafka, reader, own)
            self._tasks.append(consumer.ended)
            stack.push_async_callback(consumer.stop)
        stack.callback(setattr, intake, "stopping", True)

    def _keep(self, store: StoreLink, database: Database, buffer: Buffer, stack: AsyncExitStack) -> list[_Chore]:
        """Returns what it has started."""
        shared = self._config, self.metrics, self._clock
        chores: list[_Chore] = [Keeper(store, database, buffer.store_queue, *shared)]
        if self._routes:
            from firstfault.pipeline.keep.notifier import Notifier  # SQLAlchemy is slow to import.

            chores += [Notifier(route, self._routes, store, *shared) for route in self._routes]
        stack.callback(store.close)
        for chore in chores:
            self._spawn(stack, chore.run())
        return chores

    async def _listen(self, intake: Intake, stack: AsyncExitStack) -> None:
        config = self._config
        http = HttpReceiver(intake, self.metrics, self._site)
        stack.push_async_callback(http.stop)
        if config.http != OFF:
            self.addresses["http"] = await http.start("http", config.http, self._access.tls, otlp=True)
        if config.admin != OFF:
            self.addresses["admin"] = await http.start("admin", config.admin, None, otlp=False)
        if config.grpc != OFF:
            grpc = GrpcReceiver(intake)
            stack.push_async_callback(grpc.stop)
            self.addresses["grpc"] = await grpc.start(config)
            self._spawn(stack, grpc.report_health())

    def _spawn(self, stack: AsyncExitStack, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.append(task)
        stack.push_async_callback(_cancel, task)

    def _measure(self, database: Database, buffer: Buffer, lanes: list[Lane]) -> None:
        metrics, traces, clock = self.metrics, buffer.open.by_id, self._clock
        metrics.open_traces.set_function(traces.__len__)
        metrics.oldest_open.set_function(lambda: buffer.open.oldest_age(clock()))
        metrics.backlog.set_function(lambda: buffer.open.backlog)
        metrics.awaiting.set_function(buffer.tables.awaiting.__len__)
        metrics.awaiting_bytes.set_function(lambda: buffer.tables.awaiting_bytes)
        metrics.buffer_bytes.set_function(database.used_bytes)
        metrics.budget_bytes.set(self._config.disk_budget_mib * MIB)
        for lane in lanes:
            held = buffer.resumed_held if lane.name == "traces" else 0
            metrics.resumed.labels(lane.label, lane.name).set(lane.backlog() + held)

    async def _export_own_metrics(self, database: Database, buffer: Buffer, upkeep: Upkeep) -> None:
        from firstfault.pipeline.telemetry.own_metrics import OwnMetrics  # The SDK is slow to import.

        own = OwnMetrics(self.metrics.registry, self._access.instance)
        while True:
            await asyncio.sleep(self._config.own_metrics_interval)
            if not upkeep.trouble:
                with suppress(*StorageError):
                    request = own.request()
                    with database.transaction():
                        buffer.outbox.append("metrics", request, items := len(items_of(request)), self._clock())
                    self.metrics.added.labels("metrics").inc(items)


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


async def _drain(lanes: list[Lane], chores: list[_Chore]) -> None:
    """Give working destinations a moment to catch up. The rest stays on disk for the next start."""
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            while any(lane.backlog() and not lane.failing for lane in lanes) or any(c.is_busy for c in chores):
                await asyncio.sleep(0.02)


def _save_positions(upkeep: Upkeep) -> None:
    with suppress(*StorageError):  # Then a little is sent twice.
        upkeep.trim_outbox()
