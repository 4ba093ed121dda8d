"""Collect spans from the OpenTelemetry SDK in this process, as the traces that the analysis reads."""

from weakref import WeakSet

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider

from firstfault.otlp.protobuf import decode_spans
from firstfault.otlp.span import Trace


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

    def wire(self) -> bytes:
        """Going through OTLP gives a test exactly what the service would be sent."""
        return encode_spans(list(self.spans)).SerializeToString()

    def traces(self) -> list[Trace]:
        traces: dict[str, Trace] = {}
        for span in decode_spans(self.wire()):
            traces.setdefault(span.trace_id, Trace(span.trace_id)).spans.append(span)
        return list(traces.values())
