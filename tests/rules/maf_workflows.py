"""Runs small workflows on the real Agent Framework, and writes their spans to stdout as OTLP protobuf.

It is a program of its own because the framework traces through the process-wide provider.
"""

import asyncio
import sys
from typing import Never

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler, response_handler
from agent_framework.observability import enable_instrumentation
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


class Relay(Executor):
    def __init__(self, name, target=None):
        super().__init__(name)
        self.target = target

    @handler
    async def relay(self, message: str, ctx: WorkflowContext[str | int]) -> None:
        await ctx.send_message(message, target_id=self.target)


class Words(Executor):
    @handler
    async def take(self, message: str, ctx: WorkflowContext[Never, str]) -> None:
        await ctx.yield_output(message)


class Numbers(Executor):
    @handler
    async def take(self, message: int, ctx: WorkflowContext[Never, str]) -> None:
        await ctx.yield_output(str(message))


class Join(Executor):
    @handler
    async def take(self, messages: list[str | int], ctx: WorkflowContext[Never, str]) -> None:
        await ctx.yield_output(str(messages))


class Review(Executor):
    @handler
    async def ask(self, message: str, ctx: WorkflowContext[str]) -> None:
        await ctx.request_info(message, str)

    @response_handler
    async def resume(self, original_request: str, response: str, ctx: WorkflowContext[str]) -> None:
        await ctx.send_message(response)


def two_edges(start, first, second, condition=None):
    return WorkflowBuilder(start_executor=start).add_edge(start, first, condition).add_edge(start, second)


def diamond(right, condition=None):
    start, left = Relay("start"), Relay("left")
    return two_edges(start, right, left, condition).add_fan_in_edges([left, right], Join("join"))


def workflows():
    return {
        "directed": two_edges(Relay("start", "b"), Words("a"), Words("b")),
        "routed by type": two_edges(Relay("start"), Numbers("a"), Words("b")),
        "turned down": two_edges(Relay("start"), Words("a"), Numbers("b"), lambda _: False),
        "joined": diamond(Relay("right")),
        "misdirected": two_edges(Relay("start", "nowhere"), Words("a"), Words("b")),
        "directed to the wrong type": two_edges(Relay("start", "b"), Words("a"), Numbers("b")),
        "branch skipped": diamond(Relay("right"), lambda _: False),
        "branch misdirected": diamond(Relay("right", "nowhere")),
        "reviewed": diamond(Review("right")),
    }


async def main():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    enable_instrumentation()
    for name, builder in workflows().items():
        workflow = builder.build()  # Once, outside any request, as services do.
        with provider.get_tracer("app").start_as_current_span(name):
            result = await workflow.run("hello")
        if responses := {event.request_id: "fine" for event in result.get_request_info_events()}:
            with provider.get_tracer("app").start_as_current_span(f"{name}, resumed"):
                await workflow.run(responses=responses)
    sys.stdout.buffer.write(encode_spans(exporter.get_finished_spans()).SerializeToString())


if __name__ == "__main__":
    asyncio.run(main())
