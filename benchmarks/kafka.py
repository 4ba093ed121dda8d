"""What `serve` costs with Kafka, beside gRPC. The broker is a real one, and its own time is not counted."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load import AGENT, ORDINARY, Load, Request, send, size, templates
from benchmarks.serve import WARM_UP_SPANS
from benchmarks.stages import finished, serving
from benchmarks.table import Cost, Row
from firstfault.pipeline.export.kafka import keyed_messages
from tests.ecosystem.programs.kafka import Broker
from tests.pipeline.harness.backend import Backend, eventually

TRAFFIC = {"agent": (AGENT, 30_000), "ordinary": (ORDINARY, 120_000)}
PARTITIONS = 6
CASES = {
    "gRPC in and out": {"reads": False},
    "Kafka in, gRPC out": {"takeover": True},
    "the same, one span a message": {"batch": 1},
    "Kafka in and out": {"writes": True},
}


def _costs(
    broker: Broker, kind: str, spans: int, *, reads=True, writes=False, takeover=False, batch: int = 512
) -> list[Cost]:
    """With `takeover`, also that of a second replica, which reads it all as history."""
    load, topic, onward = Load(templates(kind)), broker.topic(PARTITIONS), broker.topic(PARTITIONS)
    warm_up, earlier, requests = load.requests(WARM_UP_SPANS), load.spans, load.requests(spans, batch, at_once=64)
    total, options = load.spans, ["--settle", 1]
    if reads:
        options += ["--kafka-brokers", broker.address, "--kafka-group", topic, "--kafka-traces-topic", topic]

    def deliver(requests: list[Request], so_far: int) -> None:
        if reads:
            broker.write(topic, [message for request in requests for message in keyed_messages(*request, 900_000)])
        else:
            send(service, requests)
        finished(service, spans=so_far)

    with Backend() as backend:
        export = f"kafka://{broker.address}/{onward}" if writes else backend.grpc_url
        with serving(export, *options) as service:
            deliver(warm_up, earlier)
            before = service.cpu_seconds()
            deliver(requests, total)
            costs = [Cost(total - earlier, size(requests), service.cpu_seconds() - before)]
        if takeover:
            messages = sum(broker.ends(topic).values())
            with serving(export, *options) as heir:
                before = heir.cpu_seconds()
                eventually(lambda: time.sleep(0.5) or heir.metric("kafka_messages", phase="history") == messages)
                costs.append(Cost(total, size(warm_up + requests), heir.cpu_seconds() - before))
    backend.taken["traces"] += [message.value() for message in broker.read(onward)]
    load.assert_arrived(backend)
    return costs


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        for name, traffic in TRAFFIC.items():
            by_grpc = None
            for path, case in CASES.items():
                for work, cost in zip((path, "history after a hand-over"), _costs(broker, *traffic, **case)):  # noqa: B905
                    by_grpc = by_grpc or cost
                    yield Row(f"Kafka, {name} spans: {work}", f"{cost}, {by_grpc.per_span / cost.per_span:.2f}x gRPC")
