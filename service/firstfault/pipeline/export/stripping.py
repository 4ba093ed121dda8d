"""Take prompts, arguments and results out of spans and log records.

Every framework invents its own keys for content, so no list of them stays complete. This works the other way round:
an attribute is forwarded only if its key is known to hold a name, an id, a count or a setting.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from firstfault.otlp.envelope import Signal, pack, unpack
from firstfault.otlp.mirrors import lenient
from firstfault.otlp.patterns import Names
from firstfault.values.names import TYPE_KEYS, is_type_name, without_content

SAFE_KEYS = """
    gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.conversation.id gen_ai.data_source.id
    gen_ai.agent.id gen_ai.agent.name gen_ai.agent.version gen_ai.workflow.name gen_ai.output.type
    gen_ai.tool.name gen_ai.tool.type gen_ai.tool.call.id gen_ai.tool.status gen_ai.task.name gen_ai.task.id
    gen_ai.task.status gen_ai.request.model gen_ai.response.model gen_ai.response.id gen_ai.response.finish_reasons
    gen_ai.handoff.from_agent gen_ai.handoff.to_agent gen_ai.evaluation.name gen_ai.evaluation.score.label
    openinference.span.kind llm.model_name llm.provider llm.system llm.finish_reason llm.request.type llm.is_streaming
    tool.name tool.id tool_name agent.name agent_name graph.node.id graph.node.parent_id model model_name
    traceloop.span.kind traceloop.entity.name traceloop.entity.path traceloop.workflow.name
    ai.operationId ai.model.id ai.model.provider ai.telemetry.functionId ai.toolCall.id ai.toolCall.name
    ai.response.id ai.response.model ai.response.finishReason operation.name resource.name span.type
    mastra.span.type componentName
    gcp.vertex.agent.event_id gcp.vertex.agent.invocation_id gcp.vertex.agent.session_id
    mcp.method.name mcp.session.id mcp.protocol.version jsonrpc.request.id
    workflow.id workflow.name executor.id executor.type edge_group.id edge_group.type edge_group.delivered
    edge_group.delivery_status message.type message.payload_type message.source_id message.target_id
    message.destination_executor_id
    session.id error.type exception.type exception.escaped event.name otel.status_code otel.scope.name
    otel.scope.version span.kind peer.service thread.name code.function code.function.name code.namespace
    code.filepath code.file.path http.method http.request.method http.route http.scheme http.status_code
    http.response.status_code url.scheme url.template server.address server.port network.protocol.name
    network.protocol.version network.transport rpc.system rpc.system.name rpc.service rpc.method
    rpc.response.status_code db.system db.system.name db.namespace db.operation db.operation.name db.collection.name
    db.response.status_code messaging.system messaging.operation.name messaging.operation.type
    messaging.destination.name
    firstfault.*
""".split()

SAFE_NUMBERS = """
    gen_ai.usage.* gen_ai.aggregated_usage.* llm.token_count.* llm.usage.* llm.cost.* ai.usage.* operation.cost
    gen_ai.request.temperature gen_ai.request.top_p gen_ai.request.top_k gen_ai.request.max_tokens gen_ai.request.seed
    gen_ai.request.choice.count gen_ai.request.frequency_penalty gen_ai.request.presence_penalty
    gen_ai.response.time_to_first_chunk gen_ai.evaluation.score.value ai.response.msToFirstChunk ai.response.msToFinish
    input_tokens output_tokens cache_read_tokens cache_creation_tokens duration_ms attempt
    http.request.body.size http.response.body.size rpc.grpc.status_code thread.id code.lineno code.line.number
""".split()
"""Keys that are forwarded when their value is a number."""

NAMES = """
    operation.name resource.name traceloop.entity.name traceloop.entity.path traceloop.workflow.name workflow.name
    gen_ai.workflow.name gen_ai.task.name gen_ai.agent.name agent.name agent_name gen_ai.tool.name tool.name tool_name
""".split()
"""Safe keys that may repeat a span's name, and so lose what that loses."""

REMOVED = b"firstfault.stripped"
MAX_KEY_BYTES = 256
_NAME = re.compile(rb"[\w.:/-]{0,100}")
_MAY_HOLD_CONTENT = re.compile(rb"[/@=?']")
_ROUTES = (b"http.route", b"url.template")
_Span, _LogRecord = lenient(trace_pb2.Span), lenient(logs_pb2.LogRecord)


class _Rule(Enum):
    """What is forwarded of the values under one key."""

    ANY = auto()
    NONE = auto()
    NUMBER = auto()
    TYPE = auto()
    NAME = auto()


class Stripper:
    def __init__(self, keep: Sequence[str]) -> None:
        self._safe, self._numeric = Names(SAFE_KEYS), Names(SAFE_NUMBERS)
        self._kept = Names(keep)
        self._rule = lru_cache(maxsize=4096)(self._rule_for)

    def request(self, signal: Signal, request: bytes) -> bytes:
        if signal == "metrics":
            return request
        strip = self.span if signal == "traces" else self._log_record
        return pack([(origin, [*map(strip, items)]) for origin, items in unpack(request)])

    def span(self, data: bytes) -> bytes:
        span = _Span.FromString(data)
        removed = self._filter(span.attributes)
        if _MAY_HOLD_CONTENT.search(span.name):
            route = next((pair.value.string_value for pair in span.attributes if pair.key in _ROUTES), b"")
            name, span.name = span.name, _cleaned(span.name, route)
            removed += name != span.name
        for event in span.events:
            removed += self._filter(event.attributes)
            if not _NAME.fullmatch(event.name):  # Logging bridges name an event by its message.
                event.name = b"event"
                removed += 1
        for link in span.links:
            removed += self._filter(link.attributes)
        if span.status.message:
            span.status.ClearField("message")
            removed += 1
        return _finished(span, removed) if removed else data

    def _log_record(self, data: bytes) -> bytes:
        record = _LogRecord.FromString(data)
        removed = self._filter(record.attributes) + record.HasField("body")
        record.ClearField("body")
        if not _NAME.fullmatch(record.event_name):
            record.event_name = b"event"
            removed += 1
        return _finished(record, removed) if removed else data

    def _filter(self, attributes: Any) -> int:
        """Returns how many values it removed or shortened."""
        unsafe, shortened = [], 0
        for position, pair in enumerate(attributes):
            rule = self._rule(pair.key) if len(pair.key) <= MAX_KEY_BYTES else _Rule.NONE
            if not _is_safe(pair.value, rule):
                unsafe.append(position)
            elif rule is _Rule.NAME and _MAY_HOLD_CONTENT.search(name := pair.value.string_value):
                pair.value.string_value = _cleaned(name)
                shortened += name != pair.value.string_value
        for position in reversed(unsafe):
            del attributes[position]
        return len(unsafe) + shortened

    def _rule_for(self, key: bytes) -> _Rule:
        name = key.decode(errors="replace")
        if key == REMOVED:
            return _Rule.NONE
        if name in self._kept:
            return _Rule.ANY
        if name in self._safe:
            return _Rule.TYPE if name in TYPE_KEYS else _Rule.NAME if name in NAMES else _Rule.ANY
        return _Rule.NUMBER if name in self._numeric else _Rule.NONE


def _is_safe(value: Any, rule: _Rule) -> bool:
    if rule is _Rule.NUMBER:
        return value.WhichOneof("value") in ("int_value", "double_value")
    if rule is _Rule.TYPE:
        return value.HasField("int_value") or is_type_name(value.string_value.decode(errors="replace"))
    return rule is not _Rule.NONE


def _cleaned(name: bytes, route: bytes = b"") -> bytes:
    return without_content(name.decode(errors="replace"), route.decode(errors="replace")).encode()


def _finished(message: Any, removed: int) -> bytes:
    message.attributes.add(key=REMOVED, value={"int_value": removed})
    return bytes(message.SerializeToString())
