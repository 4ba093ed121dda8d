"""Evaluation results. Each belongs to the span that it judges, which need not be the span that recorded it."""

import re

import msgspec

from firstfault.dialects.dialect import Family, make_plain
from firstfault.otlp.span import Event, Log, Span
from firstfault.run.step import SPAN, Step

EVENT = "gen_ai.evaluation.result"
_RESPONSE_ID = "gen_ai.response.id"
_EVALUATOR_NAME = re.compile(r"evaluat(?:e|ion|or)\b")
"""Not `evaluate_claim`, which may be the application's own work, and graded like any other."""

Results = list[tuple[str, Event]]
"""Each with the id of the span that recorded it."""


def judged_response(event: Event) -> str:
    """The id of the model response that an evaluation names. Empty for any other event."""
    return event.attributes.text(_RESPONSE_ID) if event.name == EVENT else ""


def response_id(span: Span) -> str:
    return span.attributes.text(_RESPONSE_ID)


def recorded_results(spans: list[Span], logs: list[Log]) -> Results:
    results = [(log.span_id, log.event) for log in logs if log.event.name == EVENT] if logs else []
    for span in spans:
        for event in span.events:
            if event.name == EVENT:
                results.append((span.span_id, event))
    return results


def join(spans: list[Span], results: Results) -> list[Span]:
    """The spans, with each result among the events of the span that it judges. A response id outranks a span id."""
    # An agent's span may repeat its model's response id. The model's starts later.
    responses = {response_id(span): span for span in sorted(spans, key=lambda span: (span.start, span.span_id))}
    own = {(span.span_id, response_id(span)) for span in spans}
    joined: dict[str, dict[tuple[int, str], Event]] = {}
    for span_id, event in results:
        response = judged_response(event)
        if response and response in responses and (span_id, response) not in own:
            span_id = responses[response].span_id
        joined.setdefault(span_id, {})[event.time, repr([*event.attributes.items()])] = event
    return [_with_results(span, joined.get(span.span_id, {})) for span in spans]


def _with_results(span: Span, results: dict[tuple[int, str], Event]) -> Span:
    events = [event for event in span.events if event.name != EVENT] + [results[key] for key in sorted(results)]
    return msgspec.structs.replace(span, events=events)


def _is_evaluator(span: Span, recorders: set[str]) -> bool:
    text = span.attributes.text
    return (
        text("openinference.span.kind") == "EVALUATOR"
        or text("gen_ai.operation.name") in ("evaluate", "evaluation", "scorer_run")
        or (span.name.startswith(("evaluat", EVENT)) and "gen_ai.evaluation.name" in span.attributes)
        or (span.span_id in recorders and _EVALUATOR_NAME.match(span.name) is not None)
    )


def is_result(event: Event) -> bool:
    """In `hold` mode we add such events ourselves, and another instance may read them."""
    return event.name == EVENT and "firstfault.check" not in event.attributes


def set_evaluators_aside(family: Family, results: Results) -> set[Step]:
    """An evaluator's failures are not the agent's, and its judge's verdict is not the agent's answer. Returns them."""
    recorders = {span_id for span_id, event in results if is_result(event)}
    evaluators = {step for step in family.steps if step.kind is SPAN and _is_evaluator(step.span, recorders)}
    if not evaluators:
        return evaluators
    inside = {step for step in family.steps if not evaluators.isdisjoint(family.ancestors(step))}
    # With no agent step outside them, these spans are a harness, and what they hold is the run under test.
    harness = all(step.kind is SPAN or step in inside for step in family.steps)
    for step in evaluators if harness else evaluators | inside:
        make_plain(step)
        step.error = step.stop = None
    return evaluators
