"""An application's own spans, read as the `steps` setting says."""

from typing import Any

from firstfault.config.settings import StepMapping
from firstfault.dialects.dialect import Dialect
from firstfault.dialects.messages import read_messages
from firstfault.otlp.patterns import SpanPattern
from firstfault.otlp.span import Span
from firstfault.run.messages import Message, Messages
from firstfault.run.step import Kind, Step
from firstfault.values.content import Missing, decode

CONVENTION = "mapped"


class Mapped(Dialect):
    def __init__(self, mapping: StepMapping) -> None:
        self._mapping = mapping
        self.pattern = SpanPattern([mapping.span] if mapping.span else [], mapping.attributes)

    def recognise(self, span: Span) -> Step | None:
        if not self.pattern.matches(span):
            return None
        mapping, text = self._mapping, span.attributes.text
        name = text(mapping.name_from or "") or span.name
        return Step(Kind(mapping.kind), name, span, self, CONVENTION, text(mapping.call_id_from or ""))

    def input(self, step: Step) -> Any:
        return decode(step.span.attributes.get(self._mapping.input_from or ""))

    def output(self, step: Step) -> Any:
        return decode(step.span.attributes.get(self._mapping.output_from or ""))

    def prompt(self, step: Step) -> Messages:
        return _as_messages(step.span.attributes.get(self._mapping.input_from or ""), "user")

    def reply(self, step: Step) -> Messages:
        return _as_messages(step.span.attributes.get(self._mapping.output_from or ""), "assistant")


def _as_messages(recorded: Any, role: str) -> Messages:
    """Chat messages if that is what the attribute holds; else one message with its text."""
    value = decode(recorded)
    if type(value) is Missing:
        return value
    if type(value) is list and all(type(item) is dict and "role" in item for item in value):
        return read_messages(value)
    return [Message(role, str(recorded), whole=False)]
