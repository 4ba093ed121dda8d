"""What oncall.py and payroll.py share: the scripted model, the injection and labelling of faults, and the files.

A script is a generator that yields the model's turns. It reads what the tools really returned, so that a run stays
consistent after a fault. `run.twist` and `run.slips` inject the run's fault, and label the step that carries it.
"""

import asyncio
import base64
import functools
import gzip
import inspect
import json
import random
import sys
import time
import uuid
from pathlib import Path

import httpx2
from google.protobuf.json_format import MessageToDict
from openai import AsyncOpenAI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_core import to_jsonable_python

HERE = Path(__file__).resolve().parent
FINISHED = InMemorySpanExporter()
TRAINING_RUNS, USUAL_TEST_RUNS = 48, 30


def this_span():
    return f"{trace.get_current_span().get_span_context().span_id:016x}"


class Run(random.Random):
    """The run in progress. `run["name"]` is one of its options: forced by its plan, or dealt from a shuffled deck."""

    def start(self, seed, forced, bugs):
        self.seed(seed)
        self.forced, self.bugs = dict(pair.split("=") for pair in forced.split()), bugs.split("+")
        self.chosen, self.faults, self.calls, self.turns = {}, [], [], []
        self.script = self.serving = self.unplaced = None

    def __getitem__(self, name):
        if name not in self.chosen:
            deck = self.decks.setdefault(name, [])
            if not deck:
                deck += self.sample(cards := self.options[name].split(), len(cards))
            self.chosen[name] = self.forced.get(name) or deck.pop()
        return self.chosen[name]

    def hex(self, length):
        return f"{self.getrandbits(4 * length):0{length}x}"

    def uuid(self):
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def say(self, *wordings):
        return self.choice(wordings)

    def slips(self, bug, *, step=None, **label):
        """Whether to make this fault. It belongs to `step`, or the tool now running, or else the model's next step."""
        if bug not in self.bugs:
            return False
        if all(fault["bug"] != bug for fault in self.faults):
            self.faults.append(fault := {"bug": bug, "step": step or self.serving, **label})
            if self.serving:
                fault.setdefault("boundary", "result")
            if not fault["step"]:
                self.unplaced = fault
        return True

    def twist(self, bug, right, wrong, **label):
        assert bug not in self.bugs or right != wrong, bug
        shows = [str(wrong)] if isinstance(wrong, str | int | float) else []
        return wrong if self.slips(bug, shows=shows, **label) else right

    def fail(self, bug, error, *, once=False):
        if not (once and self.faults) and self.slips(bug, boundary="error", recovered=once):
            raise error


run = Run()


class Step:
    span = None

    def __init__(self):
        if run.unplaced:
            run.unplaced["step"], run.unplaced = self, None


class Call(Step):
    result = None

    def __init__(self, tool, /, **arguments):
        super().__init__()
        self.tool, self.arguments, self.id = tool, arguments, "call_" + run.hex(12)
        run.calls.append(self)


class Turn(Step):
    def __init__(self, *calls, text=None):
        super().__init__()
        self.calls, self.text = calls, text
        for each in calls:
            each.turn = self
        run.turns.append(self)


def call(tool, /, **arguments):
    """Gives the tool's result, or None if it raised."""
    yield Turn(asked := Call(tool, **arguments))
    return asked.result


def in_any_order(*calls):
    calls = run.sample(calls, len(calls))
    if len(calls) > 1 and run["parallel"] == "yes":
        yield Turn(*calls)
    else:
        yield from map(Turn, calls)


def latest(tool):
    return next(each for each in reversed(run.calls) if each.tool == tool)


def backend(function):
    @functools.wraps(function)
    async def served(*positional, **named):
        given = to_jsonable_python(inspect.signature(function).bind(*positional, **named).arguments)
        waiting = (each for each in run.calls if each.tool == function.__name__ and not each.span)
        asked = next(each for each in waiting if each.arguments.items() <= given.items())
        asked.span = this_span()
        await asyncio.sleep(random.uniform(0.004, 0.02))
        run.serving = asked
        try:
            asked.result = function(*positional, **named)
        finally:
            run.serving = None
        return asked.result if isinstance(asked.result, str) else json.dumps(asked.result, ensure_ascii=False)

    return served


async def complete(request):
    turn = next(run.script)
    turn.span = this_span()
    await asyncio.sleep(random.uniform(0.015, 0.05))
    calls = [
        {"id": each.id, "type": "function", "function": {"name": each.tool, "arguments": json.dumps(each.arguments)}}
        for each in turn.calls
    ]
    message = {"role": "assistant", "content": turn.text} | ({"tool_calls": calls} if calls else {})
    read, written = len(request.content) // 4, len(json.dumps(message)) // 4
    body = {
        "id": "chatcmpl-" + run.hex(12),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": json.loads(request.content)["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }
    return httpx2.Response(200, json=body)


def scripted_client():
    """The real OpenAI client, on a transport that opens no socket."""
    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(complete))
    return AsyncOpenAI(api_key="scripted", base_url="http://127.0.0.1/v1", http_client=transport)


def start_tracing(service, version):
    resource = {"service.name": service, "service.version": version, "deployment.environment.name": "production"}
    provider = TracerProvider(resource=Resource.create(resource))
    provider.add_span_processor(SimpleSpanProcessor(FINISHED))
    trace.set_tracer_provider(provider)
    return trace.get_tracer(service)


def with_hex_ids(fields):
    ids = {key: base64.b64decode(fields[key]).hex() for key in {"traceId", "spanId", "parentSpanId"} & fields.keys()}
    return fields | ids


def export_line(spans):
    text = json.dumps(MessageToDict(encode_spans(spans), use_integers_for_enums=True))
    text = json.dumps(json.loads(text, object_hook=with_hex_ids), separators=(",", ":"), ensure_ascii=False)
    for machine_path, neutral in ((sys.prefix, "/app/env"), (HERE, "/app"), (sys.base_prefix, "/app/python")):
        text = text.replace(str(machine_path), neutral)
    return text + "\n"


class Spans(dict):
    """A finished run's spans by id."""

    def lineage(self, span_id):
        while span_id:
            yield span_id
            parent = self[span_id].parent
            span_id = parent and f"{parent.span_id:016x}"

    def above(self, span_id, *prefixes):
        return next(each for each in self.lineage(span_id) if self[each].name.startswith(prefixes))


def place(fault):
    """A fault's boundary and spans, unless the application knows better."""
    step = fault["step"]
    if isinstance(step, Turn):
        return fault.get("boundary", "answer"), [step.span]
    boundary = fault.get("boundary", "arguments")
    return boundary, [step.span] if boundary in ("result", "error") else [step.span, step.turn.span]


def fault_label(fault, kind, detail, spans, locate):
    boundary, (first, *also), agent = locate(fault, spans, *place(fault))
    also += [step.span for step in fault.get("owed_by", ())]
    recorded = json.dumps([dict(spans[each].attributes) for each in (first, *also)], ensure_ascii=False)
    assert all(value in recorded for value in fault.get("shows", ())), fault
    assert boundary != "error" or not spans[first].status.is_ok, fault
    recovered = fault.get("recovered", False)
    return {
        "kind": "recovered-retry" if recovered else kind,
        "span_id": first,
        "also": also,
        "agent": agent,
        "recovered": recovered,
        "silent": all(span.status.is_ok for span in spans.values()),
        "boundary": boundary,
        "detail": "the call timed out; the retry succeeded" if recovered else detail,
        "check": {"span_name": spans[first].name, "shows": fault.get("shows", [])},
    }


def plans(test_only, faults, unhindered):
    """Each run's file, forced options, faults and description. `faults` has a row of these for each faulty run."""
    yield from [("healthy-train", "", "", "")] * TRAINING_RUNS
    tests = [""] * USUAL_TEST_RUNS + [f"{unhindered} {forced}" for forced in test_only]
    yield from [("healthy-test", forced, "", "") for forced in random.sample(tests, len(tests))]
    for row in faults.strip().splitlines():
        scenario, bugs, forced, detail = (cell.strip() for cell in row.split("|"))
        yield scenario, f"{unhindered} {forced}", bugs, detail


async def generate(name, serve, locate, *, options, test_only, faults, unhindered):
    random.seed(name)
    run.options, run.decks, files, labels = options, {}, {}, []
    for number, (stem, forced, bugs, detail) in enumerate(list(plans(test_only, faults, unhindered))):
        run.start(f"{name} {number}", forced, bugs)
        FINISHED.clear()
        await serve()
        finished = FINISHED.get_finished_spans()
        spans = Spans({f"{span.context.span_id:016x}": span for span in finished})
        (trace_id,) = {span.context.trace_id for span in finished}
        assert next(run.script, None) is None, (stem, "the script did not end")
        assert all(step.span in spans for step in run.calls + run.turns), (stem, "a step left no span")
        assert [fault["bug"] for fault in run.faults] == (run.bugs if bugs else []), (stem, bugs)
        assert bugs or all(span.status.is_ok for span in finished)
        label = {
            "file": f"{stem}.jsonl.gz",
            "trace_id": f"{trace_id:032x}",
            "scenario": stem if bugs else "healthy",
            "content": True,
            "faults": [fault_label(fault, stem, detail, spans, locate) for fault in run.faults],
            "tags": sorted(f"{option}={value}" for option, value in run.chosen.items()),
        }
        if forced and not bugs:
            label["test_only"] = forced.split()[-1]
            assert label["test_only"] in label["tags"], forced
            assert not any(label["test_only"] in each["tags"] for each in labels[:TRAINING_RUNS]), forced
        labels.append(label)
        files.setdefault(label["file"], []).append(export_line(finished))
    folder = HERE.parents[1] / name
    folder.mkdir(exist_ok=True)
    for file, lines in files.items():
        (folder / file).write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    (folder / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels))
