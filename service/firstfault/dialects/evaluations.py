"""Evaluation results. Each belongs to the span that it judges, which need not be the span that recorded it."""

from firstfault.otlp.span import Event, Span

EVENT = "gen_ai.evaluation.result"
_RESPONSE_ID = "gen_ai.response.id"


def judged_response(event: Event) -> str:
    """The id of the model response that an evaluation names. Empty for any other event."""
    return event.attributes.text(_RESPONSE_ID) if event.name == EVENT else ""


def response_id(span: Span) -> str:
    return span.attributes.text(_RESPONSE_ID)
