import csv
import json
import random
from collections.abc import Sequence

import pytest
from google.protobuf.wrappers_pb2 import BytesValue
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from firstfault import read_traces
from firstfault.files import documents, limits
from tests.files.forms import FORMS, framed, lines, protobufs, request, requests_in, span
from tests.support.corpus import SHARED, support_analyser

PUBLIC = SHARED / "public" / "files"
INDEX = list(csv.DictReader((PUBLIC / "INDEX.tsv").read_text().splitlines(), delimiter="\t")) if PUBLIC.exists() else []
REQUESTS = requests_in(
    "maf-v136/two-faults.jsonl.gz", "maf-v136/two-faults.logs.jsonl.gz", "maf-claims/tool-error.jsonl.gz"
)


def reports(traces):
    return [support_analyser().check(trace) for trace in traces]


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_reports_in_memory_and_on_disk(form, on_disk, read, monkeypatch):
    expected = reports(read(lines(REQUESTS))[0])
    assert sorted(len(report.findings) for report in expected) == [1, 1, 2, 2]
    if on_disk:
        monkeypatch.setattr(limits, "MEMORY_BYTES", 0)
    traces, problems = read(FORMS[form](REQUESTS))
    assert (reports(traces), problems) == (expected, [])


@pytest.mark.parametrize("memory", [0, 20_000, limits.MEMORY_BYTES])
def test_traces_come_whole_and_in_one_order_however_their_spans_are_scattered(memory, read, monkeypatch):
    monkeypatch.setattr(limits, "MEMORY_BYTES", memory)
    spans = [span(t, spanId=f"{s:016x}", startTimeUnixNano=str(s + t % 7)) for t in range(1, 50) for s in range(1, 9)]
    random.Random(memory).shuffle(spans)
    traces, _ = read(lines(map(request, spans)))
    assert [int(trace.trace_id, 16) for trace in traces] == sorted(range(1, 50), key=lambda t: (t % 7, t))
    assert {len(trace.spans) for trace in traces} == {8}


@settings(max_examples=60)
@given(st.lists(st.text('{}[]",\\\n é'), min_size=1, max_size=4), st.integers(1, 40))
def test_brackets_and_quotes_in_strings_never_split_a_document(read, monkeypatch, names, chunk):
    monkeypatch.setattr(documents, "CHUNK_BYTES", chunk)
    listed = [request(span(number, name=name)) for number, name in enumerate(names, 1)]
    traces, problems = read(json.dumps(listed, indent=1).encode())
    assert ([trace.spans[0].name for trace in traces], problems) == (names, [])


def test_protobuf_metrics_are_passed_over(read):
    metrics = ExportMetricsServiceRequest()
    metrics.resource_metrics.add().scope_metrics.add().metrics.add(name="gen_ai.token.use").histogram.data_points.add(
        count=1
    )
    traces, problems = read(framed([metrics.SerializeToString(), *protobufs([request(span(traceId="61" * 16))])]))
    assert (len(traces), problems) == (1, [])


def backwards(message):
    """Serialised as the Collector does it: at every level, the last field comes first."""
    parts = []
    for field, value in message.ListFields():
        if field.message_type:
            members = [backwards(each) for each in (value if isinstance(value, Sequence) else [value])]
            tag = bytes([field.number << 3 | 2])
            parts.append(b"".join(tag + (BytesValue(value=m).SerializeToString()[1:] or b"\0") for m in members))
        else:
            parts.append(type(message)(**{field.name: value}).SerializeToString())
    return b"".join(reversed(parts))


def test_the_order_of_protobuf_fields_changes_nothing(read):
    metrics = ExportMetricsServiceRequest()
    metrics.resource_metrics.add().scope_metrics.add().metrics.add(name="queue").gauge.data_points.add(as_int=1)
    kinds = [ExportLogsServiceRequest if "resourceLogs" in each else ExportTraceServiceRequest for each in REQUESTS]
    messages = [metrics, *(kind.FromString(data) for kind, data in zip(kinds, protobufs(REQUESTS), strict=True))]
    traces, problems = read(framed(map(backwards, messages)))
    assert (reports(traces), problems) == (reports(read(lines(REQUESTS))[0]), [])


def test_a_string_cut_inside_a_character_loses_nothing_else(read):
    traces, problems = read(lines([request(span(name="😀 \\ud83d \ud83d"))]))
    assert (traces[0].spans[0].name, problems) == ("😀 \\ud83d \ufffd", [])


def test_a_jaeger_download_gives_back_the_spans_that_were_sent(read):
    def tags(fields):
        return [{"key": key, "value": value} for key, value in fields.items()]

    references = [
        {"refType": "FOLLOWS_FROM", "traceID": "abc", "spanID": "3"},
        {"refType": "CHILD_OF", "traceID": "abc", "spanID": "1"},
    ]
    sent = {
        "traceID": "abc",
        "spanID": "2",
        "operationName": "lookup",
        "references": references,
        "startTime": 5,
        "duration": 2,
        "tags": tags(
            {"error": True, "otel.status_description": "no", "otel.scope.name": "lib", "span.kind": "server", "n": 1}
        ),
        "logs": [{"timestamp": 6, "fields": tags({"event": "exception", "exception.type": "KeyError"})}],
        "processID": "p1",
    }
    download = {"data": [{"traceID": "abc", "spans": [sent], "processes": {"p1": {"serviceName": "shop"}}}]}
    ((trace,), _) = read(json.dumps(download, indent=2).encode())
    (got,) = trace.spans
    assert (got.trace_id, got.span_id, got.parent_id) == ("abc".zfill(32), "2".zfill(16), "1".zfill(16))
    assert (got.start, got.end, got.kind, got.failed, got.status_message) == (5000, 7000, 2, True, "no")
    assert (dict(got.attributes), got.source.scope, got.source.resource) == ({"n": 1}, "lib", {"service.name": "shop"})
    assert got.links == [("abc".zfill(32), "3".zfill(16))]
    assert [(event.name, dict(event.attributes)) for event in got.events] == [
        ("exception", {"exception.type": "KeyError"})
    ]


@pytest.mark.parametrize("row", INDEX, ids=lambda row: row["file"])
def test_public_files_load_with_their_counts_or_are_refused(row):
    problems = []
    traces = list(read_traces(PUBLIC / row["file"], problems.append))
    spans = [span for trace in traces for span in trace.spans]
    if row["expect"] == "loads":
        counts = [len(traces), len(spans), sum(span.failed for span in spans)]
        assert (counts, problems) == ([int(row[key]) for key in ("traces", "spans", "error_spans")], [])
    else:
        (problem,) = map(str, problems)
        assert "accepted:" in problem or "with an invalid" in problem
