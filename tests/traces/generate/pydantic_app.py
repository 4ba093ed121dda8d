"""Pydantic AI, old and new: with an output tool, a tool that needs approval, and tools on an MCP server."""

import functools

import pydantic_ai
import shop
from pydantic import BaseModel
from pydantic_ai import Agent, ModelRetry, Tool
from pydantic_ai.models import openai
from pydantic_ai.models.instrumented import InstrumentationSettings

Agent.instrument_all(InstrumentationSettings(include_content=shop.CONTENT))
model = (getattr(openai, "OpenAIChatModel", None) or openai.OpenAIModel)(shop.MODEL)


class Answer(BaseModel):
    message: str


def reporting(tool):
    """Any other exception ends the run."""

    @functools.wraps(tool)
    def call(**arguments):
        try:
            return tool(**arguments)
        except ConnectionError as error:
            raise ModelRetry(str(error)) from error

    return call


async def converse(request):
    options = {"tools": list(map(reporting, shop.TOOLS)), "output_type": Answer if shop.MODE == "structured" else str}
    if shop.MODE == "mcp":
        from pydantic_ai.mcp import MCPToolset

        options = {"toolsets": [MCPToolset(shop.mcp_server())]}
    if paused := request["scenario"] == "paused":
        options["tools"][-1] = Tool(shop.issue_refund, requires_approval=True)
        options["output_type"] = [Answer, pydantic_ai.DeferredToolRequests]
    agent = Agent(model, name="support", instructions=shop.INSTRUCTIONS, **options)
    with shop.turn(request):
        result = await agent.run(request["messages"][0])
    if paused:
        approved = pydantic_ai.DeferredToolResults(approvals={c.tool_call_id: True for c in result.output.approvals})
        with shop.turn(request):
            await agent.run(message_history=result.all_messages(), deferred_tool_results=approved)


shop.serve(converse)
