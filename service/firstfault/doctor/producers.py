"""Who produces spans, and the switch with which each records content. See `docs/start/frameworks.md`."""

from typing import NamedTuple

from firstfault.dialects import claude_code, google_adk, mapped, mastra, mcp, vercel
from firstfault.run.step import Step

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_VERCEL_FLAGS = "remove `recordInputs: false` and `recordOutputs: false` from the call's"


class Producer(NamedTuple):
    name: str
    switch: str


AGENT_FRAMEWORK = Producer(
    "Microsoft Agent Framework",
    "set ENABLE_SENSITIVE_DATA=true. Under the v1.36 conventions the content is in log records: export and name "
    "those too, or set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental",
)
DOTNET = Producer("Microsoft.Extensions.AI (.NET)", "set `EnableSensitiveData = true` in UseOpenTelemetry")
ADK = Producer("Google ADK", f"set {_CAPTURE}=SPAN_ONLY")
ADK_SCHEMA_1 = Producer("Google ADK", "set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true")
CLAUDE_CODE = Producer(
    "Claude Code",
    "set OTEL_LOG_USER_PROMPTS=1 and OTEL_LOG_TOOL_CONTENT=1; its spans never hold whole arguments or model replies",
)
MASTRA = Producer("Mastra", "remove `hideInput` and `hideOutput` from `tracingOptions`")
MASTRA_0 = Producer("Mastra 0", f"{_VERCEL_FLAGS} `telemetry`")
MCP = Producer("MCP", "MCP spans seldom hold content; switch it on in the framework that calls the tool")
MAPPED = Producer("Your own spans", "name the attributes that hold it as `input_from` and `output_from` under `steps`")
OPENINFERENCE = Producer(
    "OpenInference",
    "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS, and the same options of TraceConfig",
)
OPENLLMETRY = Producer("OpenLLMetry", "set TRACELOOP_TRACE_CONTENT=true")
OPENTELEMETRY = Producer(
    "OpenTelemetry GenAI",
    f"set {_CAPTURE}=SPAN_ONLY and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental; "
    "if the content goes to log records, export and name those too",
)
PYDANTIC_AI = Producer("Pydantic AI", "pass `InstrumentationSettings(include_content=True)`")
STRANDS = Producer("Strands Agents", "remove `gen_ai_unredacted_attributes=` from OTEL_SEMCONV_STABILITY_OPT_IN")
VERCEL_6 = Producer("Vercel AI SDK 4 to 6", f"{_VERCEL_FLAGS} `experimental_telemetry`")
VERCEL_7 = Producer("Vercel AI SDK 7", f"{_VERCEL_FLAGS} `telemetry`")

_BY_CONVENTION = {
    claude_code.CONVENTION: CLAUDE_CODE,
    google_adk.CONVENTION: ADK_SCHEMA_1,
    mapped.CONVENTION: MAPPED,
    mastra.CONVENTION: MASTRA,
    mastra.LEGACY_CONVENTION: MASTRA_0,
    mcp.CONVENTION: MCP,
    vercel.CONVENTION: VERCEL_6,
    "openinference": OPENINFERENCE,
    "openllmetry": OPENLLMETRY,
}
_BY_SCOPE_PREFIX = {
    "agent_framework": AGENT_FRAMEWORK,
    "Experimental.Microsoft.": DOTNET,
    google_adk.SCOPE: ADK,
    "pydantic-ai": PYDANTIC_AI,
    "strands": STRANDS,
    "opentelemetry.instrumentation.langchain": OPENLLMETRY,
    "opentelemetry.instrumentation.openai_agents": OPENLLMETRY,
    "traceloop": OPENLLMETRY,
}


def producer(step: Step) -> Producer:
    span = step.span
    if known := _BY_CONVENTION.get(step.convention):
        return known
    if span.source.scope == "gen_ai" and span.source.resource.get("telemetry.sdk.language") != "python":
        return VERCEL_7
    scope = span.source.scope
    return next((known for prefix, known in _BY_SCOPE_PREFIX.items() if scope.startswith(prefix)), OPENTELEMETRY)
