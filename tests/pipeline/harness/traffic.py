"""OTLP requests to send: the recorded runs, and spans written by hand."""

import gzip
import json
import os
from base64 import b64encode
from collections import defaultdict
from functools import cache

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from firstfault.otlp.envelope import items_of, pack_items
from firstfault.otlp.transcode import to_protobuf
from tests.support.corpus import TRACES

START = 1_800_000_000_000_000_000


def lines(folder, scenario="*", signal="traces"):
    """The recorded requests, as the OTLP/JSON that they were saved in."""
    paths = [
        path
        for path in sorted((TRACES / folder).glob(f"{scenario}.*gz"))
        if (".logs." in path.name) == (signal == "logs")
    ]
    return [line for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()]


def by_stock_parser(line, kind=ExportTraceServiceRequest):
    """OTLP/JSON as a message, with none of our code."""

    def with_base64_ids(fields):
        for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
            fields[key] = b64encode(bytes.fromhex(fields[key])).decode()
        return fields

    return json_format.ParseDict(json.loads(line, object_hook=with_base64_ids), kind(), ignore_unknown_fields=True)


@cache
def recorded(folder, scenario="*"):
    """For each trace id, its spans as (origin, bytes), in the order that the SDK sent them."""
    runs = defaultdict(list)
    for line in lines(folder, scenario):
        for origin, data in items_of(to_protobuf("traces", line)):
            runs[Span.FromString(data).trace_id].append((origin, data))
    return dict(runs)


def renamed(items, old_id, new_id):
    return [(origin, data.replace(old_id, new_id)) for origin, data in items]


def one_run(scenario="stale-state", folder="maf-latest"):
    """A recorded run under a fresh trace id, as one request for each span. The root is last."""
    old_id, items = next(iter(recorded(folder, scenario).items()))
    trace_id = os.urandom(16)
    return trace_id, [pack_items([item]) for item in renamed(items, old_id, trace_id)]


def attributes(values):
    kinds = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}

    def any_value(value):
        if isinstance(value, dict):
            return {"kvlist_value": {"values": attributes(value)}}
        if isinstance(value, list):
            return {"array_value": {"values": [any_value(item) for item in value]}}
        return {kinds[type(value)]: value}

    return [{"key": key, "value": any_value(value)} for key, value in values.items()]


def span(trace_id, number, parent=0, name="work", values=None, **fields):
    return Span(
        trace_id=trace_id,
        span_id=number.to_bytes(8),
        parent_span_id=parent.to_bytes(8) if parent else b"",
        name=name,
        start_time_unix_nano=START + 1000 * number,
        end_time_unix_nano=START + 1000 * number + 500,
        attributes=attributes(values or {}),
        **fields,
    )


def tool_span(trace_id, number, parent=0, name="lookup", result=None, **fields):
    values = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps({"page": number}),
        "gen_ai.tool.call.result": json.dumps({"rows": number}) if result is None else result,
    }
    return span(trace_id, number, parent, f"execute_tool {name}", values, **fields)


def request(*spans, scope="test", resource=None):
    resource = {"attributes": attributes({"service.name": "shop", **(resource or {})})}
    group = {"resource": resource, "scope_spans": [{"scope": {"name": scope}, "spans": spans}]}
    return ExportTraceServiceRequest(resource_spans=[group]).SerializeToString()


def logs_request(*records):
    return ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": records}]}]).SerializeToString()


def spans_in(*requests):
    parsed = [ExportTraceServiceRequest.FromString(data) for data in requests]
    return [
        span for each in parsed for group in each.resource_spans for scope in group.scope_spans for span in scope.spans
    ]


def facts(span):
    """The attributes of a span or event, as plain values."""

    def plain(value):
        kind = value.WhichOneof("value")
        return [plain(item) for item in value.array_value.values] if kind == "array_value" else getattr(value, kind)

    return {pair.key: plain(pair.value) for pair in span.attributes}
