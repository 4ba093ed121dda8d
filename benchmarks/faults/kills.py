"""`kill -9` at random moments under load, with backend outages and a full disk."""

import random
import shutil
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import grpc
import psutil

from firstfault.otlp.envelope import pack_items
from tests.pipeline.harness.backend import DOWN, Backend, Reply, eventually
from tests.pipeline.harness.load import Ledger, agent_templates, ordinary_templates
from tests.pipeline.harness.services import Process
from tests.support.corpus import SUPPORT_CONTRACT

BUDGET_MIB = 24
FAULTS = ("none", "outage", "disk", "none", "outage until full")


def run(folder: Path, kills: int = 50, seed: int = 1, *, fill_disk: bool = False) -> dict:
    dice = random.Random(seed)
    counts = Counter(refusals=0, acknowledged=0)  # The sender's thread must add no key while this one reads.
    ledger = Ledger([*agent_templates(), *ordinary_templates()[:20]], seed)
    with Backend(keep=ledger.keep) as backend:

        def start(number: int) -> Process:
            mode, url = dice.choice(["stream", "hold"]), backend.url(("grpc", "http")[number % 2])
            options = ["--mode", mode, "--export", url, "--settle", "0.3", "--disk-budget-mib", BUDGET_MIB]
            return Process(folder, "--contracts", SUPPORT_CONTRACT, "--max-backoff", "0.2", *options)

        sender = _Sender(ledger, counts)
        service = start(0)
        try:
            for number in range(kills):
                sender.service = service.ready()
                time.sleep(dice.uniform(0, 1.2))
                _inflict(FAULTS[number % len(FAULTS)], service, backend, counts, fill_disk)
                time.sleep(dice.uniform(0, 0.8))
                assert service.process.poll() is None, service.stderr
                service.kill()
                backend.respond = lambda *_: Reply()
                counts["kills"] += 1
                if dice.random() < 0.2:  # Once more, while it recovers.
                    service = start(number)
                    time.sleep(dice.uniform(0.2, 0.7))
                    service.kill()
                    counts["kills during start"] += 1
                service = start(number + 1)
            sender.service = service.ready()
            sender.finish()
            service.emptied()
        finally:
            sender.abandon()
            service.stop()
    balance = ledger.balance()
    assert (balance["lost_spans"], balance["wrong_traces"]) == (0, 0), balance
    return {**counts, **balance}


def _inflict(fault: str, service: Process, backend: Backend, counts: Counter, fill_disk: bool) -> None:
    before = counts.copy()
    if fault.startswith("outage"):
        backend.respond = lambda *_: DOWN
        counts["outages"] += 1
    if fault == "outage until full":
        eventually(lambda: (counts - before)["refusals"])
    elif fault == "disk":
        with _filled(service.data_dir.parent) if fill_disk else _unwritable(service.process):
            # With free pages in its own files, the service can go on working on a disk that is full.
            eventually(lambda: (since := counts - before)["refusals"] > 3 or since["acknowledged"] > 200)
        counts["full disks"] += 1
        counts["full disks that caused refusals"] += counts["refusals"] > before["refusals"]


@contextmanager
def _unwritable(process: psutil.Process):
    """Every write to a file fails, as on a full disk. This needs no special rights."""
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, limits)


@contextmanager
def _filled(folder: Path):
    assert shutil.disk_usage(folder).total < 1 << 30, "this is not a small disk"
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 20))
    yield
    (folder / "ballast").unlink()


class _Sender:
    """Sends each request until it is acknowledged, as a Collector with a persistent queue would."""

    def __init__(self, ledger: Ledger, counts: Counter) -> None:
        self.service: Process | None = None
        self._ledger, self._counts = ledger, counts
        self._more, self._abandoned, self._finished = True, False, False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self._more = False
        self._thread.join(90)
        assert self._finished, "a request was refused for good, or never accepted"

    def abandon(self) -> None:
        self._more, self._abandoned = False, True

    def _run(self) -> None:
        eventually(lambda: self.service)
        for batch in self._ledger.batches(100, takewhile(lambda _: self._more, iter(int, 1))):
            while not self._abandoned and not self._acknowledged(pack_items(batch)):
                time.sleep(0.05)
            time.sleep(0.01)
        self._finished = True

    def _acknowledged(self, body: bytes) -> bool:
        try:
            self.service.call(body)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            self._counts["refusals"] += "try again" in error.details()
            return False
        self._counts["acknowledged"] += 1
        return True
