"""The Model Context Protocol's conventions. Client and server may both record one call; those spans merge as twins."""

from firstfault.dialects.dialect import Family
from firstfault.dialects.genai import GenAI
from firstfault.otlp.span import Span
from firstfault.run.step import SPAN, TOOL, Step, Stop

METHOD = "mcp.method.name"
CONVENTION = "mcp"
_CALL = "tools/call"
_METHOD_NOT_FOUND = "-32601"


class Mcp(GenAI):
    def recognise(self, span: Span) -> Step | None:
        text = span.attributes.text
        method = text(METHOD)
        if method == _CALL:
            name = text("gen_ai.tool.name") or span.name.partition(f"{_CALL} ")[2] or _CALL
            return Step(TOOL, name, span, self, CONVENTION, text("gen_ai.tool.call.id"))
        # A client finds out what a server can do by asking, and goes another way if it cannot.
        declined = _METHOD_NOT_FOUND in (text("rpc.response.status_code"), text("error.type"))
        probing = declined or (span.failed and method == "server/discover")
        return Step(SPAN, span.name, span, self, CONVENTION, stop=Stop.REDIRECTED if probing else None)

    def review(self, steps: list[Step], family: Family) -> None:
        """Frameworks put the server's name before a tool's. The model, and so a contract, knows it by that name."""
        for step in steps:
            callers = (outer for outer in family.ancestors(step) if outer.kind is not SPAN and outer.reader is not self)
            caller = next(callers, None) if step.kind is TOOL else None
            if caller and caller.kind is TOOL and (step.name == _CALL or _is_prefixed(caller.name, step.name)):
                step.name = caller.name


def _is_prefixed(name: str, bare: str) -> bool:
    return name.endswith((f"_{bare}", f"-{bare}", f".{bare}"))
