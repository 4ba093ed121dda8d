"""Choose each span's dialect, after setting duplicates aside and joining log records to their spans."""

from collections.abc import Callable
from itertools import pairwise

import msgspec

from firstfault.dialects import agent_framework, agenticlens, genai, mcp, openinference, openllmetry, vercel
from firstfault.dialects.endings import Endings
from firstfault.dialects.mapped import Mapped
from firstfault.otlp.span import OWN_SCOPE, Event, Log, Span, Trace
from firstfault.run.step import SPAN, Step
from firstfault.settings import Settings

VERSION = "1"
"""Raised whenever a change to a dialect can change a report."""

Recognise = Callable[[Span], Step | None]

_openllmetry = openllmetry.OpenLLMetry().recognise
_workflow = agent_framework.AgentFrameworkWorkflow().recognise

# The first key that a span has decides. The GenAI conventions come last, as the others add their keys too.
_BY_KEY: tuple[tuple[str, Recognise], ...] = (
    (openinference.KIND, openinference.OpenInference().recognise),
    (openllmetry.KIND, _openllmetry),
    (openllmetry.REQUEST_TYPE, _openllmetry),
    (vercel.OPERATION, vercel.Vercel().recognise),
    (agenticlens.SPAN_TYPE, agenticlens.AgenticLens().recognise),
    (mcp.METHOD, mcp.Mcp().recognise),
    (genai.OPERATION, genai.GenAI().recognise),
)
_BY_NAME: tuple[tuple[tuple[str, ...], Recognise], ...] = ((agent_framework.SPAN_NAMES, _workflow),)


class Reading(msgspec.Struct):
    steps: list[Step]
    notes: list[str]
    unheard: list[str]
    """The ids of spans that sent GenAI log records, but did not arrive themselves."""


class Dialects:
    def __init__(self, settings: Settings) -> None:
        self._mapped = [Mapped(mapping) for mapping in settings.steps]
        self._endings = Endings(settings.control_flow_errors)

    def markers(self) -> list[str]:
        """Texts of which the bytes of an agent's span hold at least one."""
        built_in = [key for key, _ in _BY_KEY] + [name for names, _ in _BY_NAME for name in names]
        return built_in + [marker for mapped in self._mapped for marker in mapped.pattern.markers()]

    def read(self, trace: Trace) -> Reading:
        spans, notes = _distinct(trace.spans)
        unheard: list[str] = []
        if trace.logs:
            spans, unheard = _with_logs(spans, trace.logs)
        return Reading([self._step(span) for span in spans], notes, unheard)

    def _step(self, span: Span) -> Step:
        step = self._recognise(span) or Step(SPAN, span.name, span)
        if span.failed or "error.type" in span.attributes.wire:
            self._endings.read(step)
        return step

    def _recognise(self, span: Span) -> Step | None:
        for mapped in self._mapped:
            if step := mapped.recognise(span):
                return step
        keys = span.attributes.wire
        for key, recognise in _BY_KEY:
            if key in keys:
                return recognise(span)
        for names, recognise in _BY_NAME:
            if span.name.startswith(names):
                return recognise(span)
        return None


def _distinct(spans: list[Span]) -> tuple[list[Span], list[str]]:
    """Drop resent copies, and our own spans. Spans that share an id but differ are all kept."""
    by_id = {span.span_id: span for span in spans if span.source.scope != OWN_SCOPE}
    if len(by_id) == len(spans):
        return spans, []
    versions = {_facts(span): span for span in spans if span.source.scope != OWN_SCOPE}
    kept = [versions[facts] for facts in sorted(versions)]
    shared = sorted({span.span_id for span, after in pairwise(kept) if span.span_id == after.span_id})
    return kept, [f"different spans have the id {span_id}; all were checked" for span_id in shared]


def _facts(span: Span) -> tuple[str, str, str, int, int, bool, str]:
    return span.span_id, span.parent_id, span.name, span.start, span.end, span.failed, repr([*span.attributes.items()])


def _with_logs(spans: list[Span], logs: list[Log]) -> tuple[list[Span], list[str]]:
    by_span: dict[str, dict[tuple[int, str, str], Event]] = {}
    for log in logs:
        event = log.event
        if not event.name and "exception.type" in event.attributes:
            event = msgspec.structs.replace(event, name="exception")
        if event.name.startswith("gen_ai.") or event.name.endswith("exception"):
            by_span.setdefault(log.span_id, {})[event.time, event.name, repr(event.body)] = event
    joined = []
    for span in spans:
        if events := by_span.get(span.span_id):
            # Records with one timestamp keep the order they came in, which is all that there is to go by.
            span = msgspec.structs.replace(span, events=[*span.events, *sorted(events.values(), key=lambda e: e.time)])
        joined.append(span)
    present = {span.span_id for span in spans}
    return joined, sorted(span_id for span_id in by_span if span_id and span_id not in present)
