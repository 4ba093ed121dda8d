"""Resident memory with many open traces, each of which has sent its first four agent spans and waits for the rest."""

from collections.abc import Iterator

from benchmarks.load import AGENT, Load, send, size, templates
from benchmarks.stages import collecting, serving
from benchmarks.table import Row
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.load import unfinished

TRACES = 100_000
SHARE = 1 / 5


def rows() -> Iterator[Row]:
    load = Load(unfinished(templates(AGENT)))
    requests = load.requests(4 * TRACES)
    with Backend(keep=lambda *_: None) as backend:
        with serving(backend.grpc_url, "--workers", 2, "--settle", 1, "--idle", 3600) as service:
            send(service, Load(templates(AGENT), seed=1).requests(30_000))  # So that both workers have run.
            service.emptied()
            send(service, requests)
            service.drained()
            assert (service.metric("open_traces"), len(service.family())) == (TRACES, 3)
            ours = [process.memory_info().rss / 2**20 for process in service.family()]
            disk = service.metric("buffer_bytes") / 2**20
    with Backend() as backend, collecting(backend, wait=3600) as collector:
        send(collector, requests)
        theirs = collector.resident_mib()
        assert not backend.attempts, "the Collector let some traces go"
    parts = f"{ours[0]:.0f} for the service and {sum(ours[1:]):.0f} for two workers"
    work = f"Memory with {TRACES:,} open traces, {size(requests) / 2**20:.0f} MiB of spans"
    yield Row(work, f"{sum(ours):.0f} MiB: {parts}; {disk:.0f} MiB on disk")
    share = sum(ours) / theirs
    yield Row("  The Collector", f"{theirs:,.0f} MiB; we take {share:.2f} of that", f"at most {SHARE}", share <= SHARE)
