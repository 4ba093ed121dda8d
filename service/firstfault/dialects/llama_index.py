"""LlamaIndex, through OpenInference, which records each method call with the framework's own objects."""

import re
from typing import Any

from firstfault.dialects.dialect import Family, make_plain
from firstfault.dialects.messages import unwrap_blocks
from firstfault.dialects.openinference import OpenInference
from firstfault.dialects.openllmetry import unwrap_call
from firstfault.otlp.span import Span
from firstfault.run.step import AGENT, MODEL, SPAN, TOOL, Step
from firstfault.values.content import NOT_RECORDED, decode

_AGENT_NAME = re.compile(r"""current_agent_name(?:=|": ?)['"]([^'"]{1,200})['"]""")


class LlamaIndex(OpenInference):
    markers = ("Agent.run", "AgentWorkflow.run")

    def recognise(self, span: Span) -> Step | None:
        step = super().recognise(span)
        if step and step.kind is MODEL and "._prepare_" in span.name:
            make_plain(step)
        elif step and step.kind is SPAN and span.name.endswith(self.markers):
            step.kind, step.name = AGENT, span.name.removesuffix(".run")
        return step

    def review(self, steps: list[Step], family: Family) -> None:
        """An agent's name is only in the events that its steps exchange. A workflow of several keeps its own."""
        for agent in steps:
            if agent.kind is AGENT and agent.span.name.endswith("Agent.run"):
                sides = ("input.value", "output.value")
                texts = (
                    inner.span.attributes.text(side) for inner in (agent, *family.children(agent)) for side in sides
                )
                agent.name = next((found[1] for text in texts if (found := _AGENT_NAME.search(text))), agent.name)

    def input(self, step: Step) -> Any:
        value = NOT_RECORDED if step.kind is AGENT else super().input(step)
        if step.kind is TOOL and type(value) is dict and value.keys() <= {"args", "kwargs"}:
            return unwrap_call({"args": [], "kwargs": {}} | value)
        return value

    def output(self, step: Step) -> Any:
        value = NOT_RECORDED if step.kind is AGENT else super().output(step)
        if step.kind is not TOOL or type(value) is not dict or "raw_output" not in value:
            return value
        result = unwrap_blocks(decode(value["raw_output"]))
        return {"isError": True} if value.get("is_error") is True else result
