"""Every request gets the reply that OTLP specifies, and a bad one harms no other."""

import json
import logging
import socket

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.exporter.otlp.proto.grpc.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from benchmarks.faults.fuzz import CODECS
from firstfault.otlp.envelope import items_of, pack, pack_items
from firstfault.pipeline.buffer.buffer import Buffer
from firstfault.pipeline.protocol import JSON, PROTOBUF
from tests.pipeline.harness.backend import DOWN, Reply, eventually
from tests.pipeline.harness.traffic import logs_request, request, span, tool_span

TRACE = b"\x07" * 16
GOOD = request(span(TRACE, 1))


def refusal(service, body, **options):
    with pytest.raises(grpc.RpcError) as caught:
        service.call(body, **options)
    return caught.value


def test_an_accepted_or_empty_request_gets_an_empty_reply_of_its_own_type(serve):
    service = serve()
    for body in (GOOD, b""):
        response = service.post(body)
        assert (response.status, response.body, response.headers["Content-Type"]) == (200, b"", PROTOBUF)
        assert service.call(body) == service.call(body, compression=grpc.Compression.Gzip) == b""
    response = service.post(b'{"somethingNew": 1}', kind=f"{JSON}; charset=utf-8")
    assert (response.status, response.body, response.headers["Content-Type"]) == (200, b"{}", JSON)


def test_only_the_bad_spans_of_a_request_are_rejected(serve, backend):
    service = serve()
    ((origin, good),) = items_of(GOOD)
    ids = [span(bytes(16), 2), span(TRACE[:8], 3), span(TRACE, 0)]
    body = pack([(origin, [*(each.SerializeToString() for each in ids), b"\x4a\x02\x12\x7f", good])])
    for reply in (service.call(body), service.post(body).body):
        partial = ExportTraceServiceResponse.FromString(reply).partial_success
        assert (partial.rejected_spans, bool(partial.error_message)) == (4, True)
    spans = [{"traceId": "not hex", "spanId": "01" * 8}, {"traceId": TRACE.hex().upper(), "spanId": "0" * 15 + "1"}]
    reply = service.post(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}), kind=JSON)
    assert json.loads(reply.body)["partialSuccess"]["rejectedSpans"] == "1"
    service.drained()
    assert [(each.trace_id, each.span_id) for each in backend.spans()] == [(TRACE, (1).to_bytes(8))] * 3


def test_each_kind_of_bad_request_gets_its_status_and_a_message(serve, backend):
    service = serve(max_request_mib=0.1)
    large = request(span(TRACE, 1, name="x" * 200_000))
    for response, status in [
        (service.post(b"\xff\xff"), 400),
        (service.post(GOOD + b"\x0a\x03\x0a\x01\xff"), 400),
        (service.post(nested(60)), 400),
        (service.post(GOOD, headers={"Content-Encoding": "gzip"}), 400),
        (service.post(large), 413),
        (service.post(iter([large])), 413),
        (service.post(GOOD, headers={"Content-Encoding": "br"}), 415),
        (service.post(GOOD, signal="profiles"), 404),
        (service.http("PUT", "/v1/traces", GOOD, {"Content-Type": PROTOBUF}), 405),
    ]:
        assert (response.status, bool(Status.FromString(response.body).message)) == (status, True)
    for response, status in [
        (service.post(b'{"resourceSpans": 5}', kind=JSON), 400),
        (service.post(b'{"a":' + b"[" * 50_000, kind=JSON), 400),
        (service.post(GOOD, kind="text/plain"), 415),
    ]:
        assert (response.status, bool(json.loads(response.body)["message"])) == (status, True)
    assert refusal(service, b"\xff\xff").code() == grpc.StatusCode.INVALID_ARGUMENT
    for compression in (None, grpc.Compression.Gzip):
        error = refusal(service, large, compression=compression)
        assert (error.code(), error.trailing_metadata()) == (grpc.StatusCode.RESOURCE_EXHAUSTED, ())
    service.send(GOOD)
    service.drained()
    assert backend.taken["traces"] == [GOOD]


def nested(levels):
    """A request with an array in an array, and so on, deeper than the stock classes could write it."""
    ((origin, data),), value = items_of(GOOD), b""
    for _ in range(levels):
        value = b"\x2a" + _sized(b"\x0a" + _sized(value))
    return pack_items([(origin, data + b"\x4a" + _sized(b"\x12" + _sized(value)))])


def test_no_depth_of_nesting_stops_the_export_to_files(serve):
    service = serve(export=[])
    statuses = [service.post(nested(levels)).status for levels in range(45, 55)]
    service.drained()
    assert statuses == sorted(statuses) and set(statuses) == {200, 400}  # noqa: PT018
    assert service.metric("exported_items") + service.metric("dropped_items") == statuses.count(200)


def _sized(data):
    size = len(data)
    return (bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])) + data


def test_each_encoding_that_the_collector_sends_is_read_and_limited_after_decompression(serve, backend):
    service = serve(max_request_mib=1)
    codecs = [*CODECS.items(), ("deflate", CODECS["zlib"]), ("snappy", CODECS["x-snappy-framed"])]
    for encoding, compress in codecs:
        packed, bomb = bytes(compress(GOOD)), bytes(compress(bytes(8 << 20)))
        statuses = [
            service.post(body, headers={"Content-Encoding": encoding}).status for body in (packed, bomb, packed[:-9])
        ]
        assert statuses == [200, 413, 400], encoding
    service.drained()
    assert b"".join(backend.taken["traces"]) == GOOD * len(codecs)


def test_a_request_with_too_many_parts_or_one_that_would_swell_on_disk_is_too_large(serve):
    service = serve(max_request_mib=4)
    assert service.post(b"\x0a\x00" * 1_000_001).status == 413
    many = [tool_span(number.to_bytes(16), 1) for number in range(1, 100)]
    assert service.post(request(*many, scope="x" * 1_000_000)).status == 413


def test_a_full_buffer_asks_senders_to_retry_and_evicts_nothing(serve, backend):
    backend.respond = lambda *_: DOWN
    service = serve(disk_budget_mib=1)
    accepted = 0
    while (response := service.post(request(span(TRACE, accepted + 1, name="x" * 50_000)))).status == 200:
        accepted += 1
    assert (response.status, response.headers["Retry-After"]) == (503, "1")
    error, retry = refusal(service, GOOD), RetryInfo()
    assert Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"]).details[0].Unpack(retry)
    assert (error.code(), retry.retry_delay.seconds) == (grpc.StatusCode.UNAVAILABLE, 1)
    assert [service.http("GET", path).status for path in ("/healthz", "/readyz")] == [200, 503]
    assert service.unaccounted(backend.http_url) == 0
    with service.channel() as channel:
        states, check = health_pb2.HealthCheckResponse, health_pb2_grpc.HealthStub(channel).Check
        eventually(lambda: check(health_pb2.HealthCheckRequest()).status == states.NOT_SERVING)
        backend.respond = lambda *_: Reply()
        eventually(lambda: check(health_pb2.HealthCheckRequest()).status == states.SERVING)
    service.drained()
    assert len(backend.spans()) == accepted > 5
    assert service.http("GET", "/readyz").status == 200


def test_at_the_limit_of_open_traces_new_ones_are_refused_and_open_ones_can_finish(serve, backend):
    service = serve(max_open_traces=1)
    service.send(request(tool_span(TRACE, 2, 1)))
    assert service.post(request(tool_span(b"\x08" * 16, 1))).status == 503
    service.send(GOOD)
    service.wait(6)
    assert [each.name for each in backend.verdicts()] == ["verdict: passed"]


def test_a_fault_of_ours_reads_as_temporary_and_quotes_nothing(serve, monkeypatch, caplog):
    service = serve()
    monkeypatch.setattr(Buffer, "accept", lambda *_: {}["secret"])
    response = service.post(GOOD)
    assert (response.status, refusal(service, GOOD).code()) == (503, grpc.StatusCode.UNAVAILABLE)
    assert b"secret" not in response.body
    assert [record.facts["exception"][:8] for record in caplog.records] == ["KeyError"] * 2


def test_a_sender_that_stalls_holds_up_no_other_and_may_finish_later(serve):
    service = serve()
    host, port = service.addresses["http"].split(":")
    with socket.create_connection((host, int(port))) as slow:
        head = f"POST /v1/traces HTTP/1.1\r\nHost: x\r\nContent-Type: {PROTOBUF}\r\nContent-Length: {len(GOOD)}\r\n"
        slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        slow.sendall(GOOD[:10])
        service.send(GOOD)
        slow.sendall(GOOD[10:])
        assert slow.recv(100).startswith(b"HTTP/1.1 200")


def test_the_stock_exporters_of_all_three_signals_are_served(serve, backend, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    service = serve(export=[backend.grpc_url])
    url = f"http://{service.addresses['http']}/v1"
    traces, logs = TracerProvider(), LoggerProvider()
    traces.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/traces", compression=Compression.Gzip)))
    logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(f"{url}/logs")))
    metrics = MeterProvider(
        [PeriodicExportingMetricReader(OTLPMetricExporter(service.addresses["grpc"], insecure=True))]
    )
    with traces.get_tracer("shop").start_as_current_span("checkout"):
        logs.get_logger("shop").emit(body="paid")
        metrics.get_meter("shop").create_counter("orders").add(1)
    for provider in (traces, logs, metrics):
        provider.shutdown()
    service.drained()
    for signal, word in (("traces", b"checkout"), ("logs", b"paid"), ("metrics", b"orders")):
        assert word in backend.taken[signal][0]


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_a_backend_with_no_route_for_logs_gets_one_warning_and_a_counter(serve, backend, transport, caplog):
    backend.respond = lambda signal, _: Reply() if signal == "traces" else Reply(404, "UNIMPLEMENTED")
    service = serve(export=[backend.url(transport)])
    for _ in range(3):
        service.send(logs_request({"severity_text": "INFO"}), signal="logs")
        service.send(GOOD)
        service.wait(100)
    assert (service.metric("dropped_items", signal="logs", reason="no_route"), len(backend.spans())) == (3, 3)
    warnings = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert warnings == ["the destination takes no logs, so they are dropped"]
