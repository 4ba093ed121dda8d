"""Move a shard's messages into the buffer, many at a time. A bad message costs only itself."""

from collections.abc import Sequence

from firstfault.config.service import MIB, Config
from firstfault.pipeline.buffer.buffer import Arrival, Buffer
from firstfault.pipeline.buffer.database import StorageError
from firstfault.pipeline.buffer.upkeep import Upkeep
from firstfault.pipeline.kafka.checkpoint import tag
from firstfault.pipeline.kafka.messages import read_messages
from firstfault.pipeline.kafka.metrics import KafkaMetrics
from firstfault.pipeline.kafka.shard import Message, Partition, Phase, Shard
from firstfault.pipeline.receive.batch import Batch, split
from firstfault.pipeline.receive.refusals import MalformedError, TooLargeError, UnavailableError
from firstfault.pipeline.telemetry.logs import Occasional
from firstfault.pipeline.telemetry.metrics import Metrics


class Feeder:
    def __init__(self, config: Config, buffer: Buffer, upkeep: Upkeep, metrics: Metrics, own: KafkaMetrics) -> None:
        self._buffer, self._upkeep, self._metrics, self._own = buffer, upkeep, metrics, own
        self._max_bytes = int(config.max_request_mib * MIB)
        self._streaming = config.mode == "stream"
        self._log = Occasional()

    def queue(self, partition: Partition, messages: Sequence[Message], now: float) -> None:
        if messages and 0 < partition.fetched < messages[0][0]:
            topic, number = partition.place
            missed = messages[0][0] - partition.fetched
            self._own.missed.labels(topic).inc(missed)
            problem = "Kafka no longer has messages that were to be read; is the topic's retention too short?"
            self._log.warning(problem, topic=topic, partition=number, messages=missed)
        partition.add(messages, now)

    def feed(self, source: int, shard: Shard) -> bool:
        """False if the buffer has no room. What was not stored stays in the shard."""
        try:
            while due := shard.next_round():
                for partition, messages in due.parts:
                    self._store(source, shard, partition, messages, due.phase)
        except StorageError:
            self._upkeep.note_failed_write()
            return False
        except UnavailableError as error:
            self._log.warning("Kafka is not read until there is room", reason=str(error).removesuffix("; try again"))
            return False
        self._buffer.open.set_time(source, shard.time)
        return True

    def _store(self, source: int, shard: Shard, partition: Partition, messages: list[Message], phase: Phase) -> None:
        topic, number = partition.place
        try:
            batch = read_messages(partition.signal, messages, self._max_bytes)
            if batch.count:
                self._upkeep.require_room(len(batch.data))
                self._accept(source, shard, batch, phase)
            if batch.rejected and phase == "new":
                self._metrics.rejected.labels(batch.signal).inc(batch.rejected)
        except (MalformedError, TooLargeError) as error:
            if half := len(messages) // 2:
                self._store(source, shard, partition, messages[:half], phase)
                self._store(source, shard, partition, messages[half:], phase)
                return
            if phase == "new":
                self._metrics.refused.labels("kafka", error.reason).inc()
                problem = "a Kafka message cannot be read, and is skipped"
                self._log.warning(problem, topic=topic, partition=number, offset=messages[0][0], reason=str(error))
        partition.stored(len(messages))
        self._own.messages.labels(topic, phase).inc(len(messages))

    def _accept(self, source: int, shard: Shard, batch: Batch, phase: Phase) -> None:
        buffer, progress = self._buffer, shard.progress
        if phase == "history":
            tags, by_id = shard.inherited.stragglers, buffer.open.by_id
            batch, past = split(batch, {key for key in batch.traces if key in by_id or (tags and tag(key) in tags)})
            progress.note(shard.position, shard.time, buffer.recall(past), opened=False)
        if batch.count:
            owed = shard.inherited.held and self._streaming  # The mode has changed.
            arrival = Arrival(source, shard.time, forwarded=phase != "new" and not owed)
            progress.note(shard.position, shard.time, buffer.accept(batch, arrival), opened=True)
            self._metrics.accepted_bytes.labels(batch.signal).inc(len(batch.data))
