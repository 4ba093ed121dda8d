"""The OpenTelemetry GenAI conventions, from v1.36 on.

Content may be in span attributes, in span events or in log records; logs were joined to their spans as events.
"""

import re
from typing import Any

from firstfault.dialects import evaluations
from firstfault.dialects.events import CHOICE, PROMPT_EVENTS, REPLY_EVENTS, event_field, event_messages
from firstfault.dialects.messages import read_messages, unwrap_blocks
from firstfault.dialects.model_calls import ModelCalls
from firstfault.dialects.prompts import instructions_in, read_prompt
from firstfault.otlp.span import Span
from firstfault.run.messages import Messages
from firstfault.run.step import AGENT, MODEL, RETRIEVAL, SPAN, TOOL, WORKFLOW, Step
from firstfault.values.content import DROPPED, NOT_RECORDED, Missing, decode

OPERATION = "gen_ai.operation.name"
LATEST = "genai"
V1_36 = "genai-v1.36"

# The last two are Semantic Kernel's.
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "chat.completions", "chat.streaming_completions")
# For each operation: its kind, and the attributes with its name and id.
_OPERATIONS = {
    "execute_tool": (TOOL, "gen_ai.tool.name", "gen_ai.tool.call.id"),
    "invoke_agent": (AGENT, "gen_ai.agent.name", "gen_ai.agent.id"),
    "invoke_workflow": (WORKFLOW, "gen_ai.workflow.name", "workflow.id"),
    "retrieval": (RETRIEVAL, "gen_ai.data_source.id", ""),
    **dict.fromkeys(_MODEL_OPERATIONS, (MODEL, "gen_ai.request.model", "gen_ai.response.id")),
}
_DETAILS = "gen_ai.client.inference.operation.details"
_TOOL_FINISH = re.compile("tool_call|tool-call|tool_use|function_call")


class GenAI(ModelCalls):
    def recognise(self, span: Span) -> Step | None:
        attributes = span.attributes
        operation = attributes.text(OPERATION)
        keys = attributes.wire
        convention = LATEST if "gen_ai.provider.name" in keys else V1_36 if "gen_ai.system" in keys else ""
        if operation not in _OPERATIONS:
            return Step(SPAN, span.name, span, self, convention)
        kind, name_key, id_key = _OPERATIONS[operation]
        step_id = attributes.text(id_key)
        name = attributes.text(name_key) or (kind is AGENT and step_id) or span.name.removeprefix(f"{operation} ")
        return Step(kind, name, span, self, convention, step_id)

    def input(self, step: Step) -> Any:
        if step.kind is RETRIEVAL:
            return decode(recorded(step.span, "gen_ai.retrieval.query.text"))
        if step.kind is not TOOL:
            return NOT_RECORDED
        arguments = recorded(step.span, "gen_ai.tool.call.arguments")
        if type(arguments) is Missing:
            # Strands puts a tool's arguments in the event that elsewhere holds a result.
            return decode(event_field(step.span, "gen_ai.tool.message", "content") or arguments)
        return decode(arguments)

    def output(self, step: Step) -> Any:
        if step.kind is RETRIEVAL:
            return decode(recorded(step.span, "gen_ai.retrieval.documents"))
        if step.kind is not TOOL:
            return NOT_RECORDED
        result = recorded(step.span, "gen_ai.tool.call.result")
        if type(result) is Missing:
            result = event_field(step.span, CHOICE, "message") or result
        return unwrap_blocks(decode(result))

    def prompt(self, step: Step) -> Messages:
        listed = recorded(step.span, "gen_ai.input.messages")
        if type(listed) is Missing:
            return event_messages(step.span, PROMPT_EVENTS) or listed
        return read_prompt(step, listed)

    def reply(self, step: Step) -> Messages:
        listed = recorded(step.span, "gen_ai.output.messages")
        return (event_messages(step.span, REPLY_EVENTS) or listed) if type(listed) is Missing else read_messages(listed)

    def instructions(self, step: Step) -> str:
        told = recorded(step.span, "gen_ai.system_instructions")
        return "" if type(told) is Missing else instructions_in(told)

    def asked_for_tools(self, step: Step) -> bool:
        return _TOOL_FINISH.search(str(step.span.attributes.get("gen_ai.response.finish_reasons"))) is not None

    def continues_stored_conversation(self, step: Step) -> bool:
        keys = step.span.attributes.wire
        return "gen_ai.request.previous_response.id" in keys or "gen_ai.request.previous_response_id" in keys

    def in_session(self, step: Step) -> bool:
        return super().in_session(step) or "gen_ai.conversation.id" in step.span.attributes


def recorded(span: Span, key: str) -> Any:
    """An attribute of a span or, failing that, of one of its events; else the reason why it is missing."""
    value = span.attributes.get(key)
    if value is not None:
        return value
    for event in span.events:
        if event.name == evaluations.EVENT:
            continue  # What it holds is the evaluator's.
        if key in event.attributes.wire:
            return event.attributes.get(key)
        if event.name == _DETAILS and type(event.body) is dict and key in event.body:
            return event.body[key]
    return DROPPED if span.dropped_attributes else NOT_RECORDED
