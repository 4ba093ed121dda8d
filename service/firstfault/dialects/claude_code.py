"""Claude Code's own spans. They hold no model messages, and only fragments of a tool's arguments, which go unread."""

from typing import Any

from firstfault.dialects.dialect import Dialect, Family
from firstfault.dialects.events import event_field
from firstfault.dialects.messages import read_messages
from firstfault.otlp.span import Span
from firstfault.run.messages import Messages
from firstfault.run.step import AGENT, MODEL, SPAN, TOOL, Step, Stop
from firstfault.values.content import NOT_RECORDED, decode

PREFIX = "claude_code."
CONVENTION = "claude-code"


class ClaudeCode(Dialect):
    def recognise(self, span: Span) -> Step | None:
        text = span.attributes.text
        match span.name.removeprefix(PREFIX):
            case "interaction":
                step = Step(AGENT, CONVENTION, span, self, CONVENTION)
            case "llm_request":
                name = text("gen_ai.request.model") or text("model") or span.name
                step = Step(MODEL, name, span, self, CONVENTION, text("gen_ai.response.id"))
            case "tool":
                name = text("tool_name") or text("gen_ai.tool.name") or span.name
                step = Step(TOOL, name, span, self, CONVENTION, text("tool_use_id") or text("gen_ai.tool.call.id"))
            case _:
                step = Step(SPAN, span.name, span, self, CONVENTION)
        if span.attributes.get("success") in (False, "false"):
            step.error = ""
        return step

    def review(self, steps: list[Step], family: Family) -> None:
        """A tool's span stays green. Its two children say whether the call was allowed, and whether it worked."""
        for step in steps:
            tool = family.parent(step) if step.name.startswith(f"{PREFIX}tool.") else None
            if tool is None or tool.kind is not TOOL:
                continue
            if step.span.attributes.text("decision") == "reject":
                tool.stop, tool.error = Stop.CANCELLED, None
            elif step.error is not None and tool.stop is None:
                tool.error = tool.error or step.error
            step.error = None

    def output(self, step: Step) -> Any:
        found = (event_field(step.span, "tool.output", key) for key in ("output", "content"))
        return decode(next(filter(None, found), None))

    def prompt(self, step: Step) -> Messages:
        said = step.span.attributes.text("user_prompt")
        return read_messages([{"role": "user", "content": said}], whole=False) if said else NOT_RECORDED

    def asked_for_tools(self, step: Step) -> bool:
        return step.span.attributes.text("stop_reason") == "tool_use"

    def in_session(self, step: Step) -> bool:
        return True
