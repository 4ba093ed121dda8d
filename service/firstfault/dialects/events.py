"""Content in span events and log records, as the GenAI conventions had it up to v1.36."""

from typing import Any

from firstfault.dialects.messages import read_messages
from firstfault.otlp.span import Event, Span
from firstfault.run.messages import Message, Messages
from firstfault.values.content import DROPPED, NOT_RECORDED, Missing, decode

CHOICE = "gen_ai.choice"
PROMPT_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
REPLY_EVENTS = {CHOICE: "assistant"}


def event_field(span: Span, name: str, key: str) -> Any:
    return next((_fields(event).get(key) for event in span.events if event.name == name), None)


def finish_reasons(span: Span) -> str:
    """Returns that of each choice. These events are sent with content off too."""
    return " ".join([str(_fields(event).get("finish_reason") or "") for event in span.events if event.name == CHOICE])


def event_messages(span: Span, roles: dict[str, str]) -> Messages:
    """One message for each event that `roles` names. The list is empty if there is no such event."""
    if span.dropped_events:
        return DROPPED
    messages: list[Message] = []
    for event in span.events:
        if role := roles.get(event.name):
            read = _message(event, role)
            if isinstance(read, Missing):
                return read
            messages += read
    return messages


def _fields(event: Event) -> dict[str, Any]:
    """A log record has them in its body; a span event in its attributes, or packed into one."""
    body = event.body or event.attributes.get("gen_ai.event.content")
    if body is None:
        return dict(event.attributes)
    fields = decode(body)
    return fields if type(fields) is dict else {"content": fields}


def _message(event: Event, role: str) -> Messages:
    fields = _fields(event)
    whole = event.body is not None
    if event.name == CHOICE and "message" in fields:
        message = fields["message"]
        fields = message if type(message) is dict else {"content": message}
    content = fields.get("content")
    if type(content) is dict and "parts" in content:  # Google logs a whole message, of any role, as the content.
        return read_messages([content], role=role)
    if type(content) is str and not whole and content[:1] in '["':
        # Content blocks, as JSON in an event attribute.
        blocks = decode(content)
        if type(blocks) is Missing or (type(blocks) is list and all(type(block) is dict for block in blocks)):
            content, whole = blocks, True
    if type(content) is Missing:
        return content
    if content == "<elided>" or (content is None and not fields.get("tool_calls")):
        return NOT_RECORDED  # With content off, these events are still sent.
    return read_messages([{**fields, "role": role, "content": content}], whole=whole)
