"""The OpenAI Agents SDK under three instrumentations, with a handoff and with a tool that needs approval."""

import agents
import shop
from agents import Agent, Runner, function_tool

agents.set_trace_processors([])  # The SDK's own processor would upload traces.
agents.set_default_openai_api("responses" if shop.MODE == "openllmetry" else "chat_completions")
if shop.MODE == "openinference":
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
elif shop.MODE == "openllmetry":
    from opentelemetry.instrumentation.openai_agents import OpenAIAgentsInstrumentor
else:
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    from opentelemetry.instrumentation.genai.openai_agents import OpenAIAgentsInstrumentor

    OpenAIInstrumentor().instrument()
OpenAIAgentsInstrumentor().instrument()


async def converse(request):
    support = Agent("support", model=shop.MODEL, tools=[function_tool(tool) for tool in shop.CHECKING])
    refund = function_tool(shop.issue_refund, needs_approval=request["scenario"] == "paused")
    if request["scenario"].startswith("transfer"):
        support.handoffs.append(Agent("refunds", model=shop.MODEL, tools=[refund]))
    else:
        support.tools.append(refund)
    with shop.turn(request):
        result = await Runner.run(support, request["messages"][0])
    if result.interruptions:
        state = result.to_state()
        state.approve(result.interruptions[0])
        with shop.turn(request):
            await Runner.run(support, state)


shop.serve(converse)
