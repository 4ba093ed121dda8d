"""Frameworks that have no tracing of their own, under OpenInference's instrumentation."""

import asyncio

import shop


def agno():
    from agno.agent import Agent
    from agno.models.openai import OpenAIChat
    from openinference.instrumentation.agno import AgnoInstrumentor

    AgnoInstrumentor().instrument()
    return Agent(name="support", model=OpenAIChat(shop.MODEL), tools=shop.TOOLS, telemetry=False).arun


def crewai():
    from crewai import Agent, Crew, Task
    from crewai.tools import tool
    from openinference.instrumentation.crewai import CrewAIInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    CrewAIInstrumentor().instrument()
    OpenAIInstrumentor().instrument()

    def answer(question):
        tools = [tool(function.__name__)(function) for function in shop.TOOLS]
        agent = Agent(role="support", goal="Help", backstory=shop.INSTRUCTIONS, llm=shop.MODEL, tools=tools)
        return Crew(
            agents=[agent], tasks=[Task(description=question, expected_output="A reply", agent=agent)]
        ).kickoff()

    return lambda question: asyncio.to_thread(answer, question)


def llama_index():
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai import OpenAI
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

    LlamaIndexInstrumentor().instrument()
    model = OpenAI(shop.MODEL, api_base=f"{shop.STAGE}/v1")
    return FunctionAgent(name="support", llm=model, tools=shop.TOOLS, streaming=False).run


run = {"agno": agno, "crewai": crewai, "llama-index": llama_index}[shop.MODE]()


async def converse(request):
    with shop.turn(request):
        await run(request["messages"][0])


shop.serve(converse)
