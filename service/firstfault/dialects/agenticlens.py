"""AgenticLens's OTLP export. It has no agent spans: each span names its agent, and retries are spans of their own."""

from typing import Any

from firstfault.dialects.model_calls import ModelCalls
from firstfault.otlp.span import Span
from firstfault.run.messages import Message, Messages
from firstfault.run.step import HANDOFF, MODEL, RETRIEVAL, SPAN, TOOL, Step
from firstfault.values.content import Missing, as_text, decode

SPAN_TYPE = "agenticlens.span_type"
CONVENTION = "agenticlens"
_KINDS = {
    "tool_call": TOOL,
    "model_call": MODEL,
    "planning": MODEL,
    "final_response": MODEL,
    "retrieval": RETRIEVAL,
    "delegation": HANDOFF,
}
_TARGETS = ("to_agent", "target_agent", "handoff.to", "handoff_to")


class AgenticLens(ModelCalls):
    def recognise(self, span: Span) -> Step | None:
        text = span.attributes.text
        declared = text(SPAN_TYPE)
        kind = _KINDS.get(declared, SPAN)
        name = text("agenticlens.tool_name" if kind is TOOL else "gen_ai.request.model") or span.name
        step = Step(kind, name, span, self, CONVENTION, actor=text("agenticlens.agent_name"))
        step.is_retry, step.validates = declared == "retry", declared == "validation"
        if kind is HANDOFF:
            step.sender, step.targets = step.actor, tuple(filter(None, map(text, _TARGETS)))[:1]
        return step

    def input(self, step: Step) -> Any:
        return decode(step.span.attributes.get("agenticlens.input_data"))

    def output(self, step: Step) -> Any:
        return decode(step.span.attributes.get("agenticlens.output_data"))

    def reply(self, step: Step) -> Messages:
        output = self.output(step)
        if isinstance(output, Missing):
            return output
        return [Message("assistant", as_text(output))]
