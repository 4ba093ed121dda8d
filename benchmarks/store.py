"""What the issue store costs: its share of the service's CPU, the space for a run, and each page over a million."""

import json
import os
import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from benchmarks import serve
from benchmarks.load import AGENT, Load, send, templates
from benchmarks.stages import TIMES, finished, serving
from benchmarks.table import Row, least_of
from firstfault.cli import demo_page, demo_week
from firstfault.cli.analysis_options import analyser_of
from firstfault.issues import times
from firstfault.issues.entries import Entry, Feedback, RunEntry
from firstfault.issues.location import Location
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.recorder import Recorder
from firstfault.issues.store.store import Store
from firstfault.otlp.json import decode
from firstfault.otlp.span import Trace
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.services import Process

RUNS, USERS, DAYS = 1_000_000, 100_000, 29
KEY = "the key of the benchmark"
PAGE_MS, CPU_SHARE, RUN_BYTES = 200, 0.1, 400
ROUNDS = 5
_BATCH = 5000


def _week() -> list[tuple[demo_week.Story, RunEntry]]:
    config = demo_page.week_config(Path())
    analyser, recorder, week = analyser_of(config), Recorder(config, Pseudonyms(KEY)), []
    for story in demo_week.stories(5000, times.current()):
        analysis = analyser.analyse(Trace(story.trace_id, decode(msgspec.json.encode(demo_week.request_of(story)))[0]))
        week.append((story, recorder.entry(analysis.report, analysis.run)))
    return week


def fill(file: Path, week: list[tuple[demo_week.Story, RunEntry]], runs: int) -> int:
    """Stores the week's runs under fresh ids, stretched over a month. Returns how many have an issue."""
    hashes, now, chance, faulty = Pseudonyms(KEY), times.current(), random.Random(0), 0
    with Store(Location(file, "", KEY), create=True) as store:
        for first in range(0, runs, _BATCH):
            entries: list[Entry] = []
            for number in range(first, min(runs, first + _BATCH)):
                story, entry = week[max(0, number * len(week) // runs - chance.randrange(100))]
                fresh = {"trace": chance.randbytes(16), "started": now - DAYS * times.DAY * (runs - number) // runs}
                fresh |= {"user": hashes.user(f"u{chance.randrange(USERS)}"), "session": chance.randbytes(8)}
                entries.append(msgspec.structs.replace(entry, **fresh))
                entries += [] if story.liked is None else [Feedback(fresh["trace"], hashes.source(""), story.liked)]
                faulty += bool(entry.causes)
            store.add(entries, now)
    return faulty


def _pages(file: Path, faulty: int) -> Iterator[Row]:
    """By the clock, through the real `serve`: the slowest of five requests, after one that loads the templates."""
    service = Process(file.parent, "--store", file, "--store-key", KEY).ready()

    def get(path: str) -> tuple[float, Any]:
        started = time.perf_counter()
        response = service.http("GET", path)
        assert response.status == 200, response.body
        return 1000 * (time.perf_counter() - started), response.body

    try:
        issues = json.loads(get("/api/issues")[1])
        assert sum(issue["runs"] for issue in issues) == faulty
        paths = {
            "the list": "/",
            "the list, for 7 days": "/?since=7d",
            "the list, for a release": "/?release=2.5.0",
            "the list, for a user": "/?user=u1",
            f"an issue of {issues[0]['runs']:,} runs": f"/issues/{issues[0]['id']}",
            "a run": f"/runs/{issues[0]['examples'][0]}",
            "the checks": "/checks",
            "what they miss": "/missed",
        }
        for name, path in paths.items():
            slowest = max([get(path)[0] for _ in range(ROUNDS + 1)][1:])
            yield Row(f"  {name}", f"{slowest:.0f} ms", f"under {PAGE_MS} ms", slowest < PAGE_MS)
    finally:
        service.stop()


def _at_full_load(start: Path | str | None) -> float:
    """Returns the CPU time for each span, with a copy of a store, with a new one, or with the store `off`."""
    with TemporaryDirectory() as folder:
        place = copy(start, folder) if isinstance(start, Path) else start or f"{folder}/issues.sqlite"
        os.sync()  # Or the service's first sync would pay for writing out the copy.
        return serve.ours(serve.Case(AGENT, 60_000, options=("--store", place, "--store-key", KEY))).cost.per_span


def _trickle(*options: object) -> float:
    """Returns the share of a core that a run a second takes. Then each run has a transaction to itself."""
    load = Load(templates(AGENT))
    with Backend() as backend, serving(backend.grpc_url, *TIMES, *options) as service:
        send(service, load.requests(serve.WARM_UP_SPANS))
        finished(service, deleted=True)
        runs = [load.requests(7) for _ in range(30)]
        before, started = service.cpu_seconds(), time.monotonic()
        for requests in runs:
            send(service, requests, "http")
            time.sleep(1)
        return (service.cpu_seconds() - before) / (time.monotonic() - started)


def rows() -> Iterator[Row]:
    week = _week()
    with TemporaryDirectory() as folder:
        healthy, month = Path(folder, "healthy.sqlite"), Path(folder, "month.sqlite")
        fill(healthy, [pair for pair in week if not pair[0].cause], RUNS // 10)
        size = healthy.stat().st_size / (RUNS // 10)
        yield Row("A healthy run, with its indexes", f"{size:.0f} bytes", f"under {RUN_BYTES}", size < RUN_BYTES)
        faulty = fill(month, week, RUNS)
        yield Row(f"{RUNS:,} runs, {faulty:,} of them faulty", f"{month.stat().st_size / 1e6:.0f} MB")
        yield from _pages(month, faulty)
        starts = {"off": "off", "a new store": None, "that million stored": month}
        costs = least_of(ROUNDS, {name: partial(_at_full_load, start) for name, start in starts.items()})
        for name in list(starts)[1:]:
            added = costs[name] / costs["off"] - 1
            yield Row(f"CPU added to serve, with {name}", f"{added:.1%}", f"under {CPU_SHARE:.0%}", added < CPU_SHARE)
        shares = _trickle("--store", month, "--store-key", KEY), _trickle("--store", "off")
        yield Row("A run a second, with that store and with none", "{:.1%} and {:.1%} of a core".format(*shares))
