"""OpenLLMetry: its own span kinds, and the flattened prompts that it wrote before it moved to the GenAI conventions."""

from typing import Any

from firstfault.dialects import langchain
from firstfault.dialects.genai import OPERATION, GenAI
from firstfault.dialects.messages import read_flattened
from firstfault.dialects.prompts import read_flattened_prompt
from firstfault.otlp.span import Span
from firstfault.run.messages import Messages
from firstfault.run.step import AGENT, MODEL, SPAN, TOOL, WORKFLOW, Step
from firstfault.values.content import NOT_RECORDED, UNNAMED, decode

KIND = "traceloop.span.kind"
REQUEST_TYPE = "llm.request.type"
CONVENTION = "openllmetry"
_CALL_KEYS = {"args", "kwargs", "sanitize_inputs_outputs"}
_KINDS = {"tool": TOOL, "agent": AGENT, "workflow": WORKFLOW}


def unwrap_call(value: Any) -> Any:
    """The arguments of a wrapped function. Those passed by position have lost their names."""
    if type(value) is not dict or not {"args", "kwargs"} <= value.keys() <= _CALL_KEYS:
        return value
    positional, named = value["args"], value["kwargs"]
    if not positional:
        return named
    return positional[0] if type(positional) is list and len(positional) == 1 and not named else UNNAMED


class OpenLLMetry(GenAI):
    def recognise(self, span: Span) -> Step | None:
        attributes = span.attributes
        step = super().recognise(span) if OPERATION in attributes.wire else None
        if step is None or step.kind is SPAN:
            if attributes.text(REQUEST_TYPE) in ("chat", "completion"):
                name = attributes.text("gen_ai.request.model") or span.name
                step = Step(MODEL, name, span, self, id=attributes.text("gen_ai.response.id"))
            elif kind := _KINDS.get(attributes.text(KIND)):
                name = attributes.text(f"gen_ai.{kind}.name") or attributes.text("traceloop.entity.name")
                step = Step(kind, name or span.name.removesuffix(f".{kind}"), span, self)
            else:
                step = Step(SPAN, span.name, span, self)
        if KIND in attributes.wire or REQUEST_TYPE in attributes.wire:
            step.convention = CONVENTION
        if step.kind is TOOL and not step.id:
            step.id = attributes.text("traceloop.association.properties.lc_tool_call_id")
        return step

    def input(self, step: Step) -> Any:
        value = super().input(step)
        if value is NOT_RECORDED and step.kind in (TOOL, SPAN):
            value = decode(step.span.attributes.get("traceloop.entity.input"))
        return langchain.unwrap_arguments(unwrap_call(value))

    def output(self, step: Step) -> Any:
        value = super().output(step)
        if value is NOT_RECORDED:
            value = decode(step.span.attributes.get("traceloop.entity.output"))
        if step.kind not in (TOOL, SPAN) and type(value) is dict and "outputs" in value:
            return NOT_RECORDED  # A graph's whole state. Its model calls say what was answered.
        return langchain.unwrap_result(value)

    def prompt(self, step: Step) -> Messages:
        messages = super().prompt(step)
        return read_flattened_prompt(step, "gen_ai.prompt.") if messages is NOT_RECORDED else messages

    def reply(self, step: Step) -> Messages:
        messages = super().reply(step)
        if messages is NOT_RECORDED and step.kind is AGENT:
            state = decode(step.span.attributes.get("traceloop.entity.output"))
            return (type(state) is dict and langchain.last_reply(state.get("outputs"))) or messages
        return read_flattened(step.span, "gen_ai.completion.") if messages is NOT_RECORDED else messages
