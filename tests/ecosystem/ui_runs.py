"""Recorded runs for a trace UI, and what `check` says of them."""

import random
import time
from functools import cache

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from firstfault.otlp.envelope import pack_items
from firstfault.otlp.protobuf import decode_spans
from firstfault.otlp.span import Trace
from tests.pipeline.harness.services import Process
from tests.pipeline.harness.traffic import recorded
from tests.support.corpus import ROOT, SUPPORT_CONTRACT, support_analyser

FOLDERS = ["maf-latest", "langgraph-openinference"]
"""One for each convention by which a UI counts tokens."""
SCENARIOS = (
    "healthy-test wrong-argument stale-state tool-error model-error recovered-retry two-faults nocontent-healthy"
)
SERVICE = "support"
"""Jaeger searches one service at a time."""
OWNER = "request-adapter"
EVIDENCE = 'input.order_id is "cus_#####", expected "ord_#####" from context["app.order_id"]'
MANUAL = ROOT / "docs" / "operate" / "trace-uis.md"


class Run:
    """A recorded run under new ids, as if it had ended a minute ago."""

    def __init__(self, scenario, folder=FOLDERS[0], copy=""):
        dice = random.Random(f"{scenario} {folder} {copy}")
        spans = [(origin, Span.FromString(data)) for origin, data in next(iter(recorded(folder, scenario).values()))]
        trace_id, ids = dice.randbytes(16), {span.span_id: dice.randbytes(8) for _, span in spans}
        shift = time.time_ns() - 60 * 10**9 - max(span.end_time_unix_nano for _, span in spans)
        for _, span in spans:
            span.trace_id, span.span_id = trace_id, ids[span.span_id]
            span.parent_span_id = ids.get(span.parent_span_id, b"")
            span.start_time_unix_nano += shift
            span.end_time_unix_nano += shift
            for event in span.events:
                event.time_unix_nano += shift
        self.trace_id = trace_id.hex()
        whole = ExportTraceServiceRequest.FromString(pack_items([(at, span.SerializeToString()) for at, span in spans]))
        for pair in [pair for group in whole.resource_spans for pair in group.resource.attributes]:
            if pair.key == "service.name":
                pair.value.string_value = SERVICE
        self.request = whole.SerializeToString()
        self.report = support_analyser().check(Trace(self.trace_id, decode_spans(self.request)))
        self.spans_with_ours = len(spans) + len(self.report.findings) + 1


@cache
def runs(copy=""):
    return [Run(scenario, folder, copy) for folder in FOLDERS for scenario in SCENARIOS.split()]


def wrong_argument():
    return runs()[1]


def failed():
    found = {run.trace_id for run in runs() if run.report.verdict == "failed"}
    assert 1 < len(found) < len(runs())
    return found


def owned():
    """The trace and the faulty span of each of OWNER's findings."""
    found = {(run.trace_id, f.span_id) for run in runs() for f in run.report.findings if f.owner == OWNER}
    assert 1 < len(found) < len(failed())
    return found


def send_through_serve(folder, export):
    service = Process(folder, "--contracts", SUPPORT_CONTRACT, "--settle", "0", "--export", export)
    try:
        service.ready().send(*[run.request for run in runs()])
        service.emptied()
        assert service.metric("dropped_items") == 0
    finally:
        service.kill()


def documented(query):
    assert f"`{query}`" in MANUAL.read_text()
    return query
