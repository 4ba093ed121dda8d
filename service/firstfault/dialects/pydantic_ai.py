"""Pydantic AI: the names that it used before the GenAI conventions had any, its output tools and its deferred calls."""

import re
from typing import Any

import msgspec

from firstfault.dialects.dialect import Family
from firstfault.dialects.events import CHOICE, PROMPT_EVENTS
from firstfault.dialects.genai import OPERATION, GenAI
from firstfault.dialects.messages import read_messages, unwrap_blocks
from firstfault.otlp.span import Span
from firstfault.run.messages import Call, Message, Messages, calls_in
from firstfault.run.step import AGENT, MODEL, TOOL, Step, Stop
from firstfault.values.content import NOT_RECORDED, Missing, as_text, decode

SCOPE = "pydantic-ai"
CONVENTION = "pydantic-ai-v1"
_PARAMETERS = "model_request_parameters"
_NO_OUTPUT_TOOLS = re.compile(r'"output_tools": ?\[\]')
_DEFERRED_KINDS = ("unapproved", "external")


class _Tool(msgspec.Struct):
    name: str
    kind: str = ""
    outer_typed_dict_key: str | None = None


class _Parameters(msgspec.Struct):
    function_tools: list[_Tool] = []
    output_tools: list[_Tool] = []


def _parameters(text: str) -> _Parameters:
    try:
        return msgspec.json.decode(text, type=_Parameters)
    except (ValueError, RecursionError):
        return _Parameters(output_tools=[_Tool("final_result")])  # Not recorded, or cut short: go by the default name.


class PydanticAI(GenAI):
    markers = ("gen_ai.tool.name", "agent_name")

    def recognise(self, span: Span) -> Step | None:
        text, keys = span.attributes.text, span.attributes.wire
        step = super().recognise(span)
        if OPERATION not in keys and "gen_ai.tool.name" in keys:
            step = Step(TOOL, text("gen_ai.tool.name"), span, self, CONVENTION, text("gen_ai.tool.call.id"))
        elif OPERATION not in keys and "agent_name" in keys:
            step = Step(AGENT, text("agent_name"), span, self, CONVENTION)
        if step and "pydantic_ai.tool.deferral.name" in keys:
            step.stop = Stop.PAUSED
        return step

    def review(self, steps: list[Step], family: Family) -> None:
        """A run that ends to wait for an approval or an outside result has no span for the call that waits."""
        for agent in steps:
            if agent.kind is not AGENT or agent.error is not None:
                continue
            result = agent.span.attributes.text("final_result")
            if not result or '"approvals"' in result:
                models = [child for child in family.children(agent) if child.kind is MODEL]
                if models and self._asked_for_deferred_tool(models[-1]):
                    agent.stop = agent.stop or Stop.PAUSED

    def _asked_for_deferred_tool(self, model: Step) -> bool:
        offered = _parameters(model.span.attributes.text(_PARAMETERS)).function_tools
        deferred = {tool.name for tool in offered if tool.kind in _DEFERRED_KINDS}
        return bool(deferred) and any(call.name in deferred for call in calls_in(self._said(model)))

    def input(self, step: Step) -> Any:
        old = step.span.attributes.get("tool_arguments")
        return super().input(step) if old is None else decode(old)

    def output(self, step: Step) -> Any:
        old = step.span.attributes.get("final_result" if step.kind is AGENT else "tool_response")
        return super().output(step) if old is None else unwrap_blocks(decode(old))

    def prompt(self, step: Step) -> Messages:
        return _listed_events(step, reply=False) if "events" in step.span.attributes else super().prompt(step)

    def _said(self, step: Step) -> Messages:
        return _listed_events(step, reply=True) if "events" in step.span.attributes else super().reply(step)

    def reply(self, step: Step) -> Messages:
        """A model gives a structured answer by calling an output tool, which runs nothing."""
        said = self._said(step)
        if not (answer := _answer(step, said)):
            return said
        call, key = answer
        value = decode(call.content)
        if type(value) is Missing:
            return value
        value = value.get(key, value) if key and type(value) is dict else value
        return [Message("assistant", as_text(value))]

    def asked_for_tools(self, step: Step) -> bool:
        return super().asked_for_tools(step) and not _answer(step, self._said(step))


def _answer(model: Step, said: Messages) -> tuple[Call, str | None] | None:
    """The call of an output tool, and the key that it wraps an answer in which is no object."""
    if not (calls := calls_in(said)) or _NO_OUTPUT_TOOLS.search(text := model.span.attributes.text(_PARAMETERS)):
        return None
    keys = {tool.name: tool.outer_typed_dict_key for tool in _parameters(text).output_tools}
    return next(((call, keys[call.name]) for call in calls if call.name in keys), None)


def _listed_events(step: Step, *, reply: bool) -> Messages:
    """Its first format: the v1.36 events, as a JSON list in one attribute."""
    events = decode(step.span.attributes.get("events"))
    if type(events) is not list:
        return events if type(events) is Missing else NOT_RECORDED
    named = [(str(event.get("event.name")), event) for event in events if type(event) is dict]
    if reply:
        listed = [event.get("message") for name, event in named if name == CHOICE]
    else:
        listed = [event for name, event in named if name in PROMPT_EVENTS]
    return read_messages(listed) if listed else NOT_RECORDED
