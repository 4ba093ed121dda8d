"""Replicas of the real command, as a consumer group of a real broker."""

import itertools
import json
import shutil
import threading
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from firstfault.otlp.envelope import items_of, pack_items
from firstfault.pipeline.export.kafka import keyed_messages
from tests.ecosystem.programs.collector import CONFIGS, collector
from tests.ecosystem.programs.kafka import PASSWORD, Broker
from tests.ecosystem.programs.running import free_ports
from tests.pipeline.harness.backend import DOWN, Backend, Reply, eventually
from tests.pipeline.harness.destinations import EveryDestination, StandIn, numbers_in
from tests.pipeline.harness.load import Ledger, agent_templates, ordinary_templates
from tests.pipeline.harness.services import Client, Process
from tests.pipeline.harness.traffic import one_run, request, spans_in, tool_span
from tests.support.corpus import SUPPORT_CONTRACT

LONG = 300
TRACE = b"\x07" * 16
METRIC = ExportMetricsServiceRequest(
    resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "up", "gauge": {"data_points": [{"as_int": 1}]}}]}]}]
).SerializeToString()


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def group():
    return uuid.uuid4().hex


@pytest.fixture
def replica(broker, group, tmp_path):
    """Starts one more member of the group, with a new disk unless it is given one."""
    started = []

    def start(topic, export, *options, folder=None, brokers=broker.address, **environment):
        kafka = ["--kafka-brokers", brokers, "--kafka-group", group, "--kafka-traces-topic", topic]
        kafka += ["--kafka-properties", "session.timeout.ms=10000", "--kafka-properties", "heartbeat.interval.ms=500"]
        rest = ["--contracts", SUPPORT_CONTRACT, "--export", export, "--settle", 2, "--workers", 1, "--max-backoff", 1]
        folder = folder or tmp_path / f"replica-{len(started)}"
        started.append(Process(folder, *kafka, *rest, *options, environment=environment))
        return started[-1]

    yield start
    for each in started:
        each.kill()


@contextmanager
def front(broker, folder, *overrides, **topics):
    """The shipped Collector config, as something to send to."""
    client, (grpc, http) = Client(), free_ports(2)
    client.addresses = {"grpc": f"127.0.0.1:{grpc}", "http": f"127.0.0.1:{http}"}
    settings = {"KAFKA_BROKER": broker.address, "QUEUE_DIR": folder / "queue", **topics}
    listening = {f"LISTEN_{name.upper()}": address for name, address in client.addresses.items()}
    with collector(CONFIGS / "kafka.yaml", folder, *overrides, **settings, **listening):
        yield client


@cache
def templates():
    """With a framework whose content is only in log records."""
    kinds = agent_templates(), agent_templates("maf-v136"), ordinary_templates()
    return [template for row in zip(*kinds, strict=False) for template in row]


def send(client, traffic):
    batches = defaultdict(list)
    for signal, _, item in traffic:
        batches[signal].append(item)
    for signal in sorted(batches):
        client.send(pack_items(batches[signal]), signal=signal)
    return bool(batches)


def messages(*requests):
    return [message for body in requests for message in keyed_messages("traces", body, 900_000)]


def settled(ledger):
    """The balance, once every span has come and every trace has the right verdict."""
    eventually(lambda: (now := ledger.balance())["lost_spans"] + now["wrong_traces"] == 0 or time.sleep(0.3), LONG)
    assert ledger.misjudged() == []
    return ledger.balance()


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_with_a_replica_killed_with_its_disk_and_one_added_every_trace_gets_checks_verdict(
    broker, replica, group, tmp_path, capsys, mode
):
    spans, logs, ledger, enough = broker.topic(6), broker.topic(6), Ledger(templates()), threading.Event()

    def load(client):
        traffic = ledger.interleaved(itertools.takewhile(lambda _: not enough.is_set(), itertools.count()), at_once=60)
        while send(client, itertools.islice(traffic, 150)):
            time.sleep(0.1)

    def working(member, verdicts=60):
        before = member.metric("verdicts")
        eventually(lambda: member.metric("verdicts") >= before + verdicts, LONG)

    with (
        Backend(keep=ledger.keep) as backend,
        front(broker, tmp_path, SPANS_TOPIC=spans, LOGS_TOPIC=logs) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        options = spans, backend.grpc_url, "--kafka-logs-topic", logs, "--mode", mode, "--settle", 8
        victim, *others = [member.ready() for member in [replica(*options) for _ in range(3)]]
        eventually(lambda: all(member.metric("kafka_partitions") == 4 for member in (victim, *others)), LONG)
        loading = pool.submit(load, client)
        try:
            working(victim)
            eventually(lambda: victim.metric("open_traces") and victim.metric("kafka_uncommitted_messages"))
            victim.kill()
            shutil.rmtree(victim.data_dir)
            eventually(lambda: sum(member.metric("kafka_partitions") for member in others) == 12, LONG)
            working(others[0])
            working(newcomer := replica(*options).ready())
        finally:
            enough.set()
        loading.result()
        settled(ledger)
        eventually(lambda: broker.uncommitted(group, spans) + broker.uncommitted(group, logs) == 0, LONG)
        for member in (*others, newcomer):
            member.emptied()
            assert member.unaccounted(backend.grpc_url) == 0
        balance = settled(ledger)
    assert newcomer.metric("kafka_messages", phase="history") > 0
    assert balance["sent_twice"] < balance["spans"] / 2
    with capsys.disabled():
        print(f"\n{mode}: {balance}")


def test_a_clean_stop_and_a_restart_send_nothing_twice(broker, replica, backend):
    topic, (_, requests) = broker.topic(1), one_run()
    broker.write(topic, messages(*one_run()[1], *requests[:-1]))
    first = replica(topic, backend.http_url).ready()
    backend.verdicts()
    first.drained()
    assert first.stop() == 0
    broker.write(topic, messages(requests[-1]))
    replica(topic, backend.http_url, folder=first.data_dir.parent)
    assert [each.name for each in backend.verdicts(2)] == ["verdict: failed"] * 2
    ids = [(each.trace_id, each.span_id) for each in backend.spans()]
    assert len(ids) == len(set(ids)) == 2 * (len(requests) + 2)


def test_a_replica_that_wakes_after_it_was_replaced_judges_no_fragment(broker, replica, backend, group):
    topic, (_, requests) = broker.topic(1), one_run()
    broker.write(topic, messages(*requests[:-1]))
    sleeper = replica(topic, backend.http_url).ready()
    eventually(lambda: sleeper.metric("open_traces"))
    sleeper.process.suspend()
    successor = replica(topic, backend.http_url).ready()
    broker.write(topic, messages(requests[-1]))
    eventually(lambda: broker.uncommitted(group, topic) == 0)
    sleeper.process.resume()
    eventually(lambda: len(sleeper.logged("partitions were assigned")) > 1)
    for member in (sleeper, successor):
        member.emptied()
    assert sleeper.logged("has lost its Kafka partitions")
    assert {(each.name, each.span_id) for each in backend.verdicts()} == {
        ("verdict: failed", backend.verdicts()[0].span_id)
    }


def test_while_the_backend_is_down_it_pauses_stays_in_the_group_and_commits_nothing(broker, replica, group):
    topic, ledger = broker.topic(1), Ledger(agent_templates())
    broker.write(topic, messages(*map(pack_items, ledger.batches(100, range(1200)))))
    with Backend(keep=ledger.keep) as backend:
        backend.respond = lambda *_: DOWN
        patience = "--kafka-properties", "max.poll.interval.ms=10000"
        member = replica(topic, backend.http_url, "--disk-budget-mib", 4, *patience).ready()
        eventually(lambda: member.metric("kafka_paused_partitions") and member.metric("kafka_lag_messages"))
        time.sleep(12)  # Longer than the group waits for a member that does not poll.
        assert broker.uncommitted(group, topic) == broker.ends(topic)[0]
        backend.respond = lambda *_: Reply()
        assert settled(ledger)["sent_twice"] == 0
        eventually(lambda: broker.uncommitted(group, topic) == 0)
    assert len(member.logged("partitions were assigned")) == 1


def test_a_broker_outage_longer_than_idle_closes_no_trace_and_loses_no_export(broker, replica):
    topic, onward, (_, requests) = broker.topic(1), broker.topic(1), one_run()
    export = f"kafka://{broker.address}/{onward}"
    member = replica(topic, export, "--idle", 30).ready()
    eventually(lambda: member.metric("kafka_partitions"))
    broker.write(topic, messages(*requests[:-1]))
    eventually(lambda: member.metric("open_traces"))
    broker.kill()
    try:
        eventually(lambda: member.logged("Kafka reported"))
        time.sleep(31)
        assert member.metric("closed_traces") == 0
    finally:
        broker.start()
    broker.write(topic, messages(requests[-1]))
    eventually(lambda: member.metric("verdicts"), LONG)
    member.drained()
    exported = spans_in(*[message.value() for message in broker.read(onward)])
    assert {each.name for each in exported if each.name.startswith("verdict")} == {"verdict: failed"}
    assert len({each.span_id for each in exported}) == len(requests) + 2


def test_in_a_broker_outage_an_export_waits_and_a_replica_can_still_stop(broker, serve, replica, backend):
    topic = broker.topic(1)
    member = replica(broker.topic(1), backend.http_url).ready()
    eventually(lambda: member.metric("kafka_partitions"))
    service = serve(export=[{"url": f"kafka://{broker.address}/{topic}", "timeout": 2}])
    broker.kill()
    try:
        service.send(request(tool_span(TRACE, 2, 1)))
        eventually(lambda: service.metric("export_retries"))
        assert (service.metric("queued_items"), service.metric("exported_items")) == (1, 0)
        assert member.stop() == 0
    finally:
        broker.start()
    service.drained()
    assert {message.key() for message in broker.read(topic)} == {TRACE.hex().encode()}


def test_sasl_and_tls_work_both_ways_and_no_password_is_logged(broker, replica):
    topic, onward = broker.topic(1), broker.topic(1)
    broker.write(topic, messages(*one_run()[1]))
    properties = broker.credentials | {"sasl.password": "${env:SECRET}"}
    options = [part for pair in properties.items() for part in ("--kafka-properties", "=".join(pair))]
    arguments = topic, f"kafka://{broker.secure_address}/{onward}", *options
    stranger = replica(*arguments, brokers=broker.secure_address, SECRET="wrong-staple").ready()
    assert "SCRAM" in eventually(lambda: stranger.logged("_AUTHENTICATION"))[0]["reason"]
    assert (stranger.metric("accepted_items"), stranger.stop()) == (0, 0)
    member = replica(*arguments, brokers=broker.secure_address, SECRET=PASSWORD).ready()
    eventually(lambda: any(b"verdict: failed" in message.value() for message in broker.read(onward)))
    output = stranger.stderr + member.stderr
    assert [line for line in output if PASSWORD in line or "wrong-staple" in line or not json.loads(line)] == []


def test_an_export_has_the_collectors_keys_and_partitions(broker, serve, tmp_path):
    theirs, ours = broker.topic(7), broker.topic(7)
    ledger, service = Ledger(agent_templates()), serve(export=f"kafka://{broker.address}/{ours}")
    body = pack_items([item for _ in range(60) for item in ledger.trace()])
    service.send(body)
    service.wait(6)
    with front(broker, tmp_path, SPANS_TOPIC=theirs) as client:
        client.send(body)
        eventually(lambda: len({message.key() for message in broker.read(theirs)}) == 60)
    exported = broker.read(ours)
    assert {(each.key(), each.partition()) for each in exported} == {
        (each.key(), each.partition()) for each in broker.read(theirs)
    }
    for message in exported:
        assert {each.trace_id.hex().encode() for each in spans_in(message.value())} == {message.key()}
        ledger.keep("traces", message.value())
    assert settled(ledger)["sent_twice"] == 0


def test_a_large_trace_is_split_and_only_a_span_that_the_topic_refuses_is_a_dead_letter(broker, serve):
    topic = broker.topic(1, **{"max.message.bytes": "500000"})
    service = serve(export=f"kafka://{broker.address}/{topic}")
    sizes = [300_000] * 5 + [700_000, 1_200_000]
    service.send(request(*[tool_span(TRACE, number, 1, result="x" * size) for number, size in enumerate(sizes, 2)]))
    service.drained()
    arrived = {int.from_bytes(each.span_id) for each in spans_in(*[message.value() for message in broker.read(topic)])}
    assert (arrived, service.metric("dropped_items", reason="refused")) == ({2, 3, 4, 5, 6}, 2)


def test_the_collectors_json_and_metrics_and_a_trace_over_the_size_limit_all_arrive(broker, replica, backend, tmp_path):
    spans, metrics = broker.topic(2), broker.topic(3)
    as_json = "exporters::kafka::metrics::encoding: otlp_json", "exporters::kafka::traces::encoding: otlp_json"
    member = replica(spans, backend.http_url, "--kafka-metrics-topic", metrics).ready()
    with front(broker, tmp_path, *as_json, SPANS_TOPIC=spans, METRICS_TOPIC=metrics) as client:
        client.send(b"".join(one_run()[1]))
        client.send(METRIC, signal="metrics")
        assert [each.name for each in backend.verdicts()] == ["verdict: failed"]
        assert len(items_of(eventually(lambda: backend.taken["metrics"])[0])) == 1
    with front(broker, tmp_path, SPANS_TOPIC=spans) as client:
        client.send(request(*[tool_span(TRACE, number, 1, result="x" * 300_000) for number in range(2, 12)]))
        eventually(lambda: len([each for each in backend.originals() if each.trace_id == TRACE]) == 10)
    assert member.post(request(tool_span(TRACE, 1))).status == 403


def test_topics_whose_partitions_do_not_pair_up_stop_the_service(broker, replica, backend):
    member = replica(broker.topic(3), backend.http_url, "--kafka-logs-topic", broker.topic(2))
    assert member.exit_code() == 2
    assert "they need the same number" in "".join(member.stderr)


def test_spans_without_a_key_and_messages_that_were_deleted_unread_are_reported(broker, replica, backend, group):
    from confluent_kafka import TopicPartition

    topic = broker.topic(1)
    broker.write(topic, [(None, request(tool_span(TRACE, 1)))])
    first = replica(topic, backend.http_url, "--kafka-history", 0).ready()
    eventually(lambda: first.logged("set partition_traces_by_id") and broker.uncommitted(group, topic) == 0)
    first.stop()
    broker.write(topic, messages(*[b"".join(one_run()[1]) for _ in range(4)]))
    for deleted in broker.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        deleted.result()
    second = replica(topic, backend.http_url).ready()
    eventually(lambda: second.logged("Kafka no longer has"))
    assert second.metric("kafka_missed_messages") == 3


class Topic(StandIn):
    """A broker throttles by delaying its replies, so here that is the same as being slow."""

    bad_text = "x" * 200_000
    timeout = 2

    def __init__(self, broker):
        self._broker, self._name = broker, broker.topic(2, **{"max.message.bytes": "100000"})
        self.export = {"url": f"kafka://{broker.address}/{self._name}"}

    def arrived(self):
        return numbers_in(*[message.value() for message in self._broker.read(self._name)])

    def refuse_one(self):
        """The bad item is larger than the topic allows."""

    def refuse_all(self):
        self._broker.configure(self._name, "max.message.bytes", "100")

    def go_down(self):
        self._broker.kill()

    def mend(self):
        if self._broker.admin is None:
            self._broker.start()
        self._broker.configure(self._name, "max.message.bytes", "100000")

    def slow_down(self):
        self._broker.process.suspend()
        threading.Timer(4, self._broker.process.resume).start()
        return 1

    throttle = slow_down


class TestKafkaAsADestination(EveryDestination):
    @pytest.fixture
    def destination(self, broker):
        return Topic(broker)
