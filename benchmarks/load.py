"""Requests for a running stage, ways to send them, and the check that all came out right."""

import gzip
import http.client
import itertools
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.traffic import copies
from firstfault import read_traces
from firstfault.otlp.envelope import SIGNALS, Signal, pack_items
from firstfault.otlp.transcode import to_json, to_protobuf
from firstfault.pipeline.protocol import JSON, PROTOBUF, grpc_method
from firstfault.pipeline.receive.batch import read_batch
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.load import Ledger, Template, ordinary_templates
from tests.pipeline.harness.services import Client
from tests.support.corpus import support_analyser

AGENT, ORDINARY, MIXED = "maf-latest", "ordinary", "mixed"
_ORDINARY_TRACES_A_RUN = 22
"""In mixed traffic, so that one span in twenty is an agent's."""
SENDERS = 4
_COPIES = {AGENT: 130, "maf-v136": 45, "langgraph-openllmetry": 15}
"""Enough that no load for which CPU time is measured holds the same run twice."""

Request = tuple[Signal, bytes]


@cache
def templates(kind: str) -> list[Template]:
    """Agent runs share no span id, order, customer or call id, and `check` agrees with the label of each."""
    if kind == ORDINARY:
        return ordinary_templates()
    if kind == MIXED:
        others = templates(ORDINARY)[:_ORDINARY_TRACES_A_RUN]
        return [each for run in templates(AGENT) for each in (run, *others)]
    traffic = copies([kind], _COPIES[kind])
    with TemporaryDirectory() as folder:
        (path := Path(folder, "runs.jsonl")).write_bytes(b"\n".join(traffic.lines))
        reports = [support_analyser().check(trace) for trace in read_traces([path])]
    traffic.assert_right(reports)
    random.Random(0).shuffle(reports)  # So that a short load has its share of faulty runs.
    items: dict[Signal, dict] = {"traces": {}, "logs": {}}
    for line in traffic.lines:
        signal: Signal = "logs" if b"resourceLogs" in line[:20] else "traces"
        for key, own in read_batch(signal, to_protobuf(signal, line)).traces.items():
            items[signal].setdefault(key, []).extend([item[:2] for item in own])
    return [
        Template(key := bytes.fromhex(report.trace_id), items["traces"][key], report, items["logs"].get(key, ()))
        for report in reports
        if not traffic.labels[report.trace_id].get("incomplete")
    ]


class Load:
    def __init__(self, runs: list[Template], seed: int = 0) -> None:
        self.ledger = Ledger(runs, seed)
        self._spans_a_trace = sum(len(run.items) for run in runs) / len(runs)

    def requests(self, spans: int, batch: int = 512, at_once: int = 0) -> list[Request]:
        """About that many spans, under fresh trace ids. Traces overlap, so most are split over several requests."""
        traces = range(round(spans / self._spans_a_trace))
        stream = self.ledger.interleaved(traces, at_once or max(1, batch // 8))
        requests = []
        while chunk := list(itertools.islice(stream, batch)):
            for signal in SIGNALS:
                if items := [item for kind, _, item in chunk if kind == signal]:
                    requests.append((signal, pack_items(items)))
        return requests

    @property
    def spans(self) -> int:
        """Of all requests so far."""
        return sum(len(run.items) for run in self.ledger.sent.values())

    def assert_arrived(self, backend: Backend, *, judged: bool = True) -> None:
        """Every span, and if `judged`, with the verdict and findings that `check` gives."""
        while backend.taken["traces"]:
            self.ledger.keep("traces", backend.taken["traces"].pop())
        balance = self.ledger.balance()
        assert balance["lost_spans"] == 0, balance
        assert balance["wrong_traces"] == 0 or not judged, balance


def size(requests: list[Request]) -> int:
    return sum(len(body) for _, body in requests)


def encoded(requests: list[Request], by: str) -> list[Request]:
    """`by` is grpc, http, gzip or json."""
    if by == "json":
        return [(signal, msgspec.json.encode(to_json(signal, body))) for signal, body in requests]
    return [(signal, gzip.compress(body, 6)) for signal, body in requests] if by == "gzip" else requests


@contextmanager
def connection(stage: Client, by: str = "grpc") -> Iterator[Callable[[Signal, bytes], object]]:
    """Yields a function that sends one encoded request, and returns when it is acknowledged."""
    if by == "grpc":
        with stage.channel() as channel:
            methods = {signal: channel.unary_unary(grpc_method(signal)) for signal in SIGNALS}
            yield lambda signal, body: methods[signal](body)
        return
    headers = {"Content-Type": JSON if by == "json" else PROTOBUF, "Content-Encoding": "gzip" * (by == "gzip")}

    def post(signal: Signal, body: bytes) -> None:
        link.request("POST", f"/v1/{signal}", body, headers)
        response = link.getresponse()
        answer = response.read()
        assert response.status == 200, answer

    with closing(http.client.HTTPConnection(stage.addresses["http"])) as link:
        yield post


def send(stage: Client, requests: list[Request], by: str = "grpc") -> None:
    """As fast as the stage takes them, from several senders."""
    waiting = iter(requests)

    def sender(_: int) -> None:
        with connection(stage, by) as export:
            for request in waiting:
                export(*request)

    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(sender, range(SENDERS)))
