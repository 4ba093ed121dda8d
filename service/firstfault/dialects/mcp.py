"""The Model Context Protocol's conventions. Client and server may both record one call; those spans merge as twins."""

from firstfault.dialects.genai import GenAI
from firstfault.otlp.span import Span
from firstfault.run.step import SPAN, TOOL, Step

METHOD = "mcp.method.name"
CONVENTION = "mcp"


class Mcp(GenAI):
    def recognise(self, span: Span) -> Step | None:
        text = span.attributes.text
        if text(METHOD) != "tools/call":
            return Step(SPAN, span.name, span, self, CONVENTION)
        name = text("gen_ai.tool.name") or span.name.removeprefix("tools/call ")
        return Step(TOOL, name, span, self, CONVENTION, text("gen_ai.tool.call.id"))
