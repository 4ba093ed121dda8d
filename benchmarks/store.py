"""What the issue store costs: its share of the service's CPU, the space for a run, and each page over a million."""

import json
import random
import time
from collections.abc import Iterator
from pathlib import Path
from shutil import copy
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from benchmarks import serve
from benchmarks.load import AGENT
from benchmarks.table import Row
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


def _cpu(name: str, start: Path | None) -> Row:
    """The two take turns. A round's ratio varies with the machine, so the median is given, with the range."""
    added = []
    for _ in range(ROUNDS):
        with TemporaryDirectory() as folder:
            file = copy(start, folder) if start else f"{folder}/issues.sqlite"
            cases = [serve.Case(AGENT, 60_000, options=("--store", one, "--store-key", KEY)) for one in (file, "off")]
            with_store, without = (serve.ours(case).cost.per_span for case in cases)
        added.append(with_store / without - 1)
    figure = f"{median(added):.1%} (from {min(added):.0%} to {max(added):.0%})"
    return Row(f"CPU added to serve, {name}", figure, f"under {CPU_SHARE:.0%}", median(added) < CPU_SHARE)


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
        yield _cpu("with a new store", None)
        yield _cpu("with that million stored", month)
