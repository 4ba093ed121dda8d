"""The cost of one trace as it grows, with every form of check and every rule. It should stay flat for each span."""

import gc
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, cpu_seconds
from firstfault import Analyser, Trace, load_contracts
from firstfault.cli.main import collect_garbage_seldom
from tests.support.long_runs import CONTRACT, SETTINGS, SHAPES

SIZES = (100, 1_000, 10_000, 50_000)
MAX_GROWTH = 3
"""From 1,000 spans to 50,000, as the trace outgrows the processor's caches. Quadratic work would show as 50."""


def _microseconds_a_span(analyser: Analyser, trace: Trace, verdict: str) -> float:
    def check() -> None:
        assert analyser.check(trace).verdict == verdict

    gc.collect()
    return min(cpu_seconds(check) for _ in range(max(3_000 // len(trace.spans), 1))) / len(trace.spans) * 1e6


def rows() -> Iterator[Row]:
    collect_garbage_seldom()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.yaml")
        path.write_text(CONTRACT)
        analyser = Analyser(load_contracts(path), SETTINGS)
    yield Row("One trace: µs of CPU a span, at this many spans", "".join(f"{size:>8,}" for size in SIZES))
    for name, build in SHAPES.items():
        costs = [_microseconds_a_span(analyser, *build(size)) for size in SIZES]
        figure = "".join(f"{cost:8.0f}" for cost in costs)
        yield Row(f"  {name}", figure, "linear", costs[-1] <= MAX_GROWTH * costs[1])
