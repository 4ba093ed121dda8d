"""Each way in which the refund agent is run: its script, its environment, and the stories that it plays."""

from dataclasses import dataclass, field

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LATEST = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"}
ADK_SCHEMA_1 = {"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1"}

SHORT = "healthy-test stale-state answer-mismatch tool-error recovered-retry"
TRANSFERS = "transfer transfer-approval-mismatch"
FULL = (
    f"{SHORT} {TRANSFERS} paused two-turns wrong-argument empty-retrieval tool-loop model-error approval-mismatch "
    "duplicate-refund inband-error truncated truncated nocontent-tool-error"
    + " healthy-test" * 3
    + " nocontent-healthy" * 3
    + " nocontent-wrong-argument" * 2
)


@dataclass
class Setup:
    command: str
    environment: str
    stories: str
    variables: dict = field(default_factory=dict)
    logs: bool = False


FOLDERS = {
    "google-adk": Setup("adk_app.py", "adk", FULL, {CAPTURE: "SPAN_ONLY"}),
    "google-adk-1": Setup("adk_app.py", "adk1", FULL),
}
"""These get a folder of their own. The others get one file each, in `setups/`."""
SETUPS = FOLDERS | {
    "adk-schema-1": Setup("adk_app.py", "adk", f"{SHORT} {TRANSFERS} nocontent-healthy", ADK_SCHEMA_1, logs=True),
    "adk-content-in-logs": Setup(
        "adk_app.py", "adk1", SHORT, {CAPTURE: "true", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS": "false"}, logs=True
    ),
    "adk-details-event": Setup("adk_app.py", "adk", f"{SHORT} nocontent-healthy", {CAPTURE: "EVENT_ONLY"}, logs=True),
    "adk-openinference": Setup("adk_app.py openinference", "adk", f"{SHORT} {TRANSFERS} nocontent-healthy"),
    "agno": Setup("openinference_app.py agno", "more", SHORT),
    "crewai": Setup("openinference_app.py crewai", "crew", SHORT),
    "llama-index": Setup("openinference_app.py llama-index", "more", SHORT),
    "langgraph-openinference": Setup("langgraph_app.py openinference", "py", f"{TRANSFERS} paused"),
    "langgraph-openllmetry": Setup("langgraph_app.py openllmetry", "py", f"{TRANSFERS} paused"),
    "maf": Setup("maf_app.py", "py", "paused two-turns"),
    "maf-stored": Setup("maf_app.py stored", "py", f"{SHORT} two-turns"),
    "maf-mcp": Setup("maf_app.py mcp", "py", SHORT),
    "mastra-0": Setup("mastra_app.mjs legacy", "mastra", SHORT),
    "mastra-1": Setup("mastra_app.mjs", "mastra1", f"{SHORT} model-error nocontent-healthy"),
    "openai-agents-openinference": Setup("openai_agents_app.py openinference", "py", f"{TRANSFERS} paused"),
    "openai-agents-openllmetry": Setup("openai_agents_app.py openllmetry", "py", f"{SHORT} {TRANSFERS}"),
    "openai-agents-details-event": Setup(
        "openai_agents_app.py genai", "py", f"{SHORT} {TRANSFERS}", {CAPTURE: "EVENT_ONLY", **LATEST}, logs=True
    ),
    "openllmetry-old": Setup("openllmetry_app.py", "old", f"{SHORT} nocontent-healthy"),
    "pydantic-ai-0": Setup("pydantic_app.py", "old", f"{SHORT} nocontent-healthy"),
    "pydantic-ai-0-output-tool": Setup("pydantic_app.py structured", "old", "healthy-test answer-mismatch"),
    "pydantic-ai-output-tool": Setup("pydantic_app.py structured", "py", f"{SHORT} paused nocontent-healthy"),
    "pydantic-ai-mcp": Setup("pydantic_app.py mcp", "py", SHORT),
    "vercel-4": Setup(
        "vercel_app.mjs 4", "v4", "healthy-test stale-state answer-mismatch tool-error nocontent-healthy"
    ),
    "vercel-5": Setup("vercel_app.mjs 5", "v5", f"{SHORT} nocontent-healthy"),
}
