"""OpenInference."""

from typing import Any

from firstfault.dialects import langchain
from firstfault.dialects.genai import GenAI, recorded
from firstfault.dialects.messages import read_flattened
from firstfault.dialects.prompts import read_flattened_prompt
from firstfault.otlp.span import Span
from firstfault.run.messages import Messages
from firstfault.run.step import AGENT, HANDOFF, MODEL, RETRIEVAL, SPAN, TOOL, Step
from firstfault.values.content import NOT_RECORDED, REDACTED, Missing, decode

KIND = "openinference.span.kind"
CONVENTION = "openinference"
_WRAPPERS = frozenset({"message", "tool_call", "message_content"})
_HANDOFF_PREFIX = "handoff to "


class OpenInference(GenAI):
    def recognise(self, span: Span) -> Step | None:
        attributes = span.attributes
        match attributes.text(KIND):
            case "":
                return super().recognise(span)
            case "LLM":
                name = attributes.text("llm.model_name") or span.name
                return Step(MODEL, name, span, self, CONVENTION, attributes.text("gen_ai.response.id"))
            case "TOOL" if span.name.startswith(_HANDOFF_PREFIX):
                return Step(HANDOFF, span.name, span, self, CONVENTION, targets=(span.name[len(_HANDOFF_PREFIX) :],))
            case "TOOL":
                call_id = attributes.text("tool.id") or attributes.text("gen_ai.tool.call.id")
                call_id = call_id or str(_metadata(span).get("lc_tool_call_id") or "")
                return Step(TOOL, attributes.text("tool.name") or span.name, span, self, CONVENTION, call_id)
            case "RETRIEVER":
                return Step(RETRIEVAL, span.name, span, self, CONVENTION)
            case "AGENT" | "CHAIN" as kind if name := _agent_name(span, kind):
                return Step(AGENT, name, span, self, CONVENTION, attributes.text("gen_ai.agent.id"))
        return Step(SPAN, span.name, span, self, CONVENTION)

    def input(self, step: Step) -> Any:
        value = decode(recorded(step.span, "input.value"))
        return super().input(step) if value is NOT_RECORDED else _unless_graph_state(value)

    def output(self, step: Step) -> Any:
        if step.kind is RETRIEVAL and (documents := _documents(step.span)):
            return documents
        value = decode(recorded(step.span, "output.value"))
        if value is NOT_RECORDED:
            return super().output(step)
        return langchain.unwrap_result(value) if step.kind is TOOL else _unless_graph_state(value)

    def prompt(self, step: Step) -> Messages:
        if step.kind is not MODEL:  # Other spans repeat just the first message of the state.
            return super().prompt(step)
        messages = read_flattened_prompt(step, "llm.input_messages.", _WRAPPERS)
        return _unless_hidden(messages, step, "input.value") or super().prompt(step)

    def reply(self, step: Step) -> Messages:
        if step.kind is not MODEL:
            return langchain.last_reply(decode(step.span.attributes.get("output.value"))) or super().reply(step)
        messages = read_flattened(step.span, "llm.output_messages.", _WRAPPERS)
        return _unless_hidden(messages, step, "output.value") or super().reply(step)

    def asked_for_tools(self, step: Step) -> bool:
        return step.span.attributes.text("llm.finish_reason").startswith("tool")

    def continues_stored_conversation(self, step: Step) -> bool:
        parameters = decode(step.span.attributes.get("llm.invocation_parameters"))
        return type(parameters) is dict and bool(
            parameters.get("previous_response_id") or parameters.get("conversation")
        )


def _unless_hidden(messages: Messages, step: Step, key: str) -> Messages | None:
    if messages is not NOT_RECORDED:
        return messages
    return REDACTED if step.span.attributes.get(key) == "__REDACTED__" else None


def _metadata(span: Span) -> dict[str, Any]:
    metadata = decode(span.attributes.get("metadata"))
    return metadata if type(metadata) is dict else {}


def _agent_name(span: Span, kind: str) -> str:
    if name := span.attributes.text("agent.name") or span.attributes.text("gen_ai.agent.name"):
        return name if kind == "AGENT" else ""
    metadata = span.attributes.text("metadata")
    # In LangGraph the graph is the agent, though its kind is CHAIN; any node with "agent" in its name gets AGENT.
    if '"langgraph_node"' in metadata:
        return ""
    if '"langgraph"' in metadata or '"langchain_create_agent"' in metadata:
        return span.name
    return span.name if kind == "AGENT" and span.name != "Agent workflow" else ""


def _unless_graph_state(value: Any) -> Any:
    """A graph's input and output are its whole message state. Its model calls say what was asked and answered."""
    return NOT_RECORDED if type(value) is dict and type(value.get("messages")) is list else value


def _documents(span: Span) -> list[Any] | Missing:
    documents: list[Any] = []
    while True:
        prefix = f"retrieval.documents.{len(documents)}.document."
        fields = {key: span.attributes.get(prefix + key) for key in ("id", "content", "score", "metadata")}
        if not any(value is not None for value in fields.values()):
            return documents
        documents.append({key: value for key, value in fields.items() if value is not None})
