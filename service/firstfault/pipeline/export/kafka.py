"""Export to Kafka topics as the Collector does: `otlp_proto`, with the trace id in hex as each message's key."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any

from opentelemetry.proto.logs.v1 import logs_pb2

from firstfault.config.service import Destination
from firstfault.otlp.envelope import Origin, Signal, items_of, pack_items
from firstfault.otlp.mirrors import lenient
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError, SlowError
from firstfault.pipeline.kafka.client import Client
from firstfault.render.spans import WireSpan

_DEFAULTS = {
    "partitioner": "fnv1a",  # The Collector's, so a trace has the same partition whichever of us wrote it.
    "message.max.bytes": 1_000_000,
    "queue.buffering.max.messages": 0,  # No limit: a lane sends one batch at a time.
}
_FIXED = {"acks": "all", "delivery.report.only.error": False}
_RECORD_OVERHEAD = 200
_THE_DATA = ("MSG_SIZE_TOO_LARGE", "RECORD_LIST_TOO_LARGE", "INVALID_RECORD")
_PARSERS = {"traces": WireSpan.FromString, "logs": lenient(logs_pb2.LogRecord).FromString}
_Items = list[tuple[Origin, bytes]]


def keyed_messages(signal: Signal, request: bytes, max_bytes: int) -> list[tuple[bytes | None, bytes]]:
    """One for each trace, or more if it is large. Raises RejectedError for an item that fits in none."""
    traces: dict[bytes, _Items] = {}
    parse = _PARSERS.get(signal)
    for item in items_of(request):
        traces.setdefault(parse(item[1]).trace_id if parse else b"", []).append(item)
    return [
        (trace_id.hex().encode() if any(trace_id) else None, value)
        for trace_id, items in traces.items()
        for value in _fitted(items, max_bytes)
    ]


def _fitted(items: _Items, max_bytes: int) -> Iterator[bytes]:
    if len(value := pack_items(items)) <= max_bytes:
        yield value
    elif half := len(items) // 2:
        yield from _fitted(items[:half], max_bytes)
        yield from _fitted(items[half:], max_bytes)
    else:
        raise RejectedError("the item is larger than message.max.bytes")


class KafkaSender:
    def __init__(self, destination: Destination, properties: Mapping[str, str]) -> None:
        """Raises ConfigError."""
        brokers, self._topics = destination.kafka
        defaults = _DEFAULTS | {
            "enable.idempotence": True,
            "compression.type": destination.compression,
            "message.timeout.ms": max(100, int(1000 * destination.timeout)),
        }
        fixed = _FIXED | {"bootstrap.servers": brokers}
        self._client = Client(f"export: {destination.label}", "Producer", properties, defaults, fixed)
        self._max_bytes = int(self._client.properties["message.max.bytes"]) - _RECORD_OVERHEAD
        self._producer: Any = None
        self._trouble = ""

    async def send(self, signal: Signal, request: bytes, *, patience: int = 1) -> int:
        """Returns once every replica in sync has each message. The producer's time limit cannot be stretched."""
        if signal not in self._topics:
            raise NoRouteError(f"the URL names no topic for {signal}")
        messages = keyed_messages(signal, request, self._max_bytes)
        if self._producer is None:
            self._producer = self._client.connect(error_cb=self._note_error)
        producer = self._producer
        reports: list[Any] = []
        try:
            for key, value in messages:
                producer.produce(self._topics[signal], value, key, on_delivery=lambda error, _: reports.append(error))
            while len(reports) < len(messages):
                await asyncio.to_thread(producer.flush, 0.1)
        except BufferError:
            raise OutageError("the producer's queue is full") from None
        except self._client.library.KafkaException as error:
            reports.append(error.args[0])
        if errors := [error for error in reports if error is not None]:
            raise self._translate(errors)
        self._trouble = ""
        return 0

    def _note_error(self, error: Any) -> None:
        """A message only times out. This says why."""
        if error.fatal():
            self._producer = None
        if error.name() != "_ALL_BROKERS_DOWN":
            self._trouble = f": {self._client.explain(error)}"

    def _translate(self, errors: list[Any]) -> Exception:
        if outage := next((error for error in errors if error.name() not in _THE_DATA), None):
            if outage.name() == "_FATAL":
                self._producer = None
            kind = SlowError if outage.name().endswith("TIMED_OUT") else OutageError
            return kind(f"Kafka {outage.name()}{self._trouble}")
        return RejectedError(f"Kafka {errors[0].name()}")

    async def close(self) -> None:
        if self._producer is not None:
            self._producer.purge(blocking=False)  # It is all still in the outbox.
            self._producer = None
