"""The Vercel AI SDK's own attributes, versions 4 to 6. Version 7 follows the GenAI conventions."""

from typing import Any

from firstfault.dialects.genai import GenAI, recorded
from firstfault.dialects.messages import read_own_calls, unwrap_blocks
from firstfault.dialects.prompts import read_prompt
from firstfault.otlp.span import Span
from firstfault.run.messages import Message, Messages
from firstfault.run.step import AGENT, MODEL, SPAN, TOOL, Step
from firstfault.values.content import DROPPED, NOT_RECORDED, Missing, decode

OPERATION = "ai.operationId"
CONVENTION = "vercel-ai"
_AGENT_OPERATIONS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


class Vercel(GenAI):
    def recognise(self, span: Span) -> Step | None:
        text = span.attributes.text
        operation = text(OPERATION)
        if operation == "ai.toolCall":
            return Step(TOOL, text("ai.toolCall.name") or span.name, span, self, CONVENTION, text("ai.toolCall.id"))
        if operation.endswith((".doGenerate", ".doStream")):
            return Step(MODEL, text("ai.model.id") or span.name, span, self, CONVENTION, text("ai.response.id"))
        if operation in _AGENT_OPERATIONS:
            return Step(AGENT, text("ai.telemetry.functionId") or operation, span, self, CONVENTION)
        return Step(SPAN, span.name, span, self, CONVENTION)

    def input(self, step: Step) -> Any:
        span = step.span
        return decode(span.attributes.get("ai.toolCall.input") or recorded(span, "ai.toolCall.args"))

    def output(self, step: Step) -> Any:
        span = step.span
        return unwrap_blocks(decode(span.attributes.get("ai.toolCall.output") or recorded(span, "ai.toolCall.result")))

    def prompt(self, step: Step) -> Messages:
        return read_prompt(step, recorded(step.span, "ai.prompt.messages"))

    def reply(self, step: Step) -> Messages:
        if step.span.dropped_attributes:
            return DROPPED
        attributes = step.span.attributes
        text = attributes.text("ai.response.text") or attributes.text("ai.response.object")
        calls = decode(attributes.get("ai.response.toolCalls"))
        if type(calls) is list:
            own = read_own_calls(calls)
            return [Message("assistant", text, own, whole=False, unanswered=len(calls) - len(own))]
        if type(calls) is Missing and (calls is not NOT_RECORDED or not text):
            return calls
        return [Message("assistant", text, whole=False)]
