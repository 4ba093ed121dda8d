"""The OpenAI Agents SDK, whose own trace three instrumentations each turn into spans."""

from bisect import bisect_left

from firstfault.dialects.dialect import Family, make_plain, started
from firstfault.dialects.genai import OPERATION, GenAI
from firstfault.dialects.openinference import OpenInference
from firstfault.dialects.openllmetry import OpenLLMetry
from firstfault.otlp.span import Span
from firstfault.run.messages import Messages
from firstfault.run.step import AGENT, HANDOFF, MODEL, TOOL, Step, Stop
from firstfault.values.content import NOT_RECORDED, OBJECT_TEXT, Missing

_RESULT_KEYS = ("output.value", "gen_ai.tool.call.result", "traceloop.entity.output")


class _Quirks(GenAI):
    def recognise(self, span: Span) -> Step | None:
        step = super().recognise(span)
        text = span.attributes.text
        if step is None or step.kind is MODEL:
            return step
        if text(OPERATION) in ("handoff", "agent_handoff"):
            target = text("gen_ai.handoff.to_agent")
            step.kind, step.name, step.targets = HANDOFF, span.name, () if target in ("", "unknown") else (target,)
        elif step.kind is AGENT and not (text("agent.name") or text("gen_ai.agent.name")):
            make_plain(step)  # The span for the SDK's trace as a whole.
        return step

    def review(self, steps: list[Step], family: Family) -> None:
        if unaddressed := [step for step in steps if step.kind is HANDOFF and not step.targets]:
            _address(unaddressed, sorted([step for step in steps if step.kind is AGENT], key=started))
        if silent := [step for step in steps if step.kind is TOOL and self._has_no_result(step)]:
            _mark_waiting(silent, family)

    def _has_no_result(self, tool: Step) -> bool:
        attributes = tool.span.attributes
        if tool.error is not None or tool.span.dropped_attributes or any(key in attributes for key in _RESULT_KEYS):
            return False
        return self.input(tool) is not NOT_RECORDED

    def reply(self, step: Step) -> Messages:
        """One instrumentation records a tool call as a text, which holds the Python object."""
        reply = super().reply(step)
        if not isinstance(reply, Missing) and any("ResponseFunctionToolCall(" in message.text for message in reply):
            return OBJECT_TEXT
        return reply


def _address(handoffs: list[Step], agents: list[Step]) -> None:
    """OpenLLMetry names a handoff's span before the SDK has chosen the target, which is the next agent to start."""
    for handoff in handoffs:
        position = bisect_left(agents, started(handoff), key=started)
        if position < len(agents):
            handoff.targets = (agents[position].name,)
        else:
            make_plain(handoff)


def _mark_waiting(tools: list[Step], family: Family) -> None:
    """A call that needs approval gets a green span with no result, and its agent's run ends there."""
    last_model: dict[Step | None, int] = {}
    for model in family.steps:
        if model.kind is MODEL:
            agent = family.enclosing(model, AGENT)
            last_model[agent] = max(last_model.get(agent, 0), model.span.start)
    for tool in tools:
        agent = family.enclosing(tool, AGENT)
        if agent and agent in last_model and last_model[agent] < tool.span.start:
            tool.stop = Stop.PAUSED


class OpenAIAgents(_Quirks, OpenLLMetry):
    """OpenLLMetry's instrumentation and OpenTelemetry's, which have shared a scope name."""

    def prompt(self, step: Step) -> Messages:
        """OpenLLMetry lists a call under its item id, and the result under the call id. Order pairs them again."""
        messages = super().prompt(step)
        if not isinstance(messages, Missing):
            added = messages[step.carried :]
            calls = [call for message in added for call in message.calls]
            responses = [response for message in added for response in message.responses]
            if len(calls) == len(responses) and {c.id for c in calls}.isdisjoint([r.id for r in responses]):
                for call, response in zip(calls, responses, strict=True):
                    call.id = response.id
        return messages


class OpenAIAgentsOpenInference(_Quirks, OpenInference):
    pass
