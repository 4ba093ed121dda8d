"""What Kafka costs beside gRPC:  uv run --all-extras python -m tests.ecosystem.kafka_cost [agent | ordinary]

The figures are CPU time of the service and its worker. It fails unless every span arrives with `check`'s findings.
"""

import itertools
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from firstfault.otlp.envelope import pack_items
from firstfault.pipeline.export.kafka import keyed_messages
from firstfault.pipeline.protocol import grpc_method
from tests.ecosystem.programs.kafka import Broker
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.load import Ledger, agent_templates, ordinary_templates
from tests.pipeline.harness.services import Process
from tests.support.corpus import SUPPORT_CONTRACT

TRAFFIC = {"agent": (agent_templates, 4000), "ordinary": (ordinary_templates, 20_000)}
PARTITIONS = 6
ROUNDS = 3
"""The best counts, as other work on the machine can only slow a case down."""
OPTIONS = ("--contracts", SUPPORT_CONTRACT, "--workers", 1, "--settle", 2)


def requests(ledger, traces, size):
    traffic = (item for _, _, item in ledger.interleaved(range(traces), at_once=60))
    return [pack_items(items) for items in iter(lambda: list(itertools.islice(traffic, size)), [])]


def cost(service, work, done):
    before = service.cpu_seconds()
    work()
    eventually(lambda: done(service.metrics()) or time.sleep(0.5), 900)
    return service.cpu_seconds() - before


def measure(broker, folder, kind, *, reads, size=512, writes=False, takeover=False):
    """Spans a CPU-second. With `takeover`, of a second replica that reads it all as history."""
    templates, traces = TRAFFIC[kind]
    ledger, topic, onward = Ledger(templates()), broker.topic(PARTITIONS), broker.topic(PARTITIONS)
    options = [*OPTIONS]
    if reads:
        options += ["--kafka-brokers", broker.address, "--kafka-group", topic, "--kafka-traces-topic", topic]

    def send(bodies):
        if reads:
            broker.write(topic, [message for body in bodies for message in keyed_messages("traces", body, 900_000)])
        else:
            with service.channel() as channel:
                for body in bodies:
                    channel.unary_unary(grpc_method("traces"))(body)

    def finished(value):
        busy = value("open_traces") + value("queued_items") + value("kafka_uncommitted_messages")
        return value("accepted_items") == spans and not busy

    with Backend(keep=ledger.keep) as backend:
        options += ["--export", f"kafka://{broker.address}/{onward}" if writes else backend.grpc_url]
        service = Process(folder / topic, *options).ready()
        try:
            for number in (200, traces):  # The first starts the worker, whose imports are not to be counted.
                earlier, bodies = ledger.balance()["spans"], requests(ledger, number, size)
                spans = ledger.balance()["spans"]
                rate = (spans - earlier) / cost(service, lambda bodies=bodies: send(bodies), finished)
            if takeover:
                messages, first = sum(broker.ends(topic).values()), service
                service = Process(folder / onward, *options).ready()
                rate = spans / cost(service, first.stop, lambda value: value("kafka_messages") == messages)
        finally:
            service.stop()
    for message in broker.read(onward):
        ledger.keep("traces", message.value())
    balance = ledger.balance()
    assert (balance["lost_spans"], balance["wrong_traces"]) == (0, 0), balance
    return rate


CASES = {
    "gRPC in and out": {"reads": False},
    "Kafka in, gRPC out": {"reads": True},
    "Kafka in with one span a message, gRPC out": {"reads": True, "size": 1},
    "Kafka in and out": {"reads": True, "writes": True},
    "History after a hand-over": {"reads": True, "takeover": True},
}


def main():
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        print("| Traffic | Path | Spans a CPU-second | Against gRPC |\n|---|---|--:|--:|")
        for kind in sys.argv[1:] or TRAFFIC:
            rounds = [[measure(broker, Path(folder), kind, **case) for case in CASES.values()] for _ in range(ROUNDS)]
            rates = [max(column) for column in zip(*rounds, strict=True)]
            for name, rate in zip(CASES, rates, strict=True):
                print(f"| {kind} | {name} | {rate:,.0f} | {rate / rates[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
