"""Google's Agent Development Kit: its first telemetry schema, its second, and OpenInference's instrumentation of it."""

from typing import Any

from firstfault.dialects.dialect import make_plain
from firstfault.dialects.genai import GenAI
from firstfault.dialects.messages import read_messages, unwrap_blocks
from firstfault.dialects.openinference import OpenInference
from firstfault.dialects.prompts import instructions_in, read_prompt
from firstfault.otlp.span import Span
from firstfault.run.messages import Messages
from firstfault.run.step import AGENT, MODEL, TOOL, Step, Stop
from firstfault.values.content import NOT_RECORDED, OBJECT_TEXT, Missing, decode

SCOPE = "gcp.vertex.agent"
EVENT_ID = "gcp.vertex.agent.event_id"
CONVENTION = "google-adk-schema-1"
_ARGUMENTS = "gcp.vertex.agent.tool_call_args"
_RESULT = "gcp.vertex.agent.tool_response"
_REQUEST = "gcp.vertex.agent.llm_request"
_OFF = "{}"
"""What the first schema writes in place of all content that it may not record."""
_ABSENT = "<not specified>"
_RETOLD = "For context:"
"""ADK passes on what other agents said and did as a user message that starts so."""
# ADK answers for a tool that a person must confirm, with an error for the model to read.
_STOPS = {
    "This tool call requires confirmation, please approve or reject.": Stop.PAUSED,
    "This tool call is rejected.": Stop.CANCELLED,
}


def _unwrap(result: Any) -> Any:
    """A model takes only objects, so ADK puts any other result under one key."""
    if type(result) is dict and result.keys() == {"result"}:
        inner = result["result"]
        if inner in (_ABSENT, "<not serializable>"):
            return NOT_RECORDED
        return decode(inner) if type(inner) is str and inner[:1] in ("{", "[") else inner
    return OBJECT_TEXT if result == "<not serializable>" else unwrap_blocks(result)


class _Quirks(GenAI):
    """What ADK does under any convention."""

    def recognise(self, span: Span) -> Step | None:
        step = super().recognise(span)
        if step and step.kind is TOOL:
            text = span.attributes.text
            result = text("gen_ai.tool.call.result") or text(_RESULT) or text("output.value")
            step.stop = next((stop for words, stop in _STOPS.items() if words in result[:300]), None)
            step.id = "" if step.id == _ABSENT else step.id
        if step and span.name == "execute_tool (merged)":  # It repeats the results of parallel calls.
            make_plain(step)
        return step

    def output(self, step: Step) -> Any:
        value = super().output(step)
        if type(value) is dict and "response" in value and value.keys() <= {"id", "name", "response"}:
            value = value["response"] if value.get("name") == step.name else value
        return _unwrap(value) if step.kind is TOOL else value

    def prompt(self, step: Step) -> Messages:
        messages = super().prompt(step)
        for message in () if isinstance(messages, Missing) else messages[step.carried :]:
            if message.role == "user" and message.text.startswith(_RETOLD):
                message.role = "context"
            for response in message.responses:
                response.content = _unwrap(decode(response.content))
        return messages

    def continues_stored_conversation(self, step: Step) -> bool:
        """Another agent's calls of an earlier turn are retold in prose, where they cannot be read as calls."""
        roles = [] if isinstance(step.prompt, Missing) else [message.role for message in step.prompt]
        return "context" in roles and "user" in roles[roles.index("context") :]

    def in_session(self, step: Step) -> bool:
        return True


class _FirstSchema(GenAI):
    markers = ("call_llm", "agent_run [")

    def recognise(self, span: Span) -> Step | None:
        if span.name == "call_llm":
            return Step(MODEL, span.attributes.text("gen_ai.request.model") or span.name, span, self, CONVENTION)
        if span.name.startswith("agent_run ["):
            return Step(AGENT, span.name[len("agent_run [") : -1], span, self, CONVENTION)
        step = super().recognise(span)
        if step and _ARGUMENTS in span.attributes.wire:
            step.convention = CONVENTION
        return step

    def input(self, step: Step) -> Any:
        return self._of_tool(step, _ARGUMENTS) if _ARGUMENTS in step.span.attributes else super().input(step)

    def output(self, step: Step) -> Any:
        return self._of_tool(step, _RESULT) if _RESULT in step.span.attributes else super().output(step)

    def _of_tool(self, step: Step, key: str) -> Any:
        text = step.span.attributes.text
        off = text(_ARGUMENTS) in (_OFF, "") and text(_RESULT) in (_OFF, "")
        return NOT_RECORDED if off or step.kind is not TOOL else decode(text(key))

    def prompt(self, step: Step) -> Messages:
        contents = _field(step, _REQUEST, "contents")
        return (contents and read_prompt(step, contents)) or super().prompt(step)

    def instructions(self, step: Step) -> str:
        config = _field(step, _REQUEST, "config")
        told = config.get("system_instruction") if type(config) is dict else None
        return instructions_in(told) if told else super().instructions(step)

    def reply(self, step: Step) -> Messages:
        content = _field(step, "gcp.vertex.agent.llm_response", "content")
        return (content is not None and read_messages(content)) or super().reply(step)


def _field(step: Step, key: str, field: str) -> Any:
    value = decode(step.span.attributes.get(key)) if step.kind is MODEL else None
    if type(value) is Missing and value is not NOT_RECORDED:
        return value
    return value.get(field) if type(value) is dict else None


class GoogleAdk(_Quirks, _FirstSchema):
    """The second schema is the GenAI conventions, to which the first falls back."""


class GoogleAdkOpenInference(_Quirks, OpenInference):
    pass
