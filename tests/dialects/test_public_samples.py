"""Traces from other people's applications. Those in a layout that we refuse are rebuilt here as valid spans."""

import gzip
import hashlib
import json
import re
from datetime import datetime

import pytest

from firstfault import Analyser, Trace, read_traces
from firstfault.otlp import json as otlp_json
from firstfault.otlp.span import Attributes, Emitter, Span
from firstfault.run.step import AGENT, HANDOFF, MODEL, RETRIEVAL, TOOL
from firstfault.values.content import Missing
from tests.support.corpus import SHARED

PUBLIC = SHARED / "public" / "files"
pytestmark = pytest.mark.skipif(not PUBLIC.exists(), reason="third-party files are not part of the repository")


def nanoseconds(time):
    return time if isinstance(time, int) else int(datetime.fromisoformat(time).timestamp() * 1e9)


def flat_span(flat):
    return Span(
        flat["trace_id"],
        flat["span_id"],
        flat.get("parent_span_id") or "",
        flat["name"],
        nanoseconds(flat["start_time"]),
        nanoseconds(flat["end_time"]),
        Attributes(flat["attributes"]),
        Emitter.of({}, flat["scope"]["name"]),
        failed=flat["status"]["code"] == "ERROR",
    )


def with_valid_ids(text):
    def valid(found):
        return f'"{found[1]}": "{hashlib.sha256(found[2].encode()).hexdigest()[: 32 if found[1] == "traceId" else 16]}"'

    return re.sub(r'"(traceId|spanId|parentSpanId)": ?"([^"]+)"', valid, text).encode()


def runs(name):
    path = PUBLIC / name
    if name.startswith("flat-"):
        listed = json.loads(path.read_text())
        spans = list(map(flat_span, listed["spans"] if isinstance(listed, dict) else listed))
    elif name.startswith("otlp-vercel"):
        spans, _ = otlp_json.decode(with_valid_ids(path.read_text()))
    elif name.startswith("otlp-wrapped"):
        wrapped = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        spans = [span for line in wrapped for span in otlp_json.decode(json.dumps(line["data"]).encode())[0]]
    else:
        spans = [span for trace in read_traces(path) for span in trace.spans]
    ids = dict.fromkeys(span.trace_id for span in spans)
    return [Analyser().analyse(Trace(key, [span for span in spans if span.trace_id == key])).run for key in ids]


@pytest.mark.parametrize(
    ("name", "tools", "models", "agents"),
    [
        ("jaeger-adk-helm.json", 1, 2, 1),
        ("tempo-adk-batches.json", 1, 2, 2),
        ("otlp-base64-langchain-rag.json", 0, 1, 0),
        ("otlp-mastra-object-success.json", 0, 0, 1),
        ("otlp-mastra-text-error.json", 0, 0, 1),
        ("protobuf-claude-code.pb", 0, 2, 1),
        ("protobuf-dotnet-meai.pb", 1, 1, 1),
        ("otlp-vercel-v4-success.json", 1, 2, 1),
        ("otlp-vercel-v4-error.json", 0, 3, 1),
        ("otlp-vercel-v5-success.json", 1, 2, 1),
        ("flat-adk.json", 1, 2, 1),
        ("flat-autogen.json", 1, 0, 1),
        ("flat-claude-agent-sdk.json", 6, 0, 4),
        ("flat-pydantic-ai.json", 1, 2, 1),
        ("flat-smolagents.json", 1, 2, 1),
        ("flat-openai-agents-traceloop.json", 5, 8, 3),
        ("flat-openai-agents-openinference-adot.json", 1, 3, 2),
        ("flat-openai-agents-genai-adot.json", 1, 3, 2),
    ],
)
def test_each_call_and_agent_is_one_step(name, tools, models, agents):
    found = runs(name)
    assert [sum(len(run.all(kind)) for run in found) for kind in (TOOL, MODEL, AGENT)] == [tools, models, agents]
    assert not any(run.lost_calls for run in found)


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("flat-adk.json", {"expression": "15 * 37"}, "555"),
        ("flat-smolagents.json", {"query": "population of Tokyo"}, "## Search Results"),
        ("tempo-adk-batches.json", {}, "NAME"),
    ],
)
def test_arguments_and_results_come_out_of_their_envelopes(name, arguments, result):
    (tool,) = runs(name)[0].all(TOOL)
    assert (tool.input, tool.output[: len(result)]) == (arguments, result)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("flat-smolagents.json", "The population of Tokyo is"),
        ("flat-claude-agent-sdk.json", "New York is 89"),
        ("flat-openai-agents-genai-adot.json", "The product of"),
        ("jaeger-adk-helm.json", "There are two"),
        ("otlp-mastra-object-success.json", "{'names': ["),
    ],
)
def test_the_answer_is_what_the_user_was_given(name, answer):
    step, _ = runs(name)[0].answer
    assert str(step.output).startswith(answer)


def test_handoff_spans_and_retrievers_are_recognised():
    (handoff,) = runs("flat-openai-agents-genai-adot.json")[0].all(HANDOFF)
    (retrieval,) = runs("otlp-base64-langchain-rag.json")[0].all(RETRIEVAL)
    assert (handoff.sender, handoff.targets) == ("coordinator", ("math_specialist",))
    assert all("content" in document for document in retrieval.output)


def test_every_tool_call_in_a_large_vercel_capture_has_its_arguments():
    tools = [tool for run in runs("otlp-wrapped-vercel.jsonl.gz") for tool in run.all(TOOL)]
    assert tools
    assert not any(isinstance(tool.input, Missing) for tool in tools)
