"""The two stages that are measured, each as its real program on loopback: `firstfault serve`, and the Collector."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from firstfault.otlp.envelope import unpack
from tests.ecosystem.programs.collector import collector
from tests.ecosystem.programs.running import free_ports
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.services import Client, Process
from tests.support.corpus import SUPPORT_CONTRACT

SETTLE = 1
# Short, so that the measured time includes closing each trace and deleting it.
TIMES = ("--settle", SETTLE, "--idle", 2, "--retention", 1, "--await-end", 1)
_DELETED_BYTES = 3 << 20
"""Once its spans are deleted, the buffer is below this, but for the summaries of closed traces."""
_SUMMARY_BYTES = 300


@contextmanager
def serving(export: str, *options: object, folder: Path | None = None) -> Iterator[Process]:
    """With the default durability. An option overrides an earlier one."""
    with TemporaryDirectory() as scratch:
        defaults = ("--contracts", SUPPORT_CONTRACT, "--export", export, "--workers", 1)
        service = Process(folder or scratch, *defaults, *options).ready()
        try:
            yield service
        finally:
            service.stop()


def finished(service: Process, *, deleted: bool = False, spans: int = 0) -> None:
    """Wait until at least `spans` have come, and all is judged and exported. It asks seldom, as a scrape costs time."""

    def done() -> bool:
        time.sleep(0.5)
        value = service.metrics()
        busy = value("open_traces") + value("queued_items") + value("kafka_uncommitted_messages")
        busy += value("store_queued_entries")
        lingering = deleted and value("buffer_bytes") > _DELETED_BYTES + _SUMMARY_BYTES * value("verdicts")
        return value("accepted_items", signal="traces") >= spans and not busy and not lingering

    eventually(done, 600)


class Collector(Client):
    def __init__(self, process: psutil.Process, address: str, backend: Backend) -> None:
        self.process, self.addresses, self._backend = process, {"grpc": address}, backend
        self._requests = self._spans = 0

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def resident_mib(self) -> float:
        return self.process.memory_info().rss / 2**20

    def has_exported(self, spans: int) -> bool:
        for body in self._backend.taken["traces"][self._requests :]:
            self._requests += 1
            self._spans += sum(len(items) for _, items in unpack(body))
        return self._spans >= spans


@contextmanager
def collecting(backend: Backend, wait: float = SETTLE) -> Iterator[Collector]:
    """`wait` is how many seconds it holds a trace."""
    address, onward = f"127.0.0.1:{free_ports(1)[0]}", backend.grpc_url.removeprefix("grpc://")
    with TemporaryDirectory() as folder:
        settings = {"LISTEN": address, "TO_BACKEND": onward, "QUEUE_DIR": folder, "WAIT": f"{wait}s"}
        with collector(Path(__file__).with_name("collector.yaml"), folder, **settings) as process:
            yield Collector(process, address, backend)
