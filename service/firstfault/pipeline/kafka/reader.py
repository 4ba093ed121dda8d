"""The shards that this replica owns: taking them over, handing them on, and what may be committed for them."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from firstfault.config.service import MIB, Config
from firstfault.otlp.envelope import SIGNALS, Signal
from firstfault.pipeline.buffer.buffer import Buffer
from firstfault.pipeline.buffer.database import StorageError
from firstfault.pipeline.export.lane import Lane
from firstfault.pipeline.kafka.checkpoint import Checkpoint, Commit
from firstfault.pipeline.kafka.feeder import Feeder
from firstfault.pipeline.kafka.metrics import KafkaMetrics
from firstfault.pipeline.kafka.progress import Progress
from firstfault.pipeline.kafka.shard import Message, Partition, Place, Shard
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Clock

COMMIT_SECONDS = 1
HANDOVER_SECONDS = 3
MAX_QUEUED_BYTES = 4 * MIB
MAX_QUEUED_MESSAGES = 20_000
MAX_UNJUDGED = 2000
"""With this many traces waiting for a worker, the rest is better left in Kafka."""
_MAX_TICK_SECONDS = 1


class Fetched(NamedTuple):
    messages: Mapping[Place, Sequence[Message]]
    at_end: set[Place]
    ends: Mapping[Place, int]
    """The offset that each partition's next message will get, as far as we know."""
    quiet: bool
    """The brokers are in reach, and the client has nothing more in hand."""


class Orders(NamedTuple):
    paused: set[Place]
    commits: dict[Place, Commit]
    blocked: bool


class Reader:
    def __init__(
        self, config: Config, buffer: Buffer, feeder: Feeder, lanes: Sequence[Lane], metrics: KafkaMetrics, clock: Clock
    ) -> None:
        self._config, self._buffer, self._feeder, self._metrics, self._clock = config, buffer, feeder, metrics, clock
        self._lanes = [lane for lane in lanes if not lane.optional]
        self._shards: dict[int, Shard] = {}
        """By the number under which the buffer knows each as a source."""
        self._numbers = count(1)
        self._partitions: dict[Place, Partition] = {}
        """Empty while the group rebalances."""
        self._committed: dict[Place, Commit] = {}
        self._pending: tuple[dict[Place, Commit], dict[Signal, int], int] | None = None
        """Commits, and how far each outbox and the store's queue must have been sent before they are true."""
        self._ticked = self._proposed = clock()

    async def assign(self, committed: Mapping[Place, Commit]) -> dict[Place, int]:
        """Take these partitions and give up all others. Returns the offset from which to read each."""
        groups = self._groups(committed)
        kept = {
            source: shard
            for source, shard in self._shards.items()
            if (places := [each.place for each in shard.partitions]) in groups
            and all(committed[place] == self._committed[place] for place in places)  # Else it has had another owner.
        }
        await self._keep_only(kept)
        config, signals = self._config, self._config.kafka_topics
        known = {shard.partitions[0].place for shard in self._shards.values()}
        for places in [places for places in groups if places[0] not in known]:
            inherited = Checkpoint.of([committed[place] for place in places])
            progress = Progress(config.kafka_history, config.idle)
            shard = Shard([(place, signals[place[0]]) for place in places], inherited, progress, max(config.settle, 1))
            self._shards[source := next(self._numbers)] = shard
            self._buffer.open.set_time(source, shard.time)
        self._partitions = {each.place: each for shard in self._shards.values() for each in shard.partitions}
        self._committed, self._pending = dict(committed), None
        for partition in self._partitions.values():
            partition.rewind()
        self._metrics.assigned(self._partitions)
        names = [f"{topic}/{number}" for topic, number in sorted(committed)]
        logs.info("Kafka partitions were assigned", partitions=names)
        return {place: partition.position for place, partition in self._partitions.items()}

    def _groups(self, places: Mapping[Place, Commit]) -> list[list[Place]]:
        groups: dict[tuple[bool, int], list[Place]] = {}
        for topic, number in sorted(places):
            groups.setdefault((topic == self._config.kafka_metrics_topic, number), []).append((topic, number))
        return list(groups.values())

    async def _keep_only(self, kept: dict[int, Shard]) -> None:
        """The next owner judges the open traces of the other shards, having read them whole."""
        while gone := [source for source in self._shards if source not in kept]:
            trace_ids = {key for source in gone for key in self._shards[source].progress.traces}
            async for attempt in AsyncRetrying(retry=retry_if_exception_type(StorageError), wait=wait_fixed(0.5)):
                with attempt:
                    self._buffer.disown(gone, trace_ids)
            self._shards = kept
            # Messages without a key spread a trace over shards. One that has lost a part starts again.
            kept = {source: shard for source, shard in kept.items() if trace_ids.isdisjoint(shard.progress.pins)}

    async def hand_over(self) -> dict[Place, Commit]:
        """The last commits before a rebalance. The clocks stop, and the traces stay until we know what we keep."""
        if not self._partitions:
            return {}
        self._partitions = {}
        self._metrics.assigned(self._partitions)
        earlier = self._exported()
        with suppress(TimeoutError):
            async with asyncio.timeout(HANDOVER_SECONDS / 2):
                while self._buffer.open.backlog:
                    await asyncio.sleep(0.02)
        self._propose()
        with suppress(TimeoutError):
            async with asyncio.timeout(HANDOVER_SECONDS / 2):
                while self._pending:
                    if commits := self._exported():
                        return commits
                    await asyncio.sleep(0.02)
        return earlier

    async def step(self, fetched: Fetched) -> Orders:
        now = self._clock()
        elapsed, self._ticked = min(now - self._ticked, _MAX_TICK_SECONDS), now
        if not self._partitions:
            return Orders(set(), {}, blocked=False)
        for place, partition in self._partitions.items():
            self._feeder.queue(partition, fetched.messages.get(place, ()), now)
            partition.at_end |= place in fetched.at_end
        blocked = self._buffer.open.backlog >= MAX_UNJUDGED or not await self._feed(elapsed, quiet=fetched.quiet)
        paused = {place for place, partition in self._partitions.items() if _is_full(partition)}
        for place in paused:
            self._partitions[place].at_end = False
        if self._pending is None and now - self._proposed >= COMMIT_SECONDS:
            self._propose()
        self._metrics.measure(self._shards.values(), self._committed, fetched.ends, paused)
        return Orders(paused, self._exported(), blocked)

    async def confirm(self, committed: Mapping[Place, Commit]) -> None:
        self._committed.update(committed)

    async def _feed(self, elapsed: float, *, quiet: bool) -> bool:
        """False if there is no room."""
        for source, shard in list(self._shards.items()):
            if quiet and shard.caught_up and not any(map(_is_full, shard.partitions)):
                shard.wait(elapsed)
            if not self._feeder.feed(source, shard):
                self._shards[source] = self._shards.pop(source)  # The others come first next time.
                self._unblock(elapsed)
                return False
            await asyncio.sleep(0)
        return True

    def _unblock(self, elapsed: float) -> None:
        """If it is open traces that fill the buffer, only closing them can help, so time must pass."""
        if not self._buffer.open.backlog and not any(lane.backlog() for lane in self._lanes):
            for source, shard in self._shards.items():
                shard.wait(elapsed)
                self._buffer.open.set_time(source, self._buffer.open.time(source) + elapsed)

    def _propose(self) -> None:
        buffer, self._proposed = self._buffer, self._clock()
        commits: dict[Place, Commit] = {}
        with suppress(*StorageError):
            for shard in self._shards.values():
                if shard.restored:
                    shard.progress.forget(shard.time, buffer.is_recent, buffer.was_judged)
                    checkpoint = shard.progress.checkpoint(shard.position, shard.time, buffer.open.by_id)
                    checkpoint = checkpoint._replace(held=self._config.mode == "hold")
                    commits.update(zip([each.place for each in shard.partitions], checkpoint.commits(), strict=True))
            if commits:
                self._pending = (
                    commits,
                    {signal: buffer.outbox.end(signal) for signal in SIGNALS},
                    buffer.store_queue.end,
                )

    def _exported(self) -> dict[Place, Commit]:
        if self._pending is None:
            return {}
        commits, ends, store_end = self._pending
        if self._buffer.store_queue.holds_back(store_end):
            return {}
        if any(lane.position < ends[lane.signal] for lane in self._lanes):
            return {}
        self._pending = None
        return commits


def _is_full(partition: Partition) -> bool:
    return partition.queued_bytes > MAX_QUEUED_BYTES or len(partition.queue) > MAX_QUEUED_MESSAGES
