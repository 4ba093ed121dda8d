"""The OpenTelemetry GenAI conventions, from v1.36 on.

Content may be in span attributes, in span events or in log records; logs were joined to their spans as events.
"""

from typing import Any

from firstfault.dialects.messages import read_messages, unwrap_blocks
from firstfault.dialects.model_calls import ModelCalls
from firstfault.otlp.span import Event, Span
from firstfault.run.content import DROPPED, NOT_RECORDED, Missing, decode
from firstfault.run.step import AGENT, MODEL, RETRIEVAL, SPAN, TOOL, WORKFLOW, Message, Messages, Step

OPERATION = "gen_ai.operation.name"
LATEST = "genai"
V1_36 = "genai-v1.36"

# For each operation: its kind, and the attributes with its name and id.
_OPERATIONS = {
    "execute_tool": (TOOL, "gen_ai.tool.name", "gen_ai.tool.call.id"),
    "invoke_agent": (AGENT, "gen_ai.agent.name", "gen_ai.agent.id"),
    "invoke_workflow": (WORKFLOW, "gen_ai.workflow.name", "workflow.id"),
    "retrieval": (RETRIEVAL, "gen_ai.data_source.id", ""),
    **dict.fromkeys(
        ("chat", "text_completion", "generate_content"), (MODEL, "gen_ai.request.model", "gen_ai.response.id")
    ),
}
_PROMPT_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"
_TOOL_FINISHES = ("tool_call", "tool-call", "tool_use", "function_call")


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
            return decode(_event_field(step.span, "gen_ai.tool.message", "content") or arguments)
        return decode(arguments)

    def output(self, step: Step) -> Any:
        if step.kind is RETRIEVAL:
            return decode(recorded(step.span, "gen_ai.retrieval.documents"))
        if step.kind is not TOOL:
            return NOT_RECORDED
        result = recorded(step.span, "gen_ai.tool.call.result")
        if type(result) is Missing:
            result = _event_field(step.span, _CHOICE, "message") or result
        return unwrap_blocks(decode(result))

    def prompt(self, step: Step) -> Messages:
        return _messages(step.span, "gen_ai.input.messages", _PROMPT_EVENTS)

    def reply(self, step: Step) -> Messages:
        return _messages(step.span, "gen_ai.output.messages", {_CHOICE: "assistant"})

    def asked_for_tools(self, step: Step) -> bool:
        reasons = str(step.span.attributes.get("gen_ai.response.finish_reasons"))
        return any(finish in reasons for finish in _TOOL_FINISHES)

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
        if key in event.attributes.wire:
            return event.attributes.get(key)
    return DROPPED if span.dropped_attributes else NOT_RECORDED


def _event_field(span: Span, name: str, key: str) -> Any:
    return next((_fields(event).get(key) for event in span.events if event.name == name), None)


def _fields(event: Event) -> dict[str, Any]:
    """A log record has them in its body; a span event in its attributes, or packed into one."""
    body = event.body or event.attributes.get("gen_ai.event.content")
    if body is None:
        return dict(event.attributes)
    fields = decode(body)
    return fields if type(fields) is dict else {"content": fields}


def _messages(span: Span, key: str, roles: dict[str, str]) -> Messages:
    listed = recorded(span, key)
    if type(listed) is not Missing:
        return read_messages(listed)
    if span.dropped_events:
        return DROPPED
    messages: list[Message] = []
    for event in span.events:
        if role := roles.get(event.name):
            read = _event_message(event, role)
            if isinstance(read, Missing):
                return read
            messages += read
    return messages or listed


def _event_message(event: Event, role: str) -> Messages:
    fields = _fields(event)
    whole = event.body is not None
    if event.name == _CHOICE:
        message = fields.get("message")
        fields = message if type(message) is dict else {"content": message}
    content = fields.get("content")
    if type(content) is str and not whole and content[:1] in '["':
        # Content blocks, as JSON in an event attribute.
        blocks = decode(content)
        if type(blocks) is Missing or (type(blocks) is list and all(type(block) is dict for block in blocks)):
            content, whole = blocks, True
    if type(content) is Missing:
        return content
    if content is None and not fields.get("tool_calls"):
        return NOT_RECORDED  # With content off, these events are still sent.
    return read_messages([{**fields, "role": role, "content": content}], whole=whole)
