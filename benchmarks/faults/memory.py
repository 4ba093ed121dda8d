"""Memory with many open traces, and memory and disk over time. Memory is the service's and its workers' together."""

import time
from itertools import takewhile
from pathlib import Path

from firstfault.otlp.envelope import pack_items
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.load import Ledger, agent_templates, ordinary_templates, unfinished
from tests.pipeline.harness.services import Process
from tests.support.corpus import SUPPORT_CONTRACT

MAX_MIB = 300
SOAK_SPANS_A_SECOND = 2000


def open_traces(folder: Path, traces: int = 100_000) -> dict:
    """Each has sent its first four spans, and is waiting for the rest."""
    whole = agent_templates()
    with Backend(keep=lambda *_: None) as backend:
        options = ("--contracts", SUPPORT_CONTRACT, "--export", backend.http_url, "--settle", "1", "--idle", "3600")
        service = Process(folder, *options).ready()
        try:
            for batch in Ledger(whole, seed=1).batches(512, range(min(traces, 1000))):  # To start the workers.
                service.send(pack_items(batch))
            eventually(lambda: service.metric("open_traces") == 0)
            for batch in Ledger(unfinished(whole)).batches(512, range(traces)):
                service.send(pack_items(batch))
            service.drained()
            figures = {"open traces": service.metric("open_traces"), "MiB": round(service.resident_mib())}
            each = [round(process.memory_info().rss / 2**20) for process in service.family()]
            figures |= {"by process": each, "disk MiB": round(_disk_mib(service))}
            service.kill()
            service = Process(folder, *options).ready()
            figures |= {"CPU seconds to resume": round(service.cpu_seconds(), 1)}
            assert figures["open traces"] == service.metric("open_traces") == traces, figures
        finally:
            service.stop()
    assert figures["MiB"] < MAX_MIB, figures
    return figures


def soak(folder: Path, seconds: float = 1200) -> dict:
    """Agent and ordinary traces at a steady rate. Every time limit is set so that it is reached in the first third."""
    ledger = Ledger([*agent_templates(), *ordinary_templates()])
    times = [f"--{name}={seconds / 8}" for name in ("idle", "retention", "await-end", "forget-after")]
    samples = []
    with Backend(keep=ledger.keep) as backend:
        service = Process(folder, "--contracts", SUPPORT_CONTRACT, "--export", backend.grpc_url, *times).ready()
        try:
            start = time.monotonic()
            running = takewhile(lambda _: time.monotonic() - start < seconds, iter(int, 1))
            for number, batch in enumerate(ledger.batches(200, running), 1):
                service.send(pack_items(batch))
                time.sleep(max(0, start + number * 200 / SOAK_SPANS_A_SECOND - time.monotonic()))
                if time.monotonic() - start >= (len(samples) + 1) * seconds / 20:
                    samples.append((round(service.resident_mib()), round(_disk_mib(service))))
            service.emptied()
        finally:
            service.stop()
    memory, disk = zip(*samples, strict=True)
    figures = {"memory MiB": memory, "disk MiB": disk, **ledger.balance()}
    assert (figures["lost_spans"], figures["wrong_traces"]) == (0, 0), figures
    assert all(max(series[-5:]) <= 1.05 * max(series[6:11]) for series in (memory, disk)), figures
    return figures


def _disk_mib(service: Process) -> float:
    return sum(path.stat().st_size for path in service.data_dir.rglob("*")) / 2**20
