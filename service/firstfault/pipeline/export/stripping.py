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
from firstfault.otlp.safe_keys import SAFE_KEYS, SAFE_NUMBERS
from firstfault.pipeline.protocol import is_own
from firstfault.values.names import TYPE_KEYS, is_type_name, without_content

NAMES = """
    operation.name resource.name traceloop.entity.name traceloop.entity.path traceloop.workflow.name workflow.name
    gen_ai.workflow.name gen_ai.task.name gen_ai.agent.name agent.name agent_name gen_ai.tool.name tool.name tool_name
""".split()
"""Safe keys that may repeat a span's name, and so lose what that loses."""

REMOVED = b"firstfault.stripped"
MAX_KEY_BYTES = 256
_MAX_INT = 2**63 - 1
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

    def queued_request(self, signal: Signal, request: bytes) -> bytes:
        """For a request that may have been stripped already, and may hold our findings. Those stay as they are."""
        if signal != "traces":
            return self.request(signal, request)
        return pack(
            (origin, items if is_own(origin) else [self.span(item, keep_findings=True) for item in items])
            for origin, items in unpack(request)
        )

    def span(self, data: bytes, *, keep_findings: bool = False) -> bytes:
        span = _Span.FromString(data)
        removed = self._filter(span.attributes)
        if _MAY_HOLD_CONTENT.search(span.name):
            route = next((pair.value.string_value for pair in span.attributes if pair.key in _ROUTES), b"")
            name, span.name = span.name, _cleaned(span.name, route)
            removed += name != span.name
        for event in span.events:
            if keep_findings and any(pair.key == b"firstfault.check" for pair in event.attributes):
                continue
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
            return _Rule.NUMBER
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
    """An item that is stripped a second time keeps one count of all that it lost."""
    earlier = next((pair for pair in message.attributes if pair.key == REMOVED), None)
    count = message.attributes.add(key=REMOVED) if earlier is None else earlier
    count.value.int_value = min(count.value.int_value + removed, _MAX_INT)
    return bytes(message.SerializeToString())
