"""What `banking.py` and `catering.py` share: a seeded script for each run, its playback, and the labelled files."""

import asyncio
import functools
import gzip
import json
import random
import sys
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from stage import with_hex_ids  # noqa: E402

TODAY = date(2027, 1, 2)


class ModelUnavailableError(Exception):
    pass


class StoryEndedError(Exception):
    """Lets a story stop from any depth."""


@dataclass(eq=False)
class Call:
    tool: str
    arguments: dict
    result: object = None
    raises: Exception | None = None
    id: str = ""
    turn: "Turn | None" = None
    served: bool = False


@dataclass(eq=False)
class Turn:
    """One reply of the model."""

    agent: str
    calls: tuple = ()
    text: str | None = None
    raises: Exception | None = None
    span_id: str = ""


@dataclass
class Fault:
    step: Call | Turn
    boundary: str
    detail: str
    shows: str
    related: tuple
    recovered: bool


@dataclass
class Story:
    """A run's script. Its plan is an intent, then paths to take (`tag`) or avoid (`-tag`), and faults (`!fault`)."""

    seed: str
    plan: str
    agent: str = ""
    request: str = ""
    history: list = field(default_factory=list)
    turns: list = field(default_factory=list)
    faults: list = field(default_factory=list)

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.intent, *words = self.plan.split()
        self.words = {word.lstrip("+") for word in words}
        self.test_only = next((word[1:] for word in words if word[0] == "+"), None)
        self.tags = {self.intent} | {word for word in self.words if word[0] not in "-!"}
        with suppress(StoryEndedError):
            self.set_scene()
            getattr(self, self.intent)()
        assert len(self.faults) == sum(word[0] == "!" for word in words), self.plan

    def has(self, word):
        return word in self.words

    def maybe(self, tag, chance):
        if f"-{tag}" not in self.words and tag not in self.tags and self.random.random() < chance:
            self.tags.add(tag)
        self.words.add(tag if tag in self.tags else f"-{tag}")
        return tag in self.tags

    def pick(self, *choices):
        return self.random.choice(choices)

    def code(self, length, alphabet="0123456789"):
        return "".join(self.random.choices(alphabet, k=length))

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def ask(self, *calls, text=None, raises=None):
        self.turns.append(turn := Turn(self.agent, calls, text, raises))
        for call in calls:
            call.turn, call.id = turn, self.call_id()
        return turn

    def call(self, tool, arguments, result=None, raises=None):
        return self.ask(Call(tool, arguments, result, raises)).calls[0]

    def read(self, *calls):
        """Independent reads: together, or one by one in any order."""
        calls = self.shuffled(calls)
        for batch in [calls] if len(calls) > 1 and self.maybe("parallel", 0.45) else [[call] for call in calls]:
            self.ask(*batch)

    def blame(self, step, boundary, detail, shows="", related=(), recovered=False):
        self.faults.append(Fault(step, boundary, detail, str(shows), related, recovered))

    def blame_if(self, word, *arguments, **options):
        if self.has(word):
            self.blame(*arguments, **options)

    def end(self, *wordings, fault=None, detail="", shows="", related=()):
        self.blame_if(fault, self.ask(text=self.pick(*wordings)), "answer", detail, shows, related)
        raise StoryEndedError

    def outage(self, word, message):
        if self.has(word):
            self.blame(self.ask(raises=ModelUnavailableError(message)), "error", "the model call failed", message)
            raise StoryEndedError


class Player:
    """Plays one story at a time to the framework, as its model and as its tools' back end."""

    story = None

    async def next_turn(self):
        turn = next(turn for turn in self.story.turns if not turn.span_id)
        turn.span_id = f"{trace.get_current_span().get_span_context().span_id:016x}"
        await asyncio.sleep(self.story.random.uniform(0.015, 0.05))
        if turn.raises:
            raise turn.raises
        return turn

    def backed(self, declaration):
        """Gives a declared tool the story's results."""

        @functools.wraps(declaration)
        async def tool(**given):
            asked = (call for turn in self.story.turns if turn.span_id for call in turn.calls if not call.served)
            call = next(c for c in asked if c.tool == tool.__name__ and c.arguments.items() <= given.items())
            call.served = True
            await asyncio.sleep(self.story.random.uniform(0.004, 0.03))
            if call.raises:
                raise call.raises
            return call.result

        return tool


def present(**fields):
    return {key: value for key, value in fields.items() if value is not None}


def attribute(span, key):
    return next((pair["value"].get("stringValue") for pair in span.get("attributes", ()) if pair["key"] == key), None)


def spans_of(step, boundary, spans):
    """The span that records a step, then the other spans of the same event."""
    if isinstance(step, Call):
        (own,) = [span for span in spans.values() if attribute(span, "gen_ai.tool.call.id") == step.id]
        asked = spans_of(step.turn, "", spans) if boundary in ("arguments", "handoff", "repeat") else []
        return [own, *asked, *(span for span in spans.values() if boundary == "handoff" and is_agent(span, step.tool))]
    own = spans[step.span_id]
    wrapper = [parent for parent in [spans[own["parentSpanId"]]] if parent["name"] == "call_llm"]
    return [own, *wrapper, *(span for span in spans.values() if boundary == "answer" and is_agent(span, step.agent))]


def is_agent(span, name):
    return span["name"] == f"invoke_agent {name}"


def fault_label(fault, kind, spans):
    own, *also = spans_of(fault.step, fault.boundary, spans)
    also += [span for step in fault.related for span in spans_of(step, fault.boundary.replace("answer", ""), spans)]
    assert any(fault.shows in json.dumps(span, ensure_ascii=False) for span in [own, *also]), fault
    return {
        "kind": "recovered-retry" if fault.recovered else kind,
        "span_id": own["spanId"],
        "also": [span["spanId"] for span in also],
        "agent": getattr(fault.step, "turn", fault.step).agent,
        "recovered": fault.recovered,
        "silent": not has_error(spans),
        "boundary": fault.boundary,
        "detail": fault.detail,
        "check": {"span_name": own["name"], "tool": getattr(fault.step, "tool", None), "shows": [fault.shows]},
    }


def has_error(spans):
    return any(span.get("status", {}).get("code") == 2 for span in spans.values())


def label(story, file, request):
    scopes = [scope for group in request["resourceSpans"] for scope in group["scopeSpans"]]
    spans = {span["spanId"]: span for scope in scopes for span in scope["spans"]}
    (trace_id,) = {span["traceId"] for span in spans.values()}
    steps = [step for turn in story.turns for step in (turn, *turn.calls)]
    assert all(spans_of(step, "", spans) for step in steps), story.plan
    assert has_error(spans) == any(step.raises for step in steps), story.plan
    scenario = file if story.faults else "healthy"
    return present(
        file=f"{file}.jsonl.gz",
        trace_id=trace_id,
        scenario=scenario,
        content=True,
        faults=[fault_label(fault, scenario, spans) for fault in story.faults],
        tags=sorted(story.tags),
        test_only=story.test_only,
    )


def capture(name, story_type, files, converse, player, resource):
    """Runs each plan of each file, and writes the folder."""
    provider, exporter = TracerProvider(resource=Resource.create(resource)), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    lines, labels = defaultdict(str), ""
    for file, plans in files.items():
        for number, plan in enumerate(random.Random(file).sample(plans, len(plans))):
            story = player.story = story_type(f"{name}/{file}/{number}", plan)
            with suppress(Exception) if story.turns[-1].raises else nullcontext():
                asyncio.run(converse(story))
            fields = MessageToDict(encode_spans(exporter.get_finished_spans()), use_integers_for_enums=True)
            exporter.clear()
            request = json.loads(json.dumps(fields), object_hook=with_hex_ids)
            lines[file] += json.dumps(request, separators=(",", ":"), ensure_ascii=False) + "\n"
            labels += json.dumps(label(story, file, request)) + "\n"
    folder = HERE.parents[1] / name
    folder.mkdir(exist_ok=True)
    for file, text in lines.items():
        for machine_path, neutral in ((sys.prefix, "/app/env"), (HERE, "/app"), (sys.base_prefix, "/app/python")):
            text = text.replace(str(machine_path), neutral)
        (folder / f"{file}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    (folder / "labels.jsonl").write_text(labels)


def repeated(counts):
    return [plan for plan, count in counts.items() for _ in range(count)]
