"""The cost of judging traces, beside other tools and beside the floor: the least that a content check must do.

The floor parses the protobuf, indexes each span's attribute keys, and decodes the JSON of tool calls and model output.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import msgspec
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks import peers
from benchmarks.table import Cost, Row, cpu_seconds, least_of
from benchmarks.traffic import Traffic, by_trace, copies
from firstfault import Analyser, Settings, Trace, load_contracts, read_traces
from firstfault.cli.main import collect_garbage_seldom
from firstfault.learn.learning import learn
from firstfault.model.report import Report
from firstfault.otlp.protobuf import decode_spans
from tests.support.corpus import SHARED, SUPPORT_CONTRACT, TRACES, support_analyser

NINE_FOLDERS = (
    "maf-latest",
    "maf-v136",
    "langgraph-openinference",
    "langgraph-openllmetry",
    "openai-agents-openinference",
    "pydantic-ai",
    "strands",
    "vercel-ai",
    "vercel-ai-v6",
)
LEARNED_FROM = (TRACES / "clinic", SHARED / "traces" / "maf-latest", SHARED / "traces" / "travel-pydantic-ai")
ROUNDS = 5
COPIES = 6
TIMES_THE_FLOOR = 3
TIMES_THE_WRITTEN_FILE = 2
WHOLE_PROCESS_SECONDS = 0.4
_CONTENT = ("gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "gen_ai.output.messages")


@cache
def _protobuf_traffic() -> tuple[Traffic, list[bytes]]:
    traffic = copies(["maf-latest"], 20)
    return traffic, by_trace(traffic.lines)


def _protobuf_cost(seconds: float) -> Cost:
    _, requests = _protobuf_traffic()
    return Cost(sum(len(decode_spans(request)) for request in requests), sum(map(len, requests)), seconds)


def _floor(requests: list[bytes]) -> None:
    for request in requests:
        for group in ExportTraceServiceRequest.FromString(request).resource_spans:
            for scope in group.scope_spans:
                for span in scope.spans:
                    attributes = {pair.key: pair for pair in span.attributes}
                    for key in _CONTENT:
                        if key in attributes:
                            try:  # noqa: SIM105 - `suppress` would raise the floor.
                                msgspec.json.decode(attributes[key].value.string_value)
                            except msgspec.DecodeError:
                                pass  # A result in plain text.


def _analyse(requests: list[bytes], analyser: Analyser) -> list[Report]:
    return [analyser.check(Trace(spans[0].trace_id, spans)) for spans in map(decode_spans, requests)]


def _check_file(path: Path) -> list[bytes]:
    return [msgspec.json.encode(support_analyser().check(trace)) for trace in read_traces([path])]


def floor() -> Cost:
    """For the rows of other benchmarks to compare with."""
    return _protobuf_cost(min(cpu_seconds(_floor, _protobuf_traffic()[1]) for _ in range(ROUNDS)))


def beside_the_floor() -> list[Row]:
    traffic, requests = _protobuf_traffic()
    traffic.assert_right(_analyse(requests, support_analyser()))
    seconds = least_of(
        ROUNDS,
        {
            "floor": partial(cpu_seconds, _floor, requests),
            "rules": partial(cpu_seconds, _analyse, requests, Analyser()),
            "all": partial(cpu_seconds, _analyse, requests, support_analyser()),
        },
    )
    times = {name: taken / seconds["floor"] for name, taken in seconds.items()}
    figures = {name: f"{_protobuf_cost(seconds[name])}, {times[name]:.1f}x the floor" for name in seconds}
    return [
        Row("The floor, on Agent Framework protobuf", str(_protobuf_cost(seconds["floor"]))),
        Row("The same bytes, built-in rules", figures["rules"]),
        Row(
            "The same bytes, built-in rules and support.yaml",
            figures["all"],
            f"at most {TIMES_THE_FLOOR}x",
            times["all"] <= TIMES_THE_FLOOR,
        ),
    ]


def _learned(folder: Path) -> Analyser:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "learned.yaml")
        path.write_text(learn(partial(read_traces, folder / "healthy-train.jsonl.gz"), path, "", Settings()).text)
        return Analyser(load_contracts(path))


def with_learned_files() -> Iterator[Row]:
    """Each on the runs of its own workflow, and in floors of those, beside support.yaml in floors of its own."""
    target = f"at most {TIMES_THE_WRITTEN_FILE}x"
    for folder in LEARNED_FROM:
        work = f"A file learned from {folder.name}"
        if not folder.exists():
            yield Row(work, "skipped: these runs are not part of the repository", target)
            continue
        requests, analyser = by_trace(copies([folder], COPIES).lines), _learned(folder)
        recorded = [analyser.check(trace).verdict for trace in read_traces(sorted(folder.glob("*.gz")))]
        assert Counter(report.verdict for report in _analyse(requests, analyser)) == Counter(recorded * COPIES)
        support = _protobuf_traffic()[1]
        seconds = least_of(
            ROUNDS,
            {
                "floor": partial(cpu_seconds, _floor, requests),
                "learned": partial(cpu_seconds, _analyse, requests, analyser),
                "support's floor": partial(cpu_seconds, _floor, support),
                "support": partial(cpu_seconds, _analyse, support, support_analyser()),
            },
        )
        floors = seconds["learned"] / seconds["floor"]
        times = floors / (seconds["support"] / seconds["support's floor"])
        figure = f"{len(analyser.outcome_names.of)} checks, {floors:.1f}x the floor, {times:.1f}x support.yaml's cost"
        yield Row(work, figure, target, times <= TIMES_THE_WRITTEN_FILE)


def beside_peers(folder: Path | None) -> list[Row]:
    """`folder` holds the runners of the other tools. Without it, their rows say so."""
    traffic = copies(NINE_FOLDERS, 2)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "traces.jsonl")
        size = path.write_bytes(b"\n".join(traffic.lines))
        reports = [msgspec.json.decode(line, type=Report) for line in _check_file(path)]
        traffic.assert_right(reports)
        spans = sum(len(trace.spans) for trace in read_traces([path]))
        contenders = {"ours": partial(cpu_seconds, _check_file, path)}
        for peer in peers.PEERS if folder else ():
            contenders[peer.name] = partial(peers.seconds_for, peer, folder, path, spans=spans, traces=len(reports))
        seconds = least_of(ROUNDS, contenders)
    rows = [Row("check, on nine dialects in an OTLP/JSON file", str(Cost(spans, size, seconds["ours"])))]
    for peer in peers.PEERS:
        target = f"at least {peer.target}x"
        if folder:
            times = seconds[peer.name] / seconds["ours"]
            figure = f"{Cost(spans, size, seconds[peer.name])}; we are {times:.1f}x as fast"
            rows.append(Row(peer.title, figure, target, times >= peer.target))
        else:
            rows.append(Row(peer.title, "skipped: give its runner's folder with --peers", target))
    return rows


def whole_process() -> list[Row]:
    command = [Path(sys.executable).with_name("firstfault"), "check", TRACES / "maf-latest" / "wrong-argument.jsonl.gz"]
    caching = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # As an installed package runs.
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        done = subprocess.run([*command, "--contracts", SUPPORT_CONTRACT], capture_output=True, env=caching)
        seconds.append(time.perf_counter() - started)
        assert done.returncode == 4, done.stderr
    target, met = f"under {WHOLE_PROCESS_SECONDS} s", min(seconds) < WHOLE_PROCESS_SECONDS
    return [Row("check on one small file, whole process", f"{min(seconds):.2f} s", target, met)]


def rows(peer_folder: Path | None = None) -> list[Row]:
    collect_garbage_seldom()
    return [*beside_peers(peer_folder), *beside_the_floor(), *with_learned_files(), *whole_process()]
