"""Usage: python capture.py ENVIRONMENTS SETUP...   Runs each setup, and writes its traces and labels."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from pathlib import Path

from setups import FOLDERS, SETUPS
from stage import Stage
from stories import Call, Story

HERE = Path(__file__).resolve().parent
NOTHING_LEAVES = {
    "AGNO_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "NO_GCE_CHECK": "true",
    "TRACELOOP_TELEMETRY": "false",
}
OPENINFERENCE_MODEL = {"key": "openinference.span.kind", "value": {"stringValue": "LLM"}}
TOOL_NAME_KEYS = ("ai.toolCall.name", "gen_ai.tool.name", "tool.name")
MODEL_SPAN = re.compile(
    r"call_llm|(generate_content|chat|model_step).*|.*\.chat|.*doGenerate|ChatOpenAI|generation|openai\.response"
)


def play(setup, environment, stories, stage):
    script, *arguments = setup.command.split()
    url = f"http://127.0.0.1:{stage.server_port}"
    if script.endswith(".mjs"):  # Node looks for packages beside the script.
        shutil.copy(HERE / "shop.mjs", environment)
        command = ["node", shutil.copy(HERE / script, environment)]
    else:
        command = [environment / "bin/python", "-B", HERE / script]
    for content in {story.content for story in stories}:
        stage.waiting = [story for story in stories if story.content == content]
        variables = {
            "STAGE": url,
            "CONTENT": "1" * content,
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "scripted",
        }
        variables |= {"PATH": os.environ["PATH"], "HOME": str(environment), **NOTHING_LEAVES, **setup.variables}
        subprocess.run([*command, *arguments], check=True, stdin=subprocess.DEVNULL, env=variables, timeout=200)


def scope_groups(requests):
    return [scope for request in requests for group in request["resourceSpans"] for scope in group["scopeSpans"]]


def records(span, step):
    """Whether a span is a record of this step: of its sort, and open at the moment when it was served."""
    if not int(span["startTimeUnixNano"]) <= step.served_at <= int(span["endTimeUnixNano"]):
        return False
    if not isinstance(step, Call):
        return MODEL_SPAN.fullmatch(span["name"]) is not None or OPENINFERENCE_MODEL in span.get("attributes", ())
    names = [pair["value"]["stringValue"] for pair in span.get("attributes", ()) if pair["key"] in TOOL_NAME_KEYS]
    return step.tool in span["name"] or step.tool in names


def labels(story, file, spans):
    assert all(call.served_at for reply in story.replies for call in reply.calls), (file, story.file)
    spans = sorted(spans, key=lambda span: int(span["startTimeUnixNano"]))
    roots = [span for span in spans if span["name"] == "support.request"]
    for root in roots:
        own = [span for span in spans if span["traceId"] == root["traceId"]]
        faults = []
        for steps, recovered in story.faults if root is roots[-1] else ():
            first, *also = [span["spanId"] for step in steps for span in own if records(span, step)]
            agent = "refunds" if story.scenario.startswith("transfer") else "support"
            silent = not any(span.get("status", {}).get("code") == 2 for span in own)
            fault = {"span_id": first, "also": also, "agent": agent, "recovered": recovered, "silent": silent}
            faults.append({"kind": story.scenario, **fault})
        label = {"file": file, "trace_id": root["traceId"], "scenario": story.scenario, "content": story.content}
        yield label | {"faults": faults} | ({"incomplete": True} if story.scenario == "truncated" else {})


def lose_spans(requests):
    for scope in scope_groups(requests):
        scope["spans"] = [
            span for span in scope["spans"] if not re.search("support.request|lookup_order", span["name"])
        ]


def write(path, requests, environment):
    text = "".join(json.dumps(request, separators=(",", ":"), ensure_ascii=False) + "\n" for request in requests)
    for machine_path, neutral in ((environment, "/app/env"), (HERE, "/app"), (sys.base_prefix, "/app/python")):
        text = text.replace(str(machine_path), neutral)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def capture(name, environments):
    setup, environment = SETUPS[name], environments / SETUPS[name].environment
    stories = [Story(file, number) for number, file in enumerate(setup.stories.split())]
    with Stage() as stage:
        threading.Thread(target=stage.serve_forever, daemon=True).start()
        play(setup, environment, stories, stage)
        stage.shutdown()
    folder = HERE.parent / (name if name in FOLDERS else "setups")
    files, labelled = defaultdict(list), []
    for story in stories:
        stem, requests = story.file if name in FOLDERS else name, stage.received[story, "/v1/traces"]
        spans = [span for scope in scope_groups(requests) for span in scope["spans"]]
        labelled += (own := list(labels(story, f"{stem}.jsonl.gz", spans)))
        for scope in scope_groups(requests):  # Start-up work, such as an MCP handshake, has traces of its own.
            scope["spans"] = [span for span in scope["spans"] if any(span["traceId"] == o["trace_id"] for o in own)]
        if story.scenario == "truncated":
            lose_spans(requests)
        files[f"{stem}.jsonl.gz"] += requests
        if setup.logs:
            files[f"{stem}.logs.jsonl.gz"] += stage.received[story, "/v1/logs"]
    folder.mkdir(exist_ok=True)
    for file, requests in files.items():
        write(folder / file, requests, environment)
    index = folder / "labels.jsonl"
    earlier = map(json.loads, index.read_text().splitlines()) if index.exists() else ()
    labelled += [label for label in earlier if label["file"] not in files]
    index.write_text("".join(json.dumps(label) + "\n" for label in sorted(labelled, key=lambda label: label["file"])))


if __name__ == "__main__":
    for setup_name in sys.argv[2:]:
        capture(setup_name, Path(sys.argv[1]).resolve())
