"""Check an export request, and sort its spans or log records by trace. They stay bytes."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from firstfault.otlp import views
from firstfault.otlp.envelope import Group, Origin, Signal, TooManyItemsError, pack, pack_items, unpack
from firstfault.otlp.mirrors import lenient
from firstfault.otlp.span import OWN_SCOPE
from firstfault.pipeline.receive.refusals import MalformedError, TooLargeError

MAX_ITEMS = 1_000_000
NO_SPAN = bytes(8)
_NO_TRACE = bytes(16)
_OWN_SCOPE = OWN_SCOPE.encode()
_BAD_ID = "a trace id must be 16 bytes and a span id 8, and not all zeros"
_UNDECODABLE = "an item is not valid protobuf, or its values nest too deeply"

_RESOURCE, _SCOPE = lenient(trace_pb2.ResourceSpans), lenient(trace_pb2.ScopeSpans)
_PARSERS: dict[Signal, Callable[[bytes], Any]] = {
    "traces": lenient(trace_pb2.Span).FromString,
    "logs": lenient(logs_pb2.LogRecord).FromString,
    "metrics": lenient(metrics_pb2.Metric).FromString,
}

Item = tuple[Origin, bytes, bytes, bytes, int]
"""Origin, the serialised item, and for a span its id, its parent's id and its flags. A tuple, as there are many."""


class Batch(msgspec.Struct):
    signal: Signal
    data: bytes
    """The request as it came, less any rejected items."""
    count: int = 0
    traces: dict[bytes, list[Item]] = {}
    untraced: list[Item] = []
    """What is only passed on: metrics, log records outside any trace, and our own spans."""
    rejected: int = 0
    problem: str = ""
    widest_origin: int = 0

    def reply(self) -> bytes:
        """The export response. On full success it is empty."""
        if not self.rejected:
            return b""
        partial = {"rejected": self.rejected, "error_message": self.problem.encode()}
        return bytes(views.Response(partial_success=partial).SerializeToString())


def repack(items: Iterable[Item]) -> bytes:
    return pack_items([item[:2] for item in items])


def split(batch: Batch, trace_ids: Collection[bytes]) -> tuple[Batch, Batch]:
    """Those traces, and the other traces."""
    if not trace_ids:
        return Batch(batch.signal, b""), batch

    def part(traces: dict[bytes, list[Item]]) -> Batch:
        items = [item for members in traces.values() for item in members]
        return Batch(batch.signal, repack(items), len(items), traces, widest_origin=batch.widest_origin)

    others = {key: items for key, items in batch.traces.items() if key not in trace_ids}
    return part({key: batch.traces[key] for key in trace_ids}), part(others)


def read_batch(signal: Signal, request: bytes) -> Batch:
    """A bad item costs only itself. Raises MalformedError or TooLargeError for a bad request."""
    batch = Batch(signal, request)
    read = _read_spans if signal == "traces" else _read_others
    own: dict[Origin, bool] = {}
    try:
        groups = unpack(request, MAX_ITEMS)
        for origin, _ in groups:
            if origin not in own:
                _RESOURCE.FromString(origin[0])
                own[origin] = _SCOPE.FromString(origin[1]).scope.name == _OWN_SCOPE
    except DecodeError:
        raise MalformedError(f"the body is not an OTLP protobuf request for {signal}") from None
    except TooManyItemsError:
        raise TooLargeError(f"the request has over {MAX_ITEMS:,} items; send smaller batches") from None
    bad: set[bytes] = set()
    for group in groups:
        read(batch, group, bad, own[group[0]])
    batch.count = sum([len(items) for _, items in groups]) - batch.rejected
    batch.widest_origin = max([len(resource) + len(scope) for resource, scope in own], default=0)
    if bad:
        if not batch.count and batch.problem == _UNDECODABLE:
            raise MalformedError(_UNDECODABLE)
        batch.data = pack([(origin, [item for item in items if item not in bad]) for origin, items in groups])
    return batch


def _reject(batch: Batch, item: bytes, bad: set[bytes], problem: str) -> None:
    bad.add(item)
    batch.rejected += 1
    batch.problem = problem


def _read_spans(batch: Batch, group: Group, bad: set[bytes], own: bool) -> None:
    origin, items = group
    parse, traces = _PARSERS["traces"], batch.traces
    for data in items:
        try:
            span = parse(data)
        except DecodeError:
            _reject(batch, data, bad, _UNDECODABLE)
            continue
        trace_id, span_id, parent_id = span.trace_id, span.span_id, span.parent_span_id
        sized = len(trace_id) == 16 and len(span_id) == 8 and len(parent_id) in (8, 0)
        if not sized or trace_id == _NO_TRACE or span_id == NO_SPAN:
            _reject(batch, data, bad, _BAD_ID)
        elif own:
            batch.untraced.append((origin, data, span_id, parent_id, 0))
        elif trace_id in traces:
            traces[trace_id].append((origin, data, span_id, parent_id, span.flags))
        else:
            traces[trace_id] = [(origin, data, span_id, parent_id, span.flags)]


def _read_others(batch: Batch, group: Group, bad: set[bytes], own: bool) -> None:
    origin, items = group
    parse = _PARSERS[batch.signal]
    for data in items:
        try:
            trace_id = getattr(parse(data), "trace_id", b"")
        except DecodeError:
            _reject(batch, data, bad, _UNDECODABLE)
            continue
        traced = len(trace_id) == 16 and trace_id != _NO_TRACE and not own
        (batch.traces.setdefault(trace_id, []) if traced else batch.untraced).append((origin, data, b"", b"", 0))
