"""A plain loop on the OpenAI client, with the decorators of an OpenLLMetry from before the GenAI conventions."""

import json
import os

import shop
from openai import OpenAI
from opentelemetry.sdk.trace import SpanProcessor
from traceloop.sdk import Traceloop
from traceloop.sdk.decorators import agent, tool
from traceloop.sdk.instruments import Instruments

os.environ |= {"TRACELOOP_TRACE_CONTENT": str(shop.CONTENT), "TRACELOOP_METRICS_ENABLED": "false"}
Traceloop.init(api_endpoint=shop.STAGE, processor=SpanProcessor(), instruments={Instruments.OPENAI})
tools = {function.__name__: tool(name=function.__name__)(function) for function in shop.TOOLS}


def run(call):
    first, *named = json.loads(call.function.arguments).items()
    try:
        return tools[call.function.name](first[1], **dict(named))  # One argument by position, as people write it.
    except ConnectionError as error:
        return {"error": str(error)}


@agent(name="support")
def support(question):
    messages = [{"role": "user", "content": question}]
    while True:
        reply = OpenAI().chat.completions.create(model=shop.MODEL, messages=messages).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.model_dump(exclude_none=True))
        messages += [{"role": "tool", "tool_call_id": c.id, "content": json.dumps(run(c))} for c in reply.tool_calls]


async def converse(request):
    with shop.turn(request):
        support(request["messages"][0])


shop.serve(converse)
