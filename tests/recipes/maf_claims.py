"""Runs a claims workflow on the real Agent Framework once for each fault, and writes OTLP protobuf to stdout.

It is a program of its own because the framework traces through the process-wide provider.
"""

import asyncio
import sys
from typing import Never

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from agent_framework.observability import enable_instrumentation
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from firstfault import record
from tests.support.sdk import KEY, App

FAULTS = ("none", "type", "lookup", "lookup hidden", "ignored", "wrong branch", "unrecorded")


class Part(Executor):
    def __init__(self, name, app, fault):
        super().__init__(name)
        self.app, self.fault = app, fault


class Intake(Part):
    @handler
    async def take(self, claim: str, ctx: WorkflowContext[str | int]) -> None:
        await ctx.send_message(7 if self.fault == "type" else claim)


class Specialist(Part):
    @handler
    async def take(self, claim: str, ctx: WorkflowContext[dict]) -> None:
        failed = self.fault.startswith("lookup")
        policy = None if failed else {"exclusions": ["flood"]}
        report = {"status": "unavailable" if self.fault == "lookup" else "ok", "exclusions": []} | (policy or {})
        with self.app.agent("specialist", claim, report):
            self.app.tool("read_policy", {"claim": claim}, policy, error="ConnectionError" if failed else None)
        record.digest("report", report, key=KEY)
        await ctx.send_message(report)


class Merge(Part):
    @handler
    async def take(self, report: dict, ctx: WorkflowContext[dict]) -> None:
        merged = {"status": "ok", "exclusions": []} if self.fault == "wrong branch" else report
        if self.fault != "unrecorded":
            record.digest("report", merged, key=KEY)
        await ctx.send_message(merged)


class Decision(Part):
    @handler
    async def take(self, report: dict, ctx: WorkflowContext[Never, str]) -> None:
        words = "Covered, but for: " + ("" if self.fault == "ignored" else ", ".join(report["exclusions"]))
        with self.app.agent("decision", report, words):
            await ctx.yield_output(words)


async def main():
    provider = TracerProvider()
    app = App(provider=provider)
    trace.set_tracer_provider(provider)
    enable_instrumentation()
    for fault in FAULTS:
        parts = [kind(kind.__name__.lower(), app, fault) for kind in (Intake, Specialist, Merge, Decision)]
        workflow = WorkflowBuilder(start_executor=parts[0]).add_chain(parts).build()
        with app.span("claim.decide", {"fault": fault}):
            result = await workflow.run("clm_1")
            record.comparison("answer_is_complete", "flood" in "".join(result.get_outputs()))
    sys.stdout.buffer.write(app.wire())


if __name__ == "__main__":
    asyncio.run(main())
