"""The commands on large inputs, each as a whole process: its CPU time, and its peak resident memory."""

import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import psutil

from benchmarks.analysis import NINE_FOLDERS
from benchmarks.table import Cost, Row
from benchmarks.traffic import Traffic, copies
from firstfault import Analyser, load_contracts, read_traces
from firstfault.model.report import Report
from tests.pipeline.harness.services import clean_environment
from tests.support.corpus import SUPPORT_CONTRACT, TRACES, labelled

LARGE_BYTES = 10**9
LEARNED_RUNS = (1_000, 10_000)
_TRACE_ID = re.compile(rb'"traceId":"[0-9a-f]{8}')
_FOUND_FAULTS = 4


def _run(output: Path, *arguments: object, exit_code: int = 0) -> tuple[float, str]:
    """CPU seconds, and the peak in words. It is sampled, since the kernel's figure would start from our own size."""
    command = [Path(sys.executable).with_name("firstfault"), *map(str, arguments)]
    before, peak = sum(psutil.Process().cpu_times()[2:4]), 0
    with output.open("wb") as stdout, output.with_suffix(".log").open("w+") as stderr:
        process = psutil.Popen(command, stdout=stdout, stderr=stderr, stdin=subprocess.DEVNULL, env=clean_environment())
        while process.poll() is None:
            time.sleep(0.01)
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
        stderr.seek(0)
        assert process.returncode == exit_code, stderr.read()
    return sum(psutil.Process().cpu_times()[2:4]) - before, f"at most {peak / 2**20:.0f} MiB"


def _write(path: Path, lines: list[bytes], times: int = 1) -> int:
    """The lines so many times over, each time under other trace ids. Returns the size."""
    text = b"\n".join([*lines, b""])
    with path.open("wb") as file:
        file.write(text)
        for number in range(1, times):
            file.write(_TRACE_ID.sub(b'"traceId":"%08x' % number, text))
    return len(text) * times


def _large_file(folder: Path) -> Row:
    traffic, path, output = copies(NINE_FOLDERS, 2), folder / "large.jsonl", folder / "reports"
    times = -(-LARGE_BYTES // sum(map(len, traffic.lines)))
    size = _write(path, traffic.lines, times)
    arguments = ("check", path, "--contracts", SUPPORT_CONTRACT, "--format", "json")
    seconds, peak = _run(output, *arguments, exit_code=_FOUND_FAULTS)
    path.unlink()
    reports = msgspec.json.Decoder(Report).decode_lines(output.read_bytes())
    traffic.assert_right([report for report in reports if report.trace_id in traffic.labels])
    alike = Counter((r.trace_id[8:], r.verdict, *[(f.check, f.span_id) for f in r.findings]) for r in reports)
    assert set(alike.values()) == {times}
    cost = Cost(sum(report.span_count for report in reports), size, seconds)
    return Row(f"check, on a file of {size / 1e9:.1f} GB", f"{cost}, {peak}")


def _learning(folder: Path) -> Iterator[Row]:
    recorded = [label for label, _ in labelled("maf-latest", "healthy-test")]
    text = copies(["maf-latest"], LEARNED_RUNS[0] // len(recorded))
    lines = _only(text, "healthy-test.jsonl.gz")
    for runs in LEARNED_RUNS:
        path, learned = folder / "healthy.jsonl", folder / f"learned-{runs}.yaml"
        size = _write(path, lines, runs // LEARNED_RUNS[0])
        seconds, peak = _run(folder / "said", "learn", path, "--output", learned)
        analyser = Analyser(load_contracts(learned))
        for scenario, faulty in (("healthy-test", False), ("wrong-argument", True)):
            traces = read_traces([TRACES / "maf-latest" / f"{scenario}.jsonl.gz"])
            assert {bool(analyser.check(trace).findings) for trace in traces} == {faulty}, scenario
        yield Row(f"learn, on {runs:,} runs, {size / 1e6:.0f} MB", f"{seconds:.1f} CPU-seconds, {peak}")


def _only(traffic: Traffic, file: str) -> list[bytes]:
    """The requests that were copied from one recorded file."""
    wanted = {key[:8].encode() for key, label in traffic.labels.items() if label["file"] == file}
    return [line for line in traffic.lines if (found := _TRACE_ID.search(line)) and found[0][-8:] in wanted]


def _pages(folder: Path) -> Iterator[Row]:
    traffic, path, page = copies(["maf-latest"], 20), folder / "runs.jsonl", folder / "page"
    _write(path, traffic.lines)
    runs, one = f"{len(traffic.labels):,} runs", TRACES / "maf-latest" / "wrong-argument.jsonl.gz"
    check = (
        next(Analyser(load_contracts(SUPPORT_CONTRACT)).check(trace) for trace in read_traces([one])).findings[0].check
    )
    _run(page, "explain", one, "--format", "html")  # So that what they import has been compiled.
    for work, arguments, exit_code in (
        ("explain, on one small file", ("explain", one), 0),
        (f"explain --all, on {runs}", ("explain", path, "--all"), 0),
        ("The HTML report of one small file", ("check", one, "--format", "html"), _FOUND_FAULTS),
        (f"The HTML report of {runs}", ("check", path, "--format", "html"), _FOUND_FAULTS),
    ):
        seconds, peak = _run(page, *arguments, "--contracts", SUPPORT_CONTRACT, exit_code=exit_code)
        assert check in page.read_text(), work
        yield Row(work, f"{seconds:.2f} CPU-seconds, {peak}, {page.stat().st_size / 1e3:,.0f} kB written")


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from _pages(Path(folder))
        yield from _learning(Path(folder))
        yield _large_file(Path(folder))
