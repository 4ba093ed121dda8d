"""The files in deploy/collector, as they are shipped, in a real Collector."""

import json
import random
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from firstfault.otlp.envelope import items_of, pack_items
from firstfault.otlp.transcode import to_protobuf
from tests.ecosystem.programs.collector import CONFIGS, collector
from tests.ecosystem.programs.running import free_ports
from tests.pipeline.harness.backend import eventually
from tests.pipeline.harness.services import FIRSTFAULT, Client, clean_environment
from tests.pipeline.harness.traffic import facts, lines, one_run, request, span, spans_in, tool_span
from tests.support.corpus import SUPPORT_CONTRACT, TRACES, labelled, support_analyser

RUNS = "maf-v136"
"""Its prompts and replies are in log records, so a verdict is right only if those reach their trace too."""
GAUGE = {"name": "queue", "gauge": {"data_points": [{"as_int": 1}]}}
METRICS = ExportMetricsServiceRequest(resource_metrics=[{"scope_metrics": [{"metrics": [GAUGE]}]}]).SerializeToString()


def address(url):
    return url.partition("://")[2]


@pytest.fixture
def shipped(tmp_path):
    """Runs a shipped file, and yields a client of its receivers."""

    @contextmanager
    def run(name, *overrides, **environment):
        client = Client()
        client.addresses = {by: f"127.0.0.1:{port}" for by, port in zip(("grpc", "http"), free_ports(2), strict=True)}
        listeners = {f"LISTEN_{by.upper()}": where for by, where in client.addresses.items()}
        environment |= listeners | {"QUEUE_DIR": tmp_path / "queue"}
        with collector(CONFIGS / name, tmp_path, *overrides, **environment) as client.process:
            yield client

    return run


def send_runs(client):
    """Shuffled, so that each trace is spread over many requests. Returns how many items each signal had."""
    sent = {"metrics": 1}
    client.send(METRICS, signal="metrics")
    for signal, by in (("traces", "grpc"), ("logs", "http")):
        items = [item for line in lines(RUNS, signal=signal) for item in items_of(to_protobuf(signal, line))]
        random.Random(1).shuffle(items)
        client.send(*(pack_items(items[at : at + 23]) for at in range(0, len(items), 23)), signal=signal, by=by)
        sent[signal] = len(items)
    return sent


def judge(sent, *services):
    """Wait until all that was sent has come, and close every trace."""
    for signal, count in sent.items():
        eventually(lambda: sum(each.metric("accepted_items", signal=signal) for each in services) >= count)  # noqa: B023
    for each in services:
        each.wait(300)


def received(backend):
    return {signal: sum(len(items_of(body)) for body in bodies) for signal, bodies in backend.taken.items()}


def assert_backend_has_what_check_finds(backend, wanted=lambda report: True):
    """Each span once, and the verdicts and findings of `check`."""
    runs = [(trace, report) for _, trace in labelled(RUNS) if wanted(report := support_analyser().check(trace))]
    originals = Counter((trace.trace_id, each.span_id) for trace, _ in runs for each in trace.spans)
    verdicts = Counter((report.trace_id, f"verdict: {report.verdict}") for _, report in runs if report.judged)
    findings = Counter((report.trace_id, f.check, f.span_id) for _, report in runs for f in report.findings)
    eventually(lambda: len(backend.spans()) >= originals.total() + verdicts.total() + findings.total())

    assert findings
    assert Counter((s.trace_id.hex(), s.span_id.hex()) for s in backend.originals()) == originals
    assert Counter((s.trace_id.hex(), s.name) for s in backend.verdicts()) == verdicts
    faults = backend.spans(("fault: ", "recovered: "))
    assert Counter((s.trace_id.hex(), facts(s)["firstfault.check"], s.parent_span_id.hex()) for s in faults) == findings


def test_inline_the_backend_gets_every_signal_and_the_findings(shipped, serve, backend):
    service = serve(export=[backend.grpc_url])
    with shipped("inline.yaml", TO_FIRSTFAULT=service.addresses["grpc"]) as agents:
        judge(sent := send_runs(agents), service)
    assert_backend_has_what_check_finds(backend)
    assert received(backend) | {"traces": len(backend.originals())} == sent


def test_inline_nothing_is_lost_when_the_collector_is_killed_while_firstfault_is_down(shipped, serve, backend):
    (port,) = free_ports(1)
    with shipped("inline.yaml", TO_FIRSTFAULT=f"127.0.0.1:{port}") as agents:
        sent = send_runs(agents)
    service = serve(grpc=f"127.0.0.1:{port}")
    with shipped("inline.yaml", TO_FIRSTFAULT=service.addresses["grpc"]):
        judge(sent, service)
    assert_backend_has_what_check_finds(backend)


def test_fanned_out_the_backend_gets_each_span_once_and_the_findings(shipped, serve, backend):
    service = serve(mode="findings")
    with shipped(
        "fan-out.yaml", TO_FIRSTFAULT=service.addresses["grpc"], TO_BACKEND=address(backend.grpc_url)
    ) as agents:
        sent = send_runs(agents)
        judge(sent | {"metrics": 0}, service)
        assert_backend_has_what_check_finds(backend)
        eventually(lambda: received(backend) | {"traces": len(backend.originals())} == sent)


def test_fanned_out_a_batch_over_the_usual_grpc_limit_reaches_both(shipped, serve, backend):
    service = serve(mode="findings")
    large = request(*(span(b"t" * 16, number, values={"text": "x" * 100_000}) for number in range(1, 101)))
    with shipped(
        "fan-out.yaml", TO_FIRSTFAULT=service.addresses["grpc"], TO_BACKEND=address(backend.grpc_url)
    ) as agents:
        agents.send(large, by="grpc")
        eventually(lambda: len(backend.spans()) == service.metric("accepted_items") == 100)


def test_after_hold_the_tail_sampler_keeps_the_failed_traces_whole_and_no_others(shipped, serve, backend):
    with shipped("tail-sampling.yaml", TO_BACKEND=address(backend.grpc_url)) as sampler:
        service = serve(mode="hold", export=[f"grpc://{sampler.addresses['grpc']}"])
        judge(send_runs(service), service)
        assert_backend_has_what_check_finds(backend, lambda report: report.verdict == "failed")
        failed = {each.trace_id for each in backend.spans()}
        # Traces are decided in the order of their arrival, so once a later one is out, all are.
        last_id, last = one_run()
        service.send(*last)
        service.wait(300)
        eventually(lambda: any(each.trace_id == last_id for each in backend.spans()))
    assert {each.trace_id for each in backend.spans()} == {*failed, last_id}
    assert service.metric("verdicts", verdict="passed")


def test_balanced_over_replicas_each_trace_is_judged_whole_by_one(shipped, serve, backend, tmp_path):
    replicas = [serve(data_dir=tmp_path / name) for name in "abc"]
    with shipped("load-balancing.yaml", REPLICAS=json.dumps([each.addresses["grpc"] for each in replicas])) as agents:
        judge(sent := send_runs(agents), *replicas)
    assert_backend_has_what_check_finds(backend)
    assert received(backend) | {"traces": len(backend.originals())} == sent
    assert sum(each.metric("verdicts") > 0 for each in replicas) > 1


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_balanced_a_replica_that_is_down_gets_its_share_later_though_the_collector_restarts(
    shipped, serve, backend, tmp_path, ending
):
    addresses = [f"127.0.0.1:{port}" for port in free_ports(2)]
    replicas = [serve(data_dir=tmp_path / "a", grpc=addresses[0])]
    every_line = "service::telemetry::logs::sampling::enabled: false"
    with shipped("load-balancing.yaml", every_line, REPLICAS=json.dumps(addresses)) as agents:
        sent = send_runs(agents)
        # So many retries outlast the Collector's default time limit of five seconds.
        eventually(lambda: agents.process.log.read_text().count("Will retry") > 100)
        getattr(agents.process, ending)()
        with suppress(psutil.TimeoutExpired):  # As Kubernetes does, kill it if it lingers.
            agents.process.wait(5)
    replicas.append(serve(data_dir=tmp_path / "b", grpc=addresses[1]))
    with shipped("load-balancing.yaml", REPLICAS=json.dumps(addresses)):
        spans = {each.span_id for _, trace in labelled(RUNS) for each in trace.spans}
        eventually(lambda: {each.span_id.hex() for each in backend.originals()} == spans)
        eventually(lambda: len({item for body in backend.taken["logs"] for item in items_of(body)}) == sent["logs"])
    assert replicas[1].metric("accepted_items", signal="traces")


@pytest.fixture
def sending(shipped):
    """Runs inline.yaml with another way of sending traces to a service."""
    with ExitStack() as stack:

        def start(service, by, **settings):
            name, endpoint = f"otlp_{by}/firstfault", f"http://{service.addresses[by]}"
            overrides = {
                "exporters": {name: {"endpoint": endpoint, **settings}},
                "service": {"pipelines": {"traces": {"exporters": [name]}}},
            }
            return stack.enter_context(
                shipped("inline.yaml", json.dumps(overrides), TO_FIRSTFAULT=service.addresses["grpc"])
            )

        yield start


@pytest.mark.parametrize(
    ("by", "settings"),
    [
        *(("http", {"compression": name}) for name in "none gzip zlib deflate zstd snappy x-snappy-framed lz4".split()),
        ("http", {"encoding": "json"}),
        ("grpc", {"compression": "none"}),
        ("grpc", {"compression": "gzip"}),
    ],
    ids=str,
)
def test_what_the_collector_compresses_comes_out_the_same(sending, serve, backend, by, settings):
    service, dice = serve(), random.Random(1)
    # Over 4 MiB, so that it spans several blocks of each format.
    spans = [tool_span(b"t" * 16, number, result=dice.randbytes(2000).hex() * 25) for number in range(1, 51)]
    sending(service, by, **settings).send(request(spans[0]), request(*spans[1:]))
    eventually(lambda: len(backend.spans()) == len(spans))
    for each in backend.spans():
        assert facts(each) == facts(spans[int.from_bytes(each.span_id) - 1])
    assert service.metric("refused_requests") == 0


@pytest.mark.parametrize("compression", ["zstd", "snappy"])
def test_over_grpc_the_collector_drops_what_it_compresses_in_a_way_that_python_lacks(sending, serve, compression):
    service = serve()
    agents = sending(service, "grpc", compression=compression)
    agents.send(b"".join(one_run()[1]))
    log = eventually(lambda: "Exporting failed" in (text := agents.process.log.read_text()) and text)
    assert "Dropping data" in log
    assert "code = Internal desc = Error parsing 'grpc-encoding' metadata" in log
    assert service.metric("accepted_items") == 0


@pytest.mark.parametrize("by", ["grpc", "http"])
def test_the_collector_retries_what_there_was_no_room_for(sending, serve, backend, by):
    service = serve(max_open_traces=1)
    agents = sending(service, by)
    first, second = (b"".join(one_run()[1]) for _ in range(2))
    agents.send(first)
    eventually(backend.spans)
    agents.send(second)
    eventually(lambda: "too many traces are open" in agents.process.log.read_text())
    service.wait(10)
    judge({"traces": len(spans_in(first, second))}, service)
    assert [each.name for each in backend.verdicts(2)] == ["verdict: failed"] * 2
    assert len(backend.originals()) == len(spans_in(first, second))
    assert service.metric("refused_requests", transport=by, reason="unavailable")


def check(*paths):
    command = [*FIRSTFAULT, "check", *paths, "--contracts", SUPPORT_CONTRACT, "--format", "json"]
    result = subprocess.run(command, capture_output=True, text=True, env=clean_environment())
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    ("form", "compression", "gates"),
    [
        *((form, compression, "") for form in ("json", "proto") for compression in ("", "zstd")),
        *((form, "zstd", "exporter.file.nativeCompression") for form in ("json", "proto")),
    ],
)
def test_check_reads_the_file_exporters_output_as_it_reads_what_was_sent(shipped, tmp_path, form, compression, gates):
    overrides = {
        "exporters": {"file": {"format": form, "compression": compression}},
        "service": {"pipelines": {"metrics": {"receivers": ["otlp"], "exporters": ["file"]}}},
    }
    with shipped("file.yaml", json.dumps(overrides), gates=gates, TRACES_DIR=tmp_path / "traces") as agents:
        send_runs(agents)
        agents.process.terminate()
        agents.process.wait()
    expected = check(*sorted((TRACES / RUNS).glob("*.gz")))
    assert expected[0] == 4
    assert check(tmp_path / "traces") == expected
