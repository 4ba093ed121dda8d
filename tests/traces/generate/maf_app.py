"""Microsoft Agent Framework: a tool that needs a person's approval, a conversation that the provider stores, MCP."""

import asyncio
import socket

import shop
from agent_framework import Agent, MCPStreamableHTTPTool, Message, tool
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient

enable_instrumentation(enable_sensitive_data=True)
client = (OpenAIChatClient if shop.MODE == "stored" else OpenAIChatCompletionClient)(model=shop.MODEL)


async def talk(request, tools):
    agent = Agent(client, name="support", instructions=shop.INSTRUCTIONS, tools=tools)
    session, messages = agent.create_session(), list(request["messages"])
    while messages:
        with shop.turn(request):
            result = await agent.run(messages.pop(0), session=session)
        messages += [
            Message("user", [asked.to_function_approval_response(True)]) for asked in result.user_input_requests
        ]


async def converse(request):
    if shop.MODE != "mcp":
        approval = "always_require" if request["scenario"] == "paused" else "never_require"
        await talk(request, [*shop.CHECKING, tool(shop.issue_refund, approval_mode=approval)])
        return
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(shop.mcp_server().http_app(), log_level="critical"))
        serving = asyncio.create_task(server.serve([listener]))
        async with MCPStreamableHTTPTool("shop", f"http://127.0.0.1:{listener.getsockname()[1]}/mcp") as tools:
            await talk(request, tools)
        server.should_exit = True
        await serving


shop.serve(converse)
