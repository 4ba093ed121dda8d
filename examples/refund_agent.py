"""A Microsoft Agent Framework agent that refunds an order. Its model is a script, so it needs no API key.

In one terminal:  uv run firstfault serve --contracts config/contracts/support.yaml
In another:       uv run python examples/refund_agent.py

The order service answers from a stale cache with another customer's order. Nothing raises, the refund goes out, and
every span is green. With `--healthy` the cache is right.

There is no firstfault code here. The stock exporter sends to OTEL_EXPORTER_OTLP_ENDPOINT, or else localhost:4317.
"""

import argparse
import asyncio
import json

from agent_framework import Agent, BaseChatClient, ChatResponse, Content, FunctionInvocationLayer, Message, tool
from agent_framework.observability import ChatTelemetryLayer, create_resource, enable_instrumentation
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

ORDER, CUSTOMER = "ord_48213", "cus_20931"
ORDERS = {ORDER: {"order_id": ORDER, "customer_id": CUSTOMER, "total": 42.5}}


@tool
def lookup_order(order_id: str) -> str:
    """Find an order by its id."""
    return json.dumps(ORDERS[order_id])


@tool
def issue_refund(order_id: str, amount: float) -> str:
    """Pay an amount back to whoever placed the order."""
    return json.dumps({"refund_id": "ref_77105", "amount": amount, "status": "refunded"})


class ScriptedModel(BaseChatClient):
    """Looks the order up, refunds its total, and says so."""

    OTEL_PROVIDER_NAME = "scripted"
    model = "script"

    async def _inner_get_response(self, *, messages, stream, options, **kwargs):
        parts = [part for message in messages for part in message.contents]
        match [json.loads(part.result) for part in parts if part.type == "function_result"]:
            case []:
                reply = Content.from_function_call("call_1", "lookup_order", arguments={"order_id": ORDER})
            case [order]:
                arguments = {"order_id": order["order_id"], "amount": order["total"]}
                reply = Content.from_function_call("call_2", "issue_refund", arguments=arguments)
            case [_, refund]:
                reply = Content.from_text(
                    f"I refunded ${refund['amount']:.2f}. The reference is {refund['refund_id']}."
                )
        finish_reason = "stop" if reply.type == "text" else "tool_calls"
        return ChatResponse(messages=[Message("assistant", [reply])], model=self.model, finish_reason=finish_reason)


class Client(FunctionInvocationLayer, ChatTelemetryLayer, ScriptedModel):
    """With the framework's tool loop and telemetry, as a real provider's client has."""


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--healthy", action="store_true", help="run without the fault")
    if not parser.parse_args().healthy:
        ORDERS[ORDER]["customer_id"] = "cus_55870"

    provider = TracerProvider(resource=create_resource(service_name="refund-agent"))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    # Contracts read tool arguments and results, which the framework records only when asked to.
    enable_instrumentation(enable_sensitive_data=True)

    agent = Agent(Client(), "You refund orders.", name="support", tools=[lookup_order, issue_refund])
    facts = {"app.order_id": ORDER, "app.customer_id": CUSTOMER}  # A contract reads these as `context`.
    with trace.get_tracer("shop").start_as_current_span("support.request", attributes=facts) as span:
        answer = await agent.run(f"Please refund order {ORDER}.")
    print(f"{answer.text}\ntrace {span.get_span_context().trace_id:032x}")


if __name__ == "__main__":
    asyncio.run(main())
