"""Mastra: the spans of its observability package, and the method spans of the telemetry that came before it."""

from typing import Any

from firstfault.dialects import vercel
from firstfault.dialects.dialect import Dialect, Family, make_plain
from firstfault.dialects.genai import GenAI
from firstfault.dialects.messages import read_own_calls
from firstfault.otlp.span import Span
from firstfault.run.messages import Message, Messages
from firstfault.run.step import AGENT, MODEL, SPAN, TOOL, Reader, Step
from firstfault.values.content import NOT_RECORDED, Missing, decode

TYPE = "mastra.span.type"
COMPONENT = "componentName"
CONVENTION = "mastra"
LEGACY_CONVENTION = "mastra-legacy"
_AGENT_METHODS = frozenset(f"agent.{verb}{form}" for verb in ("generate", "stream") for form in ("", "Legacy", "VNext"))
_TOOL_FAILED = "TOOL_EXECUTION_FAILED"


class Mastra(GenAI):
    def recognise(self, span: Span) -> Step | None:
        step = super().recognise(span)
        if step:
            step.convention = CONVENTION
        return step

    def review(self, steps: list[Step], family: Family) -> None:
        """Mastra's `chat` span is the agent's whole loop. The model calls are the steps inside it."""
        for loop in [step for step in steps if step.kind is MODEL]:
            calls = [child for child in family.children(loop) if child.span.attributes.text(TYPE) == "model_step"]
            reader = _ModelStep(loop)
            for call in calls:
                call.kind, call.name, call.reader = MODEL, loop.name, reader
                for attempt in family.children(call):
                    if attempt.span.attributes.text(TYPE) == "model_inference":
                        attempt.error = None  # The call fails if its last attempt does.
            if calls:
                make_plain(loop)

    def output(self, step: Step) -> Any:
        if step.kind is AGENT:
            return _answer(decode(step.span.attributes.get("mastra.agent_run.output")))
        return super().output(step)


class _ModelStep(Reader):
    def __init__(self, loop: Step) -> None:
        self._loop = loop

    def prompt(self, step: Step) -> Messages:
        """The loop's prompt: a step's own is only a preview, with placeholders for calls and results."""
        return self._loop.prompt

    def reply(self, step: Step) -> Messages:
        output = decode(step.span.attributes.get("mastra.model_step.output"))
        if type(output) is not dict:
            return output if type(output) is Missing else NOT_RECORDED
        listed = output["toolCalls"] if type(output.get("toolCalls")) is list else []
        calls = read_own_calls(listed)
        return [Message("assistant", text if type(text := output.get("text")) is str else "", calls)]

    def continues_stored_conversation(self, step: Step) -> bool:
        shown = not isinstance(step.prompt, Missing) and any(message.calls for message in step.prompt)
        return not shown and "[tool: " in step.span.attributes.text("mastra.model_step.input")


class LegacyMastra(Dialect):
    """Below an agent's method, the Vercel AI SDK records the model and tool calls."""

    def recognise(self, span: Span) -> Step | None:
        if span.name in _AGENT_METHODS:
            return Step(AGENT, span.attributes.text(COMPONENT) or span.name, span, self, LEGACY_CONVENTION)
        return Step(SPAN, span.name, span, self, LEGACY_CONVENTION) if span.name.startswith("agent.") else None

    def review(self, steps: list[Step], family: Family) -> None:
        for step in family.steps:
            if step.convention != vercel.CONVENTION:
                continue
            if step.kind is AGENT and (parent := family.parent(step)) and parent.reader is self:
                step.name = parent.name if parent.kind is AGENT else step.name  # The two now merge as twins.
            elif step.kind is TOOL and _TOOL_FAILED in step.span.attributes.text("ai.toolCall.result"):
                # Mastra catches a tool's exception, and returns it as the result.
                result = step.reader.output(step)
                step.error = _TOOL_FAILED if type(result) is dict and result.get("code") == _TOOL_FAILED else step.error

    def output(self, step: Step) -> Any:
        return (
            _answer(decode(step.span.attributes.get(f"{step.span.name}.result")))
            if step.kind is AGENT
            else NOT_RECORDED
        )


def _answer(result: Any) -> Any:
    if type(result) is dict:
        return result.get("object") or result.get("text") or NOT_RECORDED
    return result if type(result) is Missing else NOT_RECORDED
