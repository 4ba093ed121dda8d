"""The room that traces take, in memory and on disk."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from benchmarks.load import AGENT, ORDINARY, Load, send, size, templates
from benchmarks.stages import collecting, finished, serving
from benchmarks.table import Cost, Row
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.load import unfinished
from tests.pipeline.harness.services import Process

TRACES = 100_000
SHARE = 1 / 5
MIB = 2**20


class Memory(NamedTuple):
    each: list[float]
    """The resident MiB of each process."""
    whole: float
    """Those added up, less the repeats of files that several have mapped: the interpreter and its libraries."""


def _memory(processes: list[psutil.Process]) -> Memory:
    files: dict[str, int] = {}
    private = 0
    for mapping in [mapping for process in processes for mapping in process.memory_maps()]:
        private += mapping.anonymous
        files[mapping.path] = max(files.get(mapping.path, 0), mapping.rss - mapping.anonymous)
    return Memory([process.memory_info().rss / MIB for process in processes], (private + sum(files.values())) / MIB)


def _judge(service: Process, load: Load, *, left_open: int) -> Cost:
    earlier, requests, before = load.spans, load.requests(30_000), service.cpu_seconds()
    send(service, requests)
    eventually(lambda: time.sleep(0.5) or service.metric("open_traces") == left_open)
    service.drained()
    return Cost(load.spans - earlier, size(requests), service.cpu_seconds() - before)


def on_disk() -> Iterator[Row]:
    """What stays in the buffer after the export, in case more of a trace comes."""
    for name, kind, spans in (("closed agent traces", AGENT, 20_000), ("ordinary spans", ORDINARY, 200_000)):
        requests = Load(templates(kind)).requests(spans)
        with Backend(keep=lambda *_: None) as backend, serving(backend.grpc_url, "--settle", 1) as service:
            send(service, requests)
            finished(service)
            time.sleep(1)  # The queue's rows are deleted a moment after they are sent.
            yield Row(f"Disk for {name}", f"{service.metric('buffer_bytes') / size(requests):.2f}x their bytes")


def with_open_traces() -> Iterator[Row]:
    """Each has sent its first four agent spans, and waits for the rest."""
    requests, whole = Load(unfinished(templates(AGENT))).requests(4 * TRACES), Load(templates(AGENT), seed=1)
    options = ("--workers", 2, "--settle", 1, "--idle", 3600)
    with Backend(keep=lambda *_: None) as backend, serving(backend.grpc_url, *options) as service:
        _judge(service, whole, left_open=0)  # This starts both workers.
        when_empty = _judge(service, whole, left_open=0)
        before = _memory(service.family()).whole, service.metric("buffer_bytes")
        send(service, requests)
        service.drained()
        assert (service.metric("open_traces"), len(service.family())) == (TRACES, 3)
        ours, disk = _memory(service.family()), (service.metric("buffer_bytes") - before[1]) / MIB
        when_full = _judge(service, whole, left_open=TRACES)
    with Backend() as backend, collecting(backend, wait=3600) as collector:
        send(collector, requests)
        theirs = _memory([collector.process])
        assert not backend.attempts, "the Collector let some traces go"
    yield Row(
        f"Memory with {TRACES:,} open traces, {size(requests) / MIB:.0f} MiB of spans",
        f"{ours.whole:.0f} MiB, {before[0]:.0f} before they came; {disk:.0f} MiB on disk",
    )
    share, plain = ours.whole / theirs.whole, sum(ours.each) / sum(theirs.each)
    figure = f"{theirs.whole:,.0f} MiB; we take {share:.2f} of that"
    yield Row("  The Collector", figure, f"at most {SHARE}", share <= SHARE)
    each = " + ".join(f"{mib:.0f}" for mib in ours.each)
    yield Row("  Counting shared libraries in each of our processes", f"{each} MiB, {plain:.2f} of the Collector's")
    figure = f"{when_full}, {when_full.per_span / when_empty.per_span:.2f}x the cost before"
    yield Row("  Other agent spans, while those are open", figure)
