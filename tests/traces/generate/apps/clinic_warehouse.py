"""What `clinic.py` and `warehouse.py` share: scripting a run, injecting and labelling faults, writing a folder.

A story is written out first, as model replies and tool results. The real framework then plays it.
"""

import base64
import functools
import gzip
import itertools
import json
import random
import sys
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

HERE = Path(__file__).resolve().parent
RETRIED = "retry-then-silent"
"""In this scenario the first call times out and is made again, before the listed fault."""


@dataclass
class Fault:
    scenario: str
    name: str
    tool: str
    boundary: str
    detail: str
    shows: list = field(default_factory=list)
    against: list = field(default_factory=list)
    injected: bool = False
    recovered: bool = False
    step: object = None
    related: object = None
    """For a missing follow-up: the call that needed one."""


@dataclass(eq=False)
class Call:
    id: str
    tool: str
    args: dict
    result: object
    served: bool = False


@dataclass(eq=False)
class Reply:
    agent: str
    text: str = ""
    calls: tuple = ()


class Run(random.Random):
    """One story, and the source of its chances."""

    def __init__(self, seed, agent, fault=None, novelty=None):
        super().__init__(seed)
        self.agent, self.fault, self.novelty = agent, fault, novelty
        self.faults = [fault] if fault else []
        self.words, self.replies, self.tags, self.context = [], [], set(), {}
        self.today = date(2026, 9, 1) + timedelta(self.randrange(100))
        self.played = 0

    def chance(self, odds, tag):
        if taken := self.random() < odds:
            self.tags.add(tag)
        return taken

    def novel(self, name):
        """Whether this run takes a valid path that no training run takes."""
        return name == self.novelty and self.chance(1, name)

    def uuid(self):
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def digits(self, count):
        return self.randrange(10 ** (count - 1), 10**count)

    def user(self, *wordings):
        self.words.append(self.choice(wordings))

    def has(self, name):
        return bool(self.fault) and self.fault.name == name and self.fault.injected

    def injects(self, name, when=True, related=None):
        """Whether to inject this fault now. It is blamed on the next step of the sort that its row names."""
        if not (when and self.fault and self.fault.name == name) or self.fault.injected:
            return False
        self.fault.injected, self.fault.related = True, related
        return True

    def swap(self, name, right, wrong, when=True):
        if not self.injects(name, when and wrong != right):
            return right
        if isinstance(wrong, str | int):
            self.fault.shows, self.fault.against = [str(wrong)], [str(right)]
        return wrong

    def blame(self, step, tool):
        if self.fault and self.fault.injected and not self.fault.step and self.fault.tool == tool:
            self.fault.step = step

    def prepare(self, tool, args, result):
        """A call that is not yet in a reply. A result that is an exception is raised."""
        call = Call(f"call_{self.getrandbits(40):010x}", tool, {k: v for k, v in args.items() if v is not None}, result)
        self.blame(call, tool)
        return call

    def together(self, *calls):
        if self.fault and self.fault.scenario == RETRIED and not self.replies:
            failed = Call("call_" + self.uuid()[:8], calls[0].tool, calls[0].args, TimeoutError("no reply in 5 s"))
            detail = "the first call timed out; the retry succeeded"
            self.faults.insert(
                0, Fault("recovered-retry", "", failed.tool, "error", detail, recovered=True, step=failed)
            )
            self.replies.append(Reply(self.agent, calls=(failed,)))
        self.replies.append(Reply(self.agent, calls=calls))

    def call(self, tool, args, result):
        self.together(call := self.prepare(tool, args, result))
        return call

    def several(self, calls):
        """Independent calls: in any order, at once or one by one."""
        calls = self.sample(calls, len(calls))
        for batch in [calls] if len(calls) > 1 and self.chance(0.6, "parallel") else zip(calls):
            self.together(*batch)

    def say(self, text):
        self.replies.append(Reply(self.agent, text))
        self.blame(self.replies[-1], "answer")

    def next_reply(self):
        self.played += 1
        return self.replies[self.played - 1]

    def serve(self, tool, given):
        waiting = (call for call in self.replies[self.played - 1].calls if call.tool == tool and not call.served)
        call = next(call for call in waiting if all(given[key] == value for key, value in call.args.items()))
        call.served = True
        time.sleep(0.01)  # Lets parallel calls overlap.
        if isinstance(call.result, Exception):
            raise call.result
        return call.result


def attributes(span):
    return {pair["key"]: next(iter(pair["value"].values()), "") for pair in span.get("attributes", ())}


def with_hex_ids(fields):
    ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
    return fields | {key: base64.b64decode(fields[key]).hex() for key in ids}


class App:
    """Subclasses give `name`, `service`, `agent`, `novelties`, `story`, `play`, `sort`, `call_id` and `wrappers`."""

    def __init__(self):
        self.run = None
        self.exporter = InMemorySpanExporter()
        provider = TracerProvider(resource=Resource(self.service))
        provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        trace.set_tracer_provider(provider)
        self.tracer = trace.get_tracer(self.service["service.name"])

    def backend(self, signature):
        @functools.wraps(signature)
        def tool(**given):
            return self.run.serve(signature.__name__, given)

        return tool

    def draw(self, seed, row=None, novelty=None):
        """The first story from this seed that reaches the fault or the new path."""
        for attempt in range(20_000):
            fault = row and Fault(*(cell.strip() for cell in row.split("|")))
            self.story(run := Run(f"{self.name} {seed} {attempt}", self.agent, fault, novelty))
            reached = not fault or (fault.step and run.tags & {"acted", "failed"})
            if reached and (not novelty or novelty in run.tags):
                return run
        raise LookupError(f"no story reaches {row or novelty}")

    def capture(self, run):
        self.run = run
        self.exporter.clear()
        self.play(run)
        assert run.played == len(run.replies)
        assert all(call.served for reply in run.replies for call in reply.calls)
        fields = MessageToDict(encode_spans(self.exporter.get_finished_spans()), use_integers_for_enums=True)
        request = json.loads(json.dumps(fields), object_hook=with_hex_ids)
        spans = []
        for scope in request["resourceSpans"][0]["scopeSpans"]:
            scope["spans"].sort(key=lambda span: span["name"])  # Like spans side by side compress better.
            spans += scope["spans"]
        self.retime(run, spans)
        return request, sorted(spans, key=lambda span: int(span["startTimeUnixNano"]))

    def retime(self, run, spans):
        """Keeps the order of events, on the story's day and with a service's latencies."""
        stamps = [(span, key) for span in spans for key in ("startTimeUnixNano", "endTimeUnixNano")]
        stamps += [(event, "timeUnixNano") for span in spans for event in span.get("events", ())]
        waits = {"model": (450, 2400), "tool": (30, 380)}
        wait_after = {span["startTimeUnixNano"]: waits.get(self.sort(span), (1, 3)) for span in spans}
        now = int(datetime(*run.today.timetuple()[:3], run.randrange(13, 17), tzinfo=UTC).timestamp()) * 1000
        now += run.randrange(3_000_000)
        moved = {}
        for stamp in sorted({owner[key] for owner, key in stamps}, key=int):
            moved[stamp] = str(now * 10**6)
            now += run.randint(*wait_after.get(stamp, (1, 3)))
        for owner, key in stamps:
            owner[key] = moved[owner[key]]

    def event(self, run, fault, spans):
        """The span of a fault's step, then the other spans that record the same event."""
        models = dict(zip(run.replies, (span for span in spans if self.sort(span) == "model"), strict=True))

        def of_call(call, asked):
            (own,) = (s for s in spans if self.sort(s) in ("tool", "handoff") and call.id in self.call_id(s))
            model = next(span for reply, span in models.items() if call in reply.calls)
            return [own, *self.wrappers(own, spans), *([model, *self.wrappers(model, spans)] if asked else ())]

        if isinstance(fault.step, Call):
            return of_call(fault.step, asked=fault.boundary not in ("result", "error", "receiver"))
        answer = models[fault.step]
        related = of_call(fault.related, asked=False) if fault.related else []
        return [answer, *self.wrappers(answer, spans, final=True), *related]

    def label(self, file, run, spans, trained):
        silent = not any(span.get("status", {}).get("code") == 2 for span in spans)
        assert silent or run.faults
        faults = []
        for fault in run.faults:
            first, *also = self.event(run, fault, spans)
            assert all(value in str(attributes(first)) for value in fault.shows), fault
            assert fault.boundary != "error" or first["status"]["code"] == 2, fault
            reply = next(reply for reply in run.replies if fault.step is reply or fault.step in reply.calls)
            faults.append(
                {"kind": fault.name or fault.scenario, "span_id": first["spanId"]}
                | {"also": list(dict.fromkeys(span["spanId"] for span in also)), "agent": reply.agent}
                | {"recovered": fault.recovered, "silent": silent, "boundary": fault.boundary, "detail": fault.detail}
                | {"check": {"span_name": first["name"], "shows": fault.shows, "against": fault.against}}
            )
        scenario = run.fault.scenario if run.fault else "healthy"
        label = {"file": file, "trace_id": spans[0]["traceId"], "scenario": scenario, "content": True}
        label |= {"faults": faults, "tags": sorted(run.tags & trained)}
        new = [] if faults else sorted(run.tags - trained)
        return label | ({"test_only": " ".join(new)} if new else {})

    def write(self, training_runs):
        random.seed(self.name)  # The SDK draws its ids from here.
        novelties = itertools.chain.from_iterable((None, None, None, novelty) for novelty in self.novelties)
        runs = [("healthy-train", self.draw(f"train {n}")) for n in range(training_runs)]
        trained = {tag for _, run in runs for tag in run.tags}
        runs += [("healthy-test", self.draw(f"test {n}", novelty=novelty)) for n, novelty in enumerate(novelties)]
        _, *rows = (HERE / f"{self.name}_faults.txt").read_text().splitlines()
        faulty = [self.draw(row.split("|")[1].strip(), row) for row in rows]
        files, labels = defaultdict(str), []
        for stem, run in runs + [(run.fault.scenario, run) for run in faulty]:
            request, spans = self.capture(run)
            files[f"{stem}.jsonl.gz"] += json.dumps(request, separators=(",", ":"), ensure_ascii=False) + "\n"
            labels.append(self.label(f"{stem}.jsonl.gz", run, spans, trained))
        folder = HERE.parents[1] / self.name
        folder.mkdir(exist_ok=True)
        for file, text in files.items():
            for path, neutral in ((sys.prefix, "/app/env"), (HERE, "/app"), (sys.base_prefix, "/app/python")):
                text = text.replace(str(path), neutral)
            (folder / file).write_bytes(gzip.compress(text.encode(), mtime=0))
        (folder / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels))
