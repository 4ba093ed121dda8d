"""Collect spans from the OpenTelemetry SDK in this process, as the traces that the analysis reads."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.trace import StatusCode

from firstfault.otlp.span import FLAG_PARENT_IS_REMOTE, FLAG_REMOTENESS_KNOWN, Attributes, Event, Source, Span, Trace


class Capture(SpanProcessor):
    """Keeps each span that ends in a watched provider while it is `active`."""

    def __init__(self) -> None:
        self.active = True
        self.spans: list[ReadableSpan] = []
        self._watched: WeakSet[TracerProvider] = WeakSet()

    def watch(self, provider: TracerProvider) -> None:
        if provider not in self._watched:
            self._watched.add(provider)
            provider.add_span_processor(self)

    def on_end(self, span: ReadableSpan) -> None:
        if self.active:
            self.spans.append(span)

    def traces(self) -> list[Trace]:
        traces: dict[str, Trace] = {}
        for span in map(_converted, list(self.spans)):
            traces.setdefault(span.trace_id, Trace(span.trace_id)).spans.append(span)
        return list(traces.values())


def _converted(span: ReadableSpan) -> Span:
    context, parent, scope = span.get_span_context(), span.parent, span.instrumentation_scope
    assert context is not None  # The SDK gives every span that it ends a context.
    return Span(
        f"{context.trace_id:032x}",
        f"{context.span_id:016x}",
        f"{parent.span_id:016x}" if parent else "",
        span.name,
        span.start_time or 0,
        span.end_time or 0,
        _attributes(span.attributes),
        Source.of(_attributes(span.resource.attributes), scope.name if scope else "", (scope and scope.version) or ""),
        kind=span.kind.value + 1,  # OTLP counts from "unspecified".
        flags=FLAG_REMOTENESS_KNOWN | (FLAG_PARENT_IS_REMOTE if parent and parent.is_remote else 0),
        failed=span.status.status_code is StatusCode.ERROR,
        status_message=span.status.description or "",
        events=[Event(event.name, event.timestamp, _attributes(event.attributes)) for event in span.events],
        links=[(f"{link.context.trace_id:032x}", f"{link.context.span_id:016x}") for link in span.links],
        dropped_attributes=span.dropped_attributes,
        dropped_events=span.dropped_events,
        dropped_links=span.dropped_links,
    )


def _attributes(attributes: Mapping[str, Any] | None) -> Attributes:
    return Attributes({key: _plain(value) for key, value in (attributes or {}).items()})


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return str.__str__(value) if isinstance(value, str) else value  # Frameworks pass members of string enums.
