"""Evaluation results. Each belongs to the span that it judges, which need not be the span that recorded it."""

import re

import msgspec

from firstfault.dialects.dialect import Family, make_plain
from firstfault.otlp.span import Attributes, Event, Log, Span
from firstfault.run.step import SPAN, Step

EVENT = "gen_ai.evaluation.result"
_RESPONSE_ID = "gen_ai.response.id"
_EVALUATOR_NAME = re.compile(r"evaluat(?:e|ion|or)\b")
"""Not `evaluate_claim`, which may be the application's own work, and graded like any other."""


def judged_response(event: Event) -> str:
    """The id of the model response that an evaluation names. Empty for any other event."""
    return event.attributes.text(_RESPONSE_ID) if event.name == EVENT else ""


def response_id(span: Span) -> str:
    return span.attributes.text(_RESPONSE_ID)


def join(spans: list[Span], logs: list[Log]) -> list[Span]:
    """The spans, with each result among the events of the span that it judges. A response id outranks a span id."""
    results = [(log.span_id, log.event) for log in logs if log.event.name == EVENT]
    results += [(span.span_id, event) for span in spans if span.events for event in span.events if event.name == EVENT]
    if not results:
        return spans
    # An agent's span may repeat its model's response id. The model's starts later.
    responses = {response_id(span): span for span in sorted(spans, key=lambda span: (span.start, span.span_id))}
    own = {(span.span_id, response_id(span)) for span in spans}
    graders = {span.span_id for span in spans if _EVALUATOR_NAME.match(span.name)}
    joined: dict[str, dict[tuple[int, str], Event]] = {}
    for span_id, event in results:
        response = judged_response(event)
        if response and response in responses and (span_id, response) not in own:
            if span_id in graders:  # An empty result stays behind, to show that this span did the grading.
                joined.setdefault(span_id, {})[0, ""] = msgspec.structs.replace(event, attributes=Attributes({}))
            span_id = responses[response].span_id
        joined.setdefault(span_id, {})[event.time, repr([*event.attributes.items()])] = event
    return [_with_results(span, joined.get(span.span_id, {})) for span in spans]


def _with_results(span: Span, results: dict[tuple[int, str], Event]) -> Span:
    events = [event for event in span.events if event.name != EVENT] + [results[key] for key in sorted(results)]
    return msgspec.structs.replace(span, events=events)


def is_evaluator(span: Span) -> bool:
    text = span.attributes.text
    return (
        text("openinference.span.kind") == "EVALUATOR"
        or text("gen_ai.operation.name") in ("evaluate", "evaluation", "scorer_run")
        or (span.name.startswith(("evaluat", EVENT)) and "gen_ai.evaluation.name" in span.attributes)
        or (bool(span.events) and _EVALUATOR_NAME.match(span.name) is not None and any(map(is_result, span.events)))
    )


def is_result(event: Event) -> bool:
    """In `hold` mode we add such events ourselves, and another instance may read them."""
    return event.name == EVENT and "firstfault.check" not in event.attributes


def set_evaluators_aside(family: Family) -> set[Step]:
    """An evaluator's failures are not the agent's, and its judge's verdict is not the agent's answer. Returns them."""
    evaluators = {step for step in family.steps if step.kind is SPAN and is_evaluator(step.span)}
    if not evaluators:
        return evaluators
    inside = {step for step in family.steps if not evaluators.isdisjoint(family.ancestors(step))}
    # With no agent step outside them, these spans are a harness, and what they hold is the run under test.
    harness = all(step.kind is SPAN or step in inside for step in family.steps)
    for step in evaluators if harness else evaluators | inside:
        make_plain(step)
        step.error = step.stop = None
    return evaluators
