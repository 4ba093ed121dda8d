"""CrewAI, through OpenInference. An agent's span is one task, and is named after the method that ran it."""

from typing import Any

from firstfault.dialects.openinference import OpenInference
from firstfault.otlp.span import Span
from firstfault.run.step import AGENT, Step
from firstfault.values.content import NOT_RECORDED, decode_text


class CrewAI(OpenInference):
    def recognise(self, span: Span) -> Step | None:
        step = super().recognise(span)
        if step and step.kind is AGENT:
            step.name = span.attributes.text("graph.node.id") or step.name.removesuffix("._execute_core")
        return step

    def input(self, step: Step) -> Any:
        return NOT_RECORDED if step.kind is AGENT else super().input(step)  # It holds the agent's settings.

    def output(self, step: Step) -> Any:
        value = super().output(step)
        if step.kind is AGENT and type(value) is dict and type(value.get("raw")) is str:
            return decode_text(value["raw"], whole=True)
        return value
