"""smolagents, through OpenInference. An agent answers by calling a tool, often from code that the model wrote."""

from typing import Any

from firstfault.dialects.dialect import Family, make_plain
from firstfault.dialects.openinference import OpenInference
from firstfault.dialects.openllmetry import unwrap_call
from firstfault.otlp.span import Span
from firstfault.run.messages import Message, Messages
from firstfault.run.step import AGENT, MODEL, TOOL, Step
from firstfault.values.content import Missing, as_text


class Smolagents(OpenInference):
    def recognise(self, span: Span) -> Step | None:
        step = super().recognise(span)
        if step and step.kind is AGENT:
            step.name = step.name.removesuffix(".run")
        return step

    def review(self, steps: list[Step], family: Family) -> None:
        for tool in steps:
            if tool.kind is TOOL and tool.name == "final_answer" and tool.error is None:
                turn = family.parent(tool)
                if models := [step for step in (family.children(turn) if turn else ()) if step.kind is MODEL]:
                    models[-1].reader = _Answering(tool)
                make_plain(tool)

    def input(self, step: Step) -> Any:
        value = super().input(step)
        return value.get("task", value) if step.kind is AGENT and type(value) is dict else unwrap_call(value)


class _Answering(OpenInference):
    """For the model call that led to the answer, whose reply is what the user was given."""

    def __init__(self, answer: Step) -> None:
        self._answer = answer

    def reply(self, step: Step) -> Messages:
        value = self._answer.output
        if isinstance(value, Missing):
            return value
        return [Message("assistant", as_text(value), whole=False)]
