"""OTLP/JSON and protobuf say the same, as protobuf's own JSON parser confirms."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from firstfault.otlp.transcode import to_json, to_protobuf
from tests.pipeline.harness.traffic import by_stock_parser, facts, lines, request, span, spans_in

VALUES = st.recursive(
    st.text() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


def assert_round_trip(signal, message):
    text = msgspec.json.encode(to_json(signal, message.SerializeToString()))
    assert by_stock_parser(text, type(message)) == type(message).FromString(to_protobuf(signal, text)) == message


@pytest.mark.parametrize(
    ("folder", "signal", "kind"),
    [
        ("maf-claims", "traces", ExportTraceServiceRequest),
        ("vercel-ai", "traces", ExportTraceServiceRequest),
        ("maf-v136", "logs", ExportLogsServiceRequest),
    ],
)
def test_recorded_requests_convert_as_the_stock_parser_would(folder, signal, kind):
    (line, *_) = lines(folder, "tool-error", signal)
    assert kind.FromString(to_protobuf(signal, line)) == by_stock_parser(line, kind)
    assert_round_trip(signal, by_stock_parser(line, kind))


@given(st.dictionaries(st.text(max_size=5), VALUES, max_size=4))
def test_any_attribute_survives_both_ways(values):
    assert_round_trip("traces", ExportTraceServiceRequest.FromString(request(span(b"\x07" * 16, 1, values=values))))


def test_metrics_survive_both_ways_with_hex_ids_in_exemplars():
    exemplar = {"trace_id": b"\xab" * 16, "span_id": b"\xcd" * 8, "as_int": -2}
    labels = [{"key": "raw", "value": {"bytes_value": b"\xfb\xff"}}]
    point = {"count": 2**60, "min": 0.0, "bucket_counts": [0, 5], "exemplars": [exemplar], "attributes": labels}
    metric = {"name": "latency", "histogram": {"aggregation_temporality": 2, "data_points": [point]}}
    message = ExportMetricsServiceRequest(resource_metrics=[{"scope_metrics": [{"metrics": [metric]}]}])
    assert_round_trip("metrics", message)
    assert b'"spanId":"cdcdcdcdcdcdcdcd"' in msgspec.json.encode(to_json("metrics", message.SerializeToString()))


def test_what_javascript_writes_is_read():
    values = {"cut": {"stringValue": "a\ud83d"}, "whole": {"stringValue": "😀\\ud83d"}, "n": {"intValue": 5}}
    written = {
        "spanId": "AB" * 8,
        "parentSpanId": None,
        "startTimeUnixNano": 1.8e18,
        "kind": "SPAN_KIND_SERVER",
        "attributes": [{"key": key, "value": value} for key, value in values.items()],
    }
    text = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [written]}]}]}).encode()
    (read,) = spans_in(to_protobuf("traces", text))
    assert (read.span_id, read.start_time_unix_nano, read.kind) == (b"\xab" * 8, 18 * 10**17, 2)
    assert facts(read) == {"cut": "a\ufffd", "whole": "😀\\ud83d", "n": 5}
