"""The metrics of a service that reads Kafka. Those of a partition exist only while this replica owns it."""

from collections.abc import Collection, Iterable, Mapping

from firstfault.pipeline.kafka.checkpoint import Commit
from firstfault.pipeline.kafka.shard import Place, Shard
from firstfault.pipeline.telemetry.metrics import Metrics

_PLACE = ("topic", "partition")


class KafkaMetrics:
    def __init__(self, metrics: Metrics) -> None:
        counter, gauge = metrics.counter, metrics.gauge
        self.messages = counter("kafka_messages", "Messages that were read.", "topic", "phase")
        self.missed = counter("kafka_missed_messages", "Messages that were gone before they were read.", "topic")
        self.errors = counter("kafka_errors", "Errors of the consumer, failed commits included.", "error")
        self._owned = gauge("kafka_partitions", "Partitions that this replica owns.")
        self._paused = gauge("kafka_paused_partitions", "Those that are not being fetched.")
        self._lag = gauge("kafka_lag_messages", "Messages that have yet to be stored.", *_PLACE)
        self._uncommitted = gauge("kafka_uncommitted_messages", "Stored messages after the committed offset.", *_PLACE)
        self._gauges: dict[Place, tuple[int, int]] = {}

    def assigned(self, places: Collection[Place]) -> None:
        self._owned.set(len(places))
        self._paused.set(0)
        self._lag.clear()
        self._uncommitted.clear()
        self._gauges.clear()

    def measure(
        self, shards: Iterable[Shard], committed: Mapping[Place, Commit], ends: Mapping[Place, int], paused: set[Place]
    ) -> None:
        self._paused.set(len(paused))
        for partition in [partition for shard in shards for partition in shard.partitions]:
            place, position = partition.place, partition.position
            lag = 0 if partition.at_end and not partition.queue else max(0, ends.get(place, 0) - position)
            values = lag, max(0, position - max(0, committed[place][0]))
            if self._gauges.get(place) != values:
                self._gauges[place] = values
                self._lag.labels(*place).set(values[0])
                self._uncommitted.labels(*place).set(values[1])
