"""What `serve` costs, as CPU time of the service and its workers:  uv run python -m benchmarks.serve [CASE...]

Each case starts the real command with its default durability, sends traces with fresh ids from this process, and
exports by gRPC to a backend in this process. It fails unless every span arrives and every finding is `check`'s.
"""

import argparse
import gzip
import http.client
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from firstfault.otlp.envelope import pack_items
from firstfault.otlp.transcode import to_json
from firstfault.pipeline.protocol import JSON, PROTOBUF, grpc_method
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.load import Ledger, agent_templates, ordinary_templates
from tests.pipeline.harness.services import Process
from tests.support.corpus import SUPPORT_CONTRACT

SENDERS = 4
# Short, so that the measured time includes closing each trace and deleting it.
TIMES = ("--settle", "1", "--idle", "3", "--retention", "1")


class Case(NamedTuple):
    folder: str | None = "maf-latest"
    """Of recorded agent runs; None for ordinary spans."""
    by: str = "grpc"
    batch: int = 512
    spans: int = 60_000
    options: tuple[str, ...] = ()


CASES = {
    "agent, gRPC": Case(),
    "agent, HTTP protobuf": Case(by="http"),
    "agent, HTTP protobuf, gzip": Case(by="gzip"),
    "agent, HTTP JSON": Case(by="json", spans=30_000),
    "agent, gRPC, 8-span requests": Case(batch=8, spans=20_000),
    "agent, HTTP protobuf, 8-span requests": Case(by="http", batch=8, spans=20_000),
    "agent, HTTP JSON, 8-span requests": Case(by="json", batch=8, spans=20_000),
    "agent, gRPC, hold": Case(options=("--mode", "hold")),
    "agent, gRPC, strip_content": Case(options=("--strip-content",)),
    "agent (LangGraph), gRPC": Case("langgraph-openllmetry", batch=128, spans=15_000),
    "ordinary, gRPC": Case(None, spans=300_000),
    "ordinary, HTTP protobuf": Case(None, "http", spans=300_000),
    "ordinary, HTTP JSON": Case(None, "json", spans=60_000),
    "ordinary, gRPC, 8-span requests": Case(None, batch=8, spans=30_000),
    "ordinary, gRPC, hold": Case(None, spans=150_000, options=("--mode", "hold")),
}


class Result(NamedTuple):
    spans: int
    size: int
    """Of the spans as protobuf, in bytes."""
    cpu_seconds: float
    main_cpu_seconds: float
    """The part spent outside the workers."""

    @property
    def spans_per_cpu_second(self) -> float:
        return self.spans / self.cpu_seconds


def measure(case: Case) -> Result:
    templates = agent_templates(case.folder) if case.folder else ordinary_templates()
    ledger = Ledger(templates)
    traces = case.spans * len(templates) // sum(len(template.items) for template in templates)
    warm_up, load = (list(map(pack_items, ledger.batches(case.batch, range(number)))) for number in (300, traces))
    with TemporaryDirectory() as folder, Backend() as backend:
        options = ("--contracts", SUPPORT_CONTRACT, "--export", backend.grpc_url, "--workers", "1", *TIMES)
        service = Process(folder, *options, *case.options).ready()
        try:
            _run(service, warm_up, case.by)  # This starts the worker, whose imports are not to be counted.
            accepted, before, main_before = _usage(service)
            _run(service, load, case.by)
            accepted_after, after, main_after = _usage(service)
        finally:
            service.stop()
    for body in backend.taken["traces"]:
        ledger.keep("traces", body)
    balance = ledger.balance()
    assert (balance["lost_spans"], balance["wrong_traces"]) == (0, 0), balance
    return Result(int(accepted_after - accepted), sum(map(len, load)), after - before, main_after - main_before)


def _usage(service: Process) -> tuple[float, float, float]:
    return service.metric("accepted_items"), service.cpu_seconds(), sum(service.process.cpu_times()[:2])


def _run(service: Process, requests: list[bytes], by: str) -> None:
    """Returns when all is judged, exported and deleted."""
    if by == "json":
        requests = [msgspec.json.encode(to_json("traces", body)) for body in requests]
    elif by == "gzip":
        requests = [gzip.compress(body, 6) for body in requests]
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(lambda number: _send(service, requests[number::SENDERS], by), range(SENDERS)))
    for _ in range(600):
        time.sleep(1)
        value = service.metrics()
        if value("open_traces") + value("queued_items") == 0:
            time.sleep(3)
            return
    raise TimeoutError("the service did not finish")


def _send(service: Process, requests: list[bytes], by: str) -> None:
    with ExitStack() as stack:
        if by == "grpc":
            export = stack.enter_context(service.channel()).unary_unary(grpc_method("traces"))
            for body in requests:
                export(body)
            return
        connection = stack.enter_context(closing(http.client.HTTPConnection(service.addresses["http"])))
        headers = {"Content-Type": JSON if by == "json" else PROTOBUF, "Content-Encoding": "gzip" * (by == "gzip")}
        for body in requests:
            connection.request("POST", "/v1/traces", body, headers)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            response.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {'; '.join(CASES)}")
    print("| Traffic | Bytes a span | Spans a CPU-second | MB a CPU-second | µs a span | of which outside workers |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in parser.parse_args().cases or CASES:
        result = measure(CASES[name])
        rates = f"{result.spans_per_cpu_second:,.0f} | {result.size / result.cpu_seconds / 1e6:.1f}"
        costs = " | ".join(f"{1e6 * part / result.spans:.1f}" for part in (result.cpu_seconds, result.main_cpu_seconds))
        print(f"| {name} | {result.size / result.spans:,.0f} | {rates} | {costs} |", flush=True)


if __name__ == "__main__":
    main()
