"""Choose each span's dialect, after setting duplicates aside and joining log records to their spans."""

from itertools import pairwise
from operator import attrgetter

import msgspec

from firstfault.config.settings import Settings
from firstfault.dialects import (
    agent_framework,
    agenticlens,
    claude_code,
    crewai,
    evaluations,
    genai,
    google_adk,
    langgraph,
    llama_index,
    mastra,
    mcp,
    openai_agents,
    openinference,
    openllmetry,
    pydantic_ai,
    smolagents,
    vercel,
)
from firstfault.dialects.dialect import Dialect, Family
from firstfault.dialects.endings import Endings
from firstfault.dialects.grades import read_grades
from firstfault.dialects.mapped import Mapped
from firstfault.otlp.span import OWN_SCOPE, Event, Log, Span, Trace
from firstfault.run.grades import Gradings
from firstfault.run.step import SPAN, Step

VERSION = "2"
"""Raised whenever a change to a dialect can change a report."""

_mcp = mcp.Mcp()
_openllmetry = openllmetry.OpenLLMetry()
_google_adk = google_adk.GoogleAdk()
_openai_agents = openai_agents.OpenAIAgents()

# A framework with quirks of its own is known by its instrumentation scope.
_BY_SCOPE: dict[str, Dialect] = {
    **dict.fromkeys(agent_framework.SCOPES, agent_framework.AgentFramework()),
    google_adk.SCOPE: _google_adk,
    pydantic_ai.SCOPE: pydantic_ai.PydanticAI(),
    "openinference.instrumentation.crewai": crewai.CrewAI(),
    "openinference.instrumentation.google_adk": google_adk.GoogleAdkOpenInference(),
    "openinference.instrumentation.langchain": langgraph.LangGraphOpenInference(),
    "openinference.instrumentation.llama_index": llama_index.LlamaIndex(),
    "openinference.instrumentation.openai_agents": openai_agents.OpenAIAgentsOpenInference(),
    "openinference.instrumentation.smolagents": smolagents.Smolagents(),
    "opentelemetry.instrumentation.langchain": langgraph.LangGraphOpenLLMetry(),
    "opentelemetry.instrumentation.openai_agents": _openai_agents,
    "opentelemetry.instrumentation.genai.openai_agents": _openai_agents,
}
_BY_NAME: tuple[tuple[tuple[str, ...], Dialect], ...] = (
    (agent_framework.SPAN_NAMES, agent_framework.AgentFrameworkWorkflow()),
    ((claude_code.PREFIX,), claude_code.ClaudeCode()),
)
# The first key that a span has decides. The GenAI conventions come last, as the others add their keys too.
_BY_KEY: tuple[tuple[str, Dialect], ...] = (
    (openinference.KIND, openinference.OpenInference()),
    (openllmetry.KIND, _openllmetry),
    (openllmetry.REQUEST_TYPE, _openllmetry),
    (vercel.OPERATION, vercel.Vercel()),
    (mastra.TYPE, mastra.Mastra()),
    (mastra.COMPONENT, mastra.LegacyMastra()),
    (google_adk.EVENT_ID, _google_adk),
    (agenticlens.SPAN_TYPE, agenticlens.AgenticLens()),
    (genai.OPERATION, genai.GenAI()),
)
_NAMES = tuple(name for names, _ in _BY_NAME for name in names)
_REVIEWERS = [
    dialect
    for dialect in dict.fromkeys([*_BY_SCOPE.values(), *[dialect for _, dialect in (*_BY_NAME, *_BY_KEY)], _mcp])
    if type(dialect).review is not Dialect.review
]


class Reading(msgspec.Struct):
    steps: list[Step]
    notes: list[str]
    unheard: list[str]
    """The ids of spans that sent GenAI log records, but did not arrive themselves."""
    gradings: Gradings


class Dialects:
    def __init__(self, settings: Settings) -> None:
        self._mapped = [Mapped(mapping) for mapping in settings.steps]
        self._endings = Endings(settings.control_flow_errors)

    def markers(self) -> list[str]:
        """Texts of which the bytes of an agent's span hold at least one."""
        built_in = [mcp.METHOD, *[key for key, _ in _BY_KEY], *_NAMES]
        built_in += [marker for dialect in _BY_SCOPE.values() for marker in dialect.markers]
        return built_in + [marker for mapped in self._mapped for marker in mapped.pattern.markers()]

    def read(self, trace: Trace) -> Reading:
        spans, notes = _distinct(trace.spans)
        unheard: list[str] = []
        if trace.logs:
            spans, unheard = _with_logs(spans, trace.logs)
        results = evaluations.recorded_results(spans, trace.logs)
        steps, readers = [], set()
        for span in evaluations.join(spans, results) if results else spans:
            step = self._recognise(span) or Step(SPAN, span.name, span)
            self._endings.read(step)
            steps.append(step)
            readers.add(step.reader)
        family = Family(steps)
        for dialect in _REVIEWERS:
            if dialect in readers:
                dialect.review([step for step in steps if step.reader is dialect], family)
        return Reading(steps, notes, unheard, read_grades(family, evaluations.set_evaluators_aside(family, results)))

    def _recognise(self, span: Span) -> Step | None:
        for mapped in self._mapped:
            if step := mapped.recognise(span):
                return step
        keys = span.attributes.wire
        if mcp.METHOD in keys and openinference.KIND not in keys:  # Frameworks send these under their own scopes.
            return _mcp.recognise(span)
        if (framework := _BY_SCOPE.get(span.source.scope)) and (step := framework.recognise(span)):
            return step
        if span.name.startswith(_NAMES):
            for names, dialect in _BY_NAME:
                if span.name.startswith(names) and (step := dialect.recognise(span)):
                    return step
        for key, dialect in _BY_KEY:
            if key in keys and (step := dialect.recognise(span)):
                return step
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
    by_span: dict[str, list[Event]] = {}
    for log in logs:
        event = log.event
        if not event.name and "exception.type" in event.attributes:
            event = msgspec.structs.replace(event, name="exception")
        if (event.name.startswith("gen_ai.") and event.name != evaluations.EVENT) or event.name.endswith("exception"):
            by_span.setdefault(log.span_id, []).append(event)
    joined = []
    for span in spans:
        if events := by_span.get(span.span_id):
            span = msgspec.structs.replace(span, events=[*span.events, *_once_each(events)])
        joined.append(span)
    present = {span.span_id for span in spans}
    return joined, sorted(span_id for span_id in by_span if span_id and span_id not in present)


def _once_each(events: list[Event]) -> list[Event]:
    """In time order. Records with one timestamp keep the order they came in, which is all that there is to go by."""
    if len({event.time for event in events}) < len(events):
        events = list({(event.time, event.name, repr(event.body)): event for event in events}.values())
    return sorted(events, key=attrgetter("time"))
