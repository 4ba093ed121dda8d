"""What the Python applications share: the OpenTelemetry SDK, the four tools and the loop over conversations."""

import asyncio
import json
import os
import sys
from contextlib import contextmanager
from urllib.request import urlopen

from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

STAGE = os.environ["STAGE"]
CONTENT = bool(os.environ["CONTENT"])
MODE = "".join(sys.argv[1:2])
MODEL = "gpt-4.1-mini"
INSTRUCTIONS = "You handle refunds for an online shop. Refunds above 100 need approval."

resource = Resource.create({"service.name": "support-agent"})
tracing, logging = TracerProvider(resource=resource), LoggerProvider(resource=resource)
tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{STAGE}/v1/traces")))
logging.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter(f"{STAGE}/v1/logs")))
trace.set_tracer_provider(tracing)
_logs.set_logger_provider(logging)


def post(path):
    with urlopen(STAGE + path, b"{}") as response:
        return json.load(response)


def back_end(tool):
    reply = post(f"/tools/{tool}")
    if reply["raises"]:
        raise ConnectionError(reply["raises"])
    return reply["result"]


def lookup_order(order_id: str) -> dict:
    """Look up an order."""
    return back_end("lookup_order")


def search_policy(query: str) -> dict:
    """Search the shop's policies."""
    return back_end("search_policy")


def request_approval(order_id: str, amount: float) -> dict:
    """Ask a supervisor to approve a refund."""
    return back_end("request_approval")


def issue_refund(order_id: str, amount: float) -> dict:
    """Send a refund."""
    return back_end("issue_refund")


CHECKING = [lookup_order, search_policy, request_approval]
TOOLS = [*CHECKING, issue_refund]


def mcp_server():
    from fastmcp import FastMCP

    return FastMCP("shop", tools=TOOLS)


@contextmanager
def turn(request):
    """The application's own root span. Each turn, and each resumption, is a trace."""
    attributes = {"app.order_id": request["order_id"], "app.customer_id": request["customer_id"]}
    with trace.get_tracer("shop").start_as_current_span("support.request", attributes=attributes):
        yield


def serve(converse):
    async def loop():
        while request := post("/next"):
            try:
                await converse(request)
            except Exception as error:
                print(f"{request['scenario']} ended with {error!r}"[:300], file=sys.stderr)
            tracing.force_flush()
            logging.force_flush()

    asyncio.run(loop())
