"""The cost of judging traces, beside the floor: the least that any content check in Python has to do.

The floor parses the protobuf, indexes each span's attribute keys, and decodes the JSON of tool calls and model output.
"""

import gc
import gzip
import os
import random
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import msgspec
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from firstfault import Trace, read_traces
from firstfault.otlp.protobuf import decode_spans
from tests.support.corpus import SUPPORT_CONTRACT, SUPPORT_FOLDERS, TRACES, support_analyser

COPIES = 20
ROUNDS = 5
_CONTENT = ("gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "gen_ai.output.messages")


def copies(folder: str, number: int) -> list[bytes]:
    """A folder's requests as OTLP/JSON, many times over. Each copy has its own trace ids and its own order ids."""
    text = b"".join(gzip.decompress(path.read_bytes()) for path in sorted((TRACES / folder).glob("*.gz")))
    trace_ids = [trace.trace_id.encode() for trace in read_traces(sorted((TRACES / folder).glob("*.gz")))]
    rng = random.Random(folder)
    lines = []
    for copy in range(number):
        fresh = text.replace(b"ord_", b"ord_%d" % copy)
        for trace_id in trace_ids:
            fresh = fresh.replace(trace_id, rng.randbytes(16).hex().encode())
        lines += fresh.splitlines()
    return lines


def by_trace(lines: list[bytes]) -> list[bytes]:
    """One protobuf request for each trace, as the service's buffer hands them over."""
    groups: dict[str, list[dict]] = {}
    for group in [group for line in lines for group in msgspec.json.decode(line)["resourceSpans"]]:
        for scope in group["scopeSpans"]:
            spans: dict[str, list[dict]] = {}
            for span in scope["spans"]:
                for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                    span[key] = b64encode(bytes.fromhex(span[key])).decode()
                spans.setdefault(span["traceId"], []).append(span)
            for trace_id, own in spans.items():
                groups.setdefault(trace_id, []).append(group | {"scopeSpans": [scope | {"spans": own}]})
    return [
        ParseDict({"resourceSpans": own}, ExportTraceServiceRequest()).SerializeToString() for own in groups.values()
    ]


def floor(requests: list[bytes]) -> None:
    for request in requests:
        for group in ExportTraceServiceRequest.FromString(request).resource_spans:
            for scope in group.scope_spans:
                for span in scope.spans:
                    attributes = {pair.key: pair for pair in span.attributes}
                    for key in _CONTENT:
                        if key in attributes:
                            msgspec.json.decode(attributes[key].value.string_value)


def analyse(requests: list[bytes]) -> Counter[str]:
    check = support_analyser().check
    return Counter(check(Trace(spans[0].trace_id, spans)).verdict for spans in map(decode_spans, requests))


def check_file(path: Path) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    for trace in read_traces([path]):
        report = support_analyser().check(trace)
        msgspec.json.encode(report)
        verdicts[report.verdict] += 1
    return verdicts


def expected(folders: list[str], number: int) -> Counter[str]:
    traces = [trace for folder in folders for trace in read_traces(sorted((TRACES / folder).glob("*.gz")))]
    return Counter([support_analyser().check(trace).verdict for trace in traces] * number)


def least_cpu(work: Callable[[], object], result: object = None) -> float:
    seconds = []
    for _ in range(ROUNDS):
        started = time.process_time()
        got = work()
        seconds.append(time.process_time() - started)
        assert got == result, (got, result)
    return min(seconds)


def whole_process() -> float:
    command = [Path(sys.executable).with_name("firstfault"), "check", TRACES / "maf-latest" / "wrong-argument.jsonl.gz"]
    caching = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # As an installed package runs.
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        done = subprocess.run([*command, "--contracts", SUPPORT_CONTRACT], capture_output=True, env=caching)
        seconds.append(time.perf_counter() - started)
        assert done.returncode == 4, done.stderr
    return min(seconds)


def row(name: str, spans: int, size: int, seconds: float, floor_per_span: float) -> None:
    per_span = seconds / spans
    rates = f"{1 / per_span:>12,.0f}{size / seconds / 1e6:>9.0f}"
    print(f"{name:52}{rates}{per_span * 1e6:>9.1f}{per_span / floor_per_span:>9.2f}")


def main() -> float:
    """Prints the table. Returns the floor, in CPU seconds a span."""
    gc.set_threshold(3000)  # As the command line does.
    requests = by_trace(copies("maf-latest", COPIES))
    spans, size = sum(len(decode_spans(request)) for request in requests), sum(map(len, requests))
    floor_seconds = least_cpu(lambda: floor(requests))
    unit = floor_seconds / spans
    print(f"{'':52}{'spans/CPU-s':>12}{'MB/CPU-s':>9}{'µs/span':>9}{'x floor':>9}")
    row("floor, Agent Framework protobuf", spans, size, floor_seconds, unit)
    seconds = least_cpu(lambda: analyse(requests), expected(["maf-latest"], COPIES))
    row("library, Agent Framework protobuf", spans, size, seconds, unit)
    one_turn = [folder for folder in SUPPORT_FOLDERS if not folder.startswith("turns")]
    for name, folders, number in (("Agent Framework", ["maf-latest"], COPIES), ("every framework", one_turn, 2)):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "traces.jsonl")
            path.write_bytes(b"\n".join(line for folder in folders for line in copies(folder, number)))
            seconds = least_cpu(lambda path=path: check_file(path), expected(folders, number))
            count = sum(len(trace.spans) for trace in read_traces([path]))
            row(f"check, {name} OTLP/JSON file", count, path.stat().st_size, seconds, unit)
    print(f"check on one small file, whole process: {whole_process():.2f} s")
    return unit


if __name__ == "__main__":
    main()
