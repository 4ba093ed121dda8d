"""What `serve` costs, as CPU time of the service and its worker, from receiving a span to deleting it.

Each case fails unless every span arrives, and every verdict and finding is the one that `check` gives.
"""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks import analysis
from benchmarks.load import AGENT, MIXED, ORDINARY, Load, encoded, send, size, templates
from benchmarks.stages import TIMES, collecting, finished, serving
from benchmarks.table import Cost, Row
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.services import Process

ROUNDS = 2
TIMES_THE_FLOOR = 4.5
WARM_UP_SPANS = 1000
"""These start the worker, whose imports are not to be counted."""


class Case(NamedTuple):
    kind: str
    spans: int
    by: str = "grpc"
    batch: int = 512
    options: tuple[str, ...] = ()


MAIN = {AGENT: Case(AGENT, 60_000), ORDINARY: Case(ORDINARY, 300_000)}
OTHERS = {
    "agent spans, HTTP protobuf": Case(AGENT, 30_000, "http"),
    "agent spans, HTTP protobuf, gzip": Case(AGENT, 30_000, "gzip"),
    "agent spans, HTTP JSON": Case(AGENT, 20_000, "json"),
    "agent spans, gRPC, 8 a request": Case(AGENT, 15_000, batch=8),
    "agent spans, HTTP protobuf, 8 a request": Case(AGENT, 15_000, "http", batch=8),
    "agent spans, hold mode": Case(AGENT, 30_000, options=("--mode", "hold")),
    "agent spans, strip_content": Case(AGENT, 30_000, options=("--strip-content",)),
    "agent spans with their content in logs": Case("maf-v136", 20_000),
    "LangGraph spans, 128 a request": Case("langgraph-openllmetry", 15_000, batch=128),
    "one agent span to 19 ordinary ones": Case(MIXED, 150_000),
    "ordinary spans, HTTP protobuf": Case(ORDINARY, 150_000, "http"),
    "ordinary spans, HTTP JSON": Case(ORDINARY, 40_000, "json"),
    "ordinary spans, gRPC, 8 a request": Case(ORDINARY, 20_000, batch=8),
    "ordinary spans, hold mode": Case(ORDINARY, 100_000, options=("--mode", "hold")),
}


class Result(NamedTuple):
    cost: Cost
    """Its bytes are those of the requests as protobuf."""
    main_seconds: float
    """The part spent outside the worker."""
    written: int
    """Bytes, to the disk."""

    def __str__(self) -> str:
        share = 1 - self.main_seconds / self.cost.seconds
        return f"{self.cost}" + (f", {share:.0%} of it in the worker" if share > 0.02 else "")


def ours(case: Case) -> Result:
    load = Load(templates(case.kind))
    warm_up, earlier, requests = load.requests(WARM_UP_SPANS), load.spans, load.requests(case.spans, case.batch)
    bodies = encoded(requests, case.by)
    with Backend() as backend, serving(backend.grpc_url, *TIMES, *case.options) as service:
        send(service, warm_up)
        finished(service)
        before = _usage(service)
        send(service, bodies, case.by)
        finished(service, deleted=True)
        whole, main, written = (now - then for now, then in zip(_usage(service), before, strict=True))
    load.assert_arrived(backend)
    return Result(Cost(load.spans - earlier, size(requests), whole), main, int(written))


def _usage(service: Process) -> tuple[float, float, float]:
    return service.cpu_seconds(), sum(service.process.cpu_times()[:2]), service.process.io_counters().write_bytes


def theirs(case: Case) -> Cost:
    load = Load(templates(case.kind))
    warm_up, earlier, requests = load.requests(WARM_UP_SPANS), load.spans, load.requests(case.spans, case.batch)
    spans = load.spans
    with Backend() as backend, collecting(backend) as collector:
        send(collector, warm_up)
        eventually(lambda: collector.has_exported(earlier))
        before = collector.cpu_seconds()
        send(collector, requests)
        eventually(lambda: collector.has_exported(spans))
        seconds = collector.cpu_seconds() - before
    load.assert_arrived(backend, judged=False)
    return Cost(spans - earlier, size(requests), seconds)


def _side_by_side(case: Case) -> tuple[Result, Cost]:
    """The best of each. They take turns, so that a change in the machine's speed reaches both."""
    results, costs = zip(*[(ours(case), theirs(case)) for _ in range(ROUNDS)], strict=True)
    return min(results, key=lambda result: result.cost.seconds), min(costs, key=lambda cost: cost.seconds)


def beside_the_collector() -> Iterator[Row]:
    for name, kind, target in (("agent", AGENT, 0.5), ("ordinary", ORDINARY, 1)):
        result, collector = _side_by_side(MAIN[kind])
        yield Row(f"serve, {name} spans, gRPC", str(result))
        yield Row("  Written to disk", f"{result.written / result.cost.size:.1f}x their bytes")
        if kind == AGENT:
            floor = analysis.floor()
            times = result.cost.per_span / floor.per_span
            figure = f"{floor}; we cost {times:.1f}x that"
            yield Row("  The floor", figure, f"at most {TIMES_THE_FLOOR}x", times <= TIMES_THE_FLOOR)
        times = collector.per_span / result.cost.per_span
        figure = f"{collector}; we are {times:.2f}x as fast"
        yield Row(
            "  The Collector, tail_sampling and a persistent queue", figure, f"at least {target}x", times >= target
        )


def other_traffic() -> Iterator[Row]:
    for name, case in OTHERS.items():
        yield Row(f"serve, {name}", str(ours(case)))
