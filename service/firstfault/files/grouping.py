"""Gather spans and log records by trace, in bounded memory, wherever in the input they lie."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firstfault.dialects.evaluations import judged_response, response_id
from firstfault.files import limits
from firstfault.otlp.span import Log, Span, Trace

if TYPE_CHECKING:
    from firstfault.files.spill import Spill


class Grouping:
    def __init__(self) -> None:
        self.spans = 0
        self.logs = 0
        self._traces: dict[str, Trace] = {}
        self._bytes = 0
        self._spill: Spill | None = None
        self._evaluations: dict[str, list[Log]] = {}
        """By the response that they judge. An evaluator may run in no trace, or in one of its own."""

    def add(self, spans: list[Span], logs: list[Log], size: int) -> None:
        traces = self._traces
        for span in spans:
            (traces.get(span.trace_id) or self._open(span.trace_id)).spans.append(span)
        for log in logs:
            if log.trace_id:
                (traces.get(log.trace_id) or self._open(log.trace_id)).logs.append(log)
            if (response := judged_response(log.event)) and len(self._evaluations) < limits.MAX_LOOSE_EVALUATIONS:
                self._evaluations.setdefault(response, []).append(log)
        self.spans += len(spans)
        self.logs += len(logs)
        self._bytes += size
        if self._bytes > limits.MEMORY_BYTES:
            self._to_disk()

    def _open(self, trace_id: str) -> Trace:
        trace = self._traces[trace_id] = Trace(trace_id)
        return trace

    def _to_disk(self) -> None:
        if self._spill is None:
            from firstfault.files.spill import Spill

            self._spill = Spill()
        self._spill.add([(_start(trace), trace) for trace in self._traces.values()])
        self._traces, self._bytes = {}, 0

    def traces(self) -> Iterator[Trace]:
        """Those that have spans, by start time and then by id, so that the order of the input does not matter."""
        if self._spill:
            self._to_disk()
        held = sorted([trace for trace in self._traces.values() if trace.spans], key=lambda t: (_start(t), t.trace_id))
        for trace in self._spill.traces() if self._spill else held:
            if self._evaluations:
                judged = [log for span in trace.spans for log in self._evaluations.get(response_id(span), ())]
                yield replace(trace, logs=[*trace.logs, *[log for log in judged if log.trace_id != trace.trace_id]])
            else:
                yield trace

    def close(self) -> None:
        if self._spill:
            self._spill.close()


def _start(trace: Trace) -> float | None:
    """A float, because no time in a file, however absurd, may overflow the database's integers."""
    return float(min([span.start for span in trace.spans])) if trace.spans else None
