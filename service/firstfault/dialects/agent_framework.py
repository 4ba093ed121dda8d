"""Microsoft Agent Framework: its workflow spans, from Python, .NET and Go, and how its agents pause and resume."""

from typing import Any

from firstfault.dialects.dialect import Dialect
from firstfault.dialects.genai import GenAI
from firstfault.otlp.span import Span
from firstfault.run.step import AGENT, EXECUTOR, ROUTE, SEND, SPAN, WORKFLOW, Delivery, EdgeGroup, Step, Stop
from firstfault.values.content import NOT_RECORDED, Missing, decode

SCOPES = ("agent_framework", "Experimental.Microsoft.Agents.AI", "Experimental.Microsoft.Extensions.AI")
CONVENTION = "agent-framework-workflow"
_WORKFLOW_SPANS = ("workflow.run", "workflow.session", "workflow_invoke")
SPAN_NAMES = ("executor.process", "edge_group.process", "message.send", "workflow.build", *_WORKFLOW_SPANS)
"""The first word of each span's name."""

_CONVERSATION = "gen_ai.conversation.id"
_APPROVAL_REQUEST = '"function_approval_request"'
_DELIVERIES = {
    "delivered": Delivery.DELIVERED,
    "buffered": Delivery.BUFFERED,
    "exception": Delivery.EXCEPTION,
    "dropped type mismatch": Delivery.TYPE_MISMATCH,
    "dropped target mismatch": Delivery.TARGET_MISMATCH,
    "dropped condition false": Delivery.CONDITION_FALSE,
    "dropped condition evaluated to false": Delivery.CONDITION_FALSE,
}


class AgentFramework(GenAI):
    def __init__(self) -> None:
        self._workflow = AgentFrameworkWorkflow()

    def recognise(self, span: Span) -> Step | None:
        step = (span.name.startswith(SPAN_NAMES) and self._workflow.recognise(span)) or super().recognise(span)
        if step and step.kind is AGENT and _APPROVAL_REQUEST in span.attributes.text("gen_ai.output.messages"):
            step.stop = Stop.PAUSED
        return step

    def continues_stored_conversation(self, step: Step) -> bool:
        """The framework records a conversation id for a history that the provider keeps, and leaves that unsent."""
        if _CONVERSATION not in step.span.attributes and _CONVERSATION not in (step.agent or step).span.attributes:
            return super().continues_stored_conversation(step)
        return isinstance(step.prompt, Missing) or not any(message.role == "assistant" for message in step.prompt)


class AgentFrameworkWorkflow(Dialect):
    def recognise(self, span: Span) -> Step | None:
        attributes = span.attributes
        keys = attributes.wire
        # These names are plain enough for others to use, so each needs one of the framework's attributes too.
        match span.name.partition(" ")[0]:
            case "executor.process" if "executor.id" in keys:
                return Step(EXECUTOR, attributes.text("executor.id"), span, self, CONVENTION)
            case "edge_group.process":
                return self._route(span)
            case "message.send" if "message.type" in keys or "message.source_id" in keys:
                target = attributes.text("message.destination_executor_id") or attributes.text("message.target_id")
                sender = attributes.text("message.source_id")
                return Step(SEND, span.name, span, self, CONVENTION, sender=sender, targets=(target,) if target else ())
            case "workflow.build" if "workflow.definition" in keys:
                return Step(SPAN, span.name, span, self, CONVENTION)
            case name if name in _WORKFLOW_SPANS and ("workflow.id" in keys or "workflow.name" in keys):
                return Step(WORKFLOW, attributes.text("workflow.name") or name, span, self, CONVENTION)
        return None

    def _route(self, span: Span) -> Step:
        attributes = span.attributes
        status = attributes.text("edge_group.delivery_status").lower().replace("_", " ")
        target = attributes.text("message.target_id")
        step = Step(ROUTE, span.name, span, self, CONVENTION, attributes.text("edge_group.id"))
        step.sender, step.targets = attributes.text("message.source_id"), (target,) if target else ()
        step.delivery = _DELIVERIES.get(status, Delivery.UNRECORDED)
        step.fan_in = step.delivery is Delivery.BUFFERED or "FanIn" in attributes.text("edge_group.type")
        if step.delivery is Delivery.EXCEPTION:
            step.error = ""
        return step

    def input(self, step: Step) -> Any:
        key = "executor.input" if step.kind is EXECUTOR else "message.content"
        return decode(step.span.attributes.get(key))

    def output(self, step: Step) -> Any:
        return decode(step.span.attributes.get("executor.output")) if step.kind is EXECUTOR else NOT_RECORDED

    def continues_stored_conversation(self, step: Step) -> bool:
        """A workflow that asked for outside input goes on in a new trace, at the executor that gets the response."""
        return step.span.attributes.text("message.type") in ("MessageType.RESPONSE", "response")

    def edge_groups(self, step: Step) -> dict[str, EdgeGroup]:
        definition = decode(step.span.attributes.get("workflow.definition"))
        try:
            return {group["id"]: _edge_group(group) for group in definition["edge_groups"]}
        except (TypeError, KeyError, AttributeError):
            return {}  # Cut short, or in another SDK's layout. Links say most of the same.


def _edge_group(group: dict[str, Any]) -> EdgeGroup:
    edges = group["edges"]
    return EdgeGroup(
        sources=tuple({str(edge["source_id"]): None for edge in edges}),
        targets=tuple({str(edge["target_id"]): None for edge in edges}),
        selective=bool(group.get("selection_func_name")),
    )
