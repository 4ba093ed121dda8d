"""LangGraph: a swarm of two agents, and an agent that is interrupted inside a tool."""

import functools

import shop
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from langgraph_swarm import create_handoff_tool, create_swarm

if shop.MODE == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor as Instrumentor
else:
    from openinference.instrumentation.langchain import LangChainInstrumentor as Instrumentor

Instrumentor().instrument()
model = ChatOpenAI(model=shop.MODEL, max_retries=0)


@functools.wraps(shop.issue_refund)
def confirmed_refund(**arguments):
    interrupt("Send this refund?")
    return shop.issue_refund(**arguments)


async def converse(request):
    inputs = [{"messages": [("user", request["messages"][0])]}]
    if request["scenario"] == "paused":
        graph = create_agent(model, [*shop.CHECKING, confirmed_refund], name="support", checkpointer=InMemorySaver())
        inputs.append(Command(resume=True))
    else:
        support = create_agent(model, [*shop.CHECKING, create_handoff_tool(agent_name="refunds")], name="support")
        refunds = create_agent(model, [shop.issue_refund], name="refunds")
        graph = create_swarm([support, refunds], default_active_agent="support").compile()
    for given in inputs:
        with shop.turn(request):
            graph.invoke(given, {"configurable": {"thread_id": request["order_id"]}})


shop.serve(converse)
