"""The member of the consumer group. The library's calls block, so it has a thread, which takes turns with the loop."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from firstfault.config.service import MIB, Config
from firstfault.errors import ConfigError
from firstfault.pipeline.kafka.checkpoint import Commit
from firstfault.pipeline.kafka.client import Client
from firstfault.pipeline.kafka.metrics import KafkaMetrics
from firstfault.pipeline.kafka.reader import HANDOVER_SECONDS, Fetched, Reader
from firstfault.pipeline.kafka.shard import Message, Place
from firstfault.pipeline.telemetry import logs

T = TypeVar("T")
LINGER_SECONDS = 0.1
"""The pause after a short fetch, in which small messages gather into one write."""
ROUND_BYTES = 2 * MIB
ROUND_MESSAGES = 5000
LEAVE_SECONDS = HANDOVER_SECONDS + 7
_REQUEST_SECONDS = 10
_DEFAULTS = {
    "queued.max.messages.kbytes": 16384,
    "fetch.queue.backoff.ms": 50,  # The usual second would leave us idle after each burst.
    "topic.metadata.refresh.interval.ms": 30_000,
}
_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    # This assignor gives one member the same numbers of each topic, so a trace's spans and log records meet.
    "group.protocol": "classic",
    "partition.assignment.strategy": "range",
}


def consumer_client(config: Config) -> Client | None:
    """None if Kafka is not read. Raises ConfigError."""
    if not config.kafka_brokers:
        for key in config.__struct_fields__:
            if key.startswith("kafka_") and getattr(config, key) != getattr(Config(), key):
                raise ConfigError(f"{key}: it has no effect without kafka_brokers")
        return None
    fixed = _FIXED | {"bootstrap.servers": config.kafka_brokers, "group.id": config.kafka_group}
    return Client("kafka_properties", "Consumer", config.kafka_property_values, _DEFAULTS, fixed)


class Consumer:
    def __init__(self, config: Config, client: Client, reader: Reader, metrics: KafkaMetrics) -> None:
        self._config, self._client, self._reader, self._metrics = config, client, reader, metrics
        self._kafka, self._loop = client.library, asyncio.get_running_loop()
        self._log = logs.Occasional()
        self._stopping = threading.Event()
        self._in_reach = False
        self._owned: list[Any] = []
        self._paused: set[Place] = set()
        self._messages: dict[Place, list[Message]] = defaultdict(list)
        self._at_end: set[Place] = set()
        self._consumer = client.connect(error_cb=self._note_error)
        ended: Future[None] = Future()
        self.ended = asyncio.wrap_future(ended)
        # A daemon, because leaving a group whose brokers are down takes longer than a stop may.
        threading.Thread(target=self._run, args=(ended,), name="kafka", daemon=True).start()

    async def stop(self) -> None:
        """Commit, and leave the group, so that the others take over at once."""
        self._stopping.set()
        await asyncio.wait([self.ended], timeout=LEAVE_SECONDS)

    def _run(self, ended: Future[None]) -> None:
        try:
            try:
                topics = list(self._config.kafka_topics)
                self._consumer.subscribe(topics, on_assign=self._assign, on_revoke=self._revoke, on_lost=self._lose)
                while not self._stopping.is_set():
                    self._round()
                self._commit(self._on_loop(self._reader.hand_over))
            finally:
                self._consumer.close()
        except Exception as error:
            ended.set_exception(error)
        else:
            ended.set_result(None)

    def _on_loop(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: object) -> T:
        return asyncio.run_coroutine_threadsafe(work(*arguments), self._loop).result()

    def _round(self) -> None:
        drained = self._fetch()
        ends = {_place(each): self._consumer.get_watermark_offsets(each, cached=True)[1] for each in self._owned}
        fetched = Fetched(self._messages, self._at_end, ends, quiet=drained and self._in_reach)
        self._messages, self._at_end = defaultdict(list), set()
        orders = self._on_loop(self._reader.step, fetched)
        # A paused partition is not fetched, while polling goes on, which keeps us in the group.
        if more := orders.paused - self._paused:
            self._consumer.pause(self._partitions(more))
        if fewer := self._paused - orders.paused:
            self._consumer.resume(self._partitions(fewer))
        self._paused = orders.paused
        self._commit(orders.commits)
        if drained or orders.blocked:
            time.sleep(LINGER_SECONDS)

    def _fetch(self) -> bool:
        """True if the client has no more. One by one, so that no message outlives a rebalance."""
        poll, room = self._consumer.poll, ROUND_BYTES
        for _ in range(ROUND_MESSAGES):
            if (message := poll(0)) is None:
                return True
            place = message.topic(), message.partition()
            if (error := message.error()) is None:
                value = message.value() or b""
                if not (messages := self._messages[place]):
                    self._check_key(message)
                messages.append((message.offset(), message.timestamp()[1] / 1000, value))
                self._at_end.discard(place)
                if (room := room - len(value)) < 0:
                    break
            elif error.code() == self._kafka.KafkaError._PARTITION_EOF:
                self._at_end.add(place)
                self._in_reach = True
            else:
                self._note_error(error)
        return False

    def _check_key(self, message: Any) -> None:
        if not message.key() and message.topic() == self._config.kafka_traces_topic:
            problem = "spans came without a key, so traces may be split; set partition_traces_by_id in the Collector"
            self._log.warning(problem, topic=message.topic())

    def _assign(self, _: object, partitions: list[Any]) -> None:
        while not self._stopping.is_set():
            try:
                self._require_equal_partitions()
                found = self._consumer.committed(partitions, timeout=_REQUEST_SECONDS) if partitions else []
                _raise_any(self._kafka, found)
                break
            except self._kafka.KafkaException as error:
                self._note_error(error.args[0])
                self._stopping.wait(1)
        else:
            self._consumer.assign([])
            return
        starts = self._on_loop(
            self._reader.assign, {_place(each): (each.offset, each.metadata or "") for each in found}
        )
        self._owned = [self._kafka.TopicPartition(*place, offset) for place, offset in starts.items()]
        self._consumer.assign(self._owned)

    def _require_equal_partitions(self) -> None:
        if self._config.kafka_logs_topic:
            topics = self._config.kafka_traces_topic, self._config.kafka_logs_topic
            spans, records = (
                len(self._consumer.list_topics(topic, _REQUEST_SECONDS).topics[topic].partitions) for topic in topics
            )
            if spans and records and spans != records:
                raise ConfigError(
                    f"kafka_logs_topic: {topics[1]} has {records} partitions and {topics[0]} has {spans}; "
                    "they need the same number, or a trace's log records would miss its spans"
                )

    def _revoke(self, *_: object) -> None:
        self._commit(self._release())

    def _lose(self, *_: object) -> None:
        self._log.warning("this replica was out of touch for too long, and has lost its Kafka partitions")
        self._release()

    def _release(self) -> dict[Place, Commit]:
        if self._paused:  # Or it would still be paused if it came back.
            self._consumer.resume(self._partitions(self._paused))
        self._owned, self._paused, self._messages, self._at_end = [], set(), defaultdict(list), set()
        return self._on_loop(self._reader.hand_over)

    def _commit(self, commits: Mapping[Place, Commit]) -> None:
        """One that fails is not tried again, since the next says more."""
        if commits:
            offsets = [self._kafka.TopicPartition(*place, *commit) for place, commit in commits.items()]
            try:
                _raise_any(self._kafka, self._consumer.commit(offsets=offsets, asynchronous=False))
            except self._kafka.KafkaException as error:
                self._note_error(error.args[0])
            else:
                self._in_reach = True
                self._on_loop(self._reader.confirm, commits)

    def _note_error(self, error: Any) -> None:
        if error.fatal():
            raise ConfigError(f"kafka_brokers: the consumer cannot go on: {self._client.explain(error)}")
        self._in_reach = False
        self._metrics.errors.labels(error.name()).inc()
        self._log.warning(f"Kafka reported {error.name()}; trying again", reason=self._client.explain(error))

    def _partitions(self, places: Iterable[Place]) -> list[Any]:
        return [self._kafka.TopicPartition(*place) for place in places]


def _place(partition: Any) -> Place:
    return partition.topic, partition.partition


def _raise_any(kafka: Any, partitions: Iterable[Any]) -> None:
    for partition in partitions:
        if partition.error:
            raise kafka.KafkaException(partition.error)
