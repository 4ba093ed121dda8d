"""What the benchmarks return, and how it is timed and printed."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    figure: str
    target: str = ""
    met: bool | None = None
    """None for a row that has no target, or was not measured."""


class Cost(NamedTuple):
    spans: int
    size: int
    """In bytes."""
    seconds: float

    @property
    def per_span(self) -> float:
        return self.seconds / self.spans

    def __str__(self) -> str:
        return f"{1 / self.per_span:,.0f} spans and {self.size / self.seconds / 1e6:.0f} MB a CPU-second"


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def least_of(rounds: int, contenders: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """The best time of each. They take turns, so that a change in the machine's speed reaches them all."""
    times = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {name: min(taken[name] for taken in times) for name in contenders}


def show(rows: Iterable[Row]) -> None:
    for row in rows:
        verdict = {True: "met", False: "MISSED", None: "not measured"}[row.met]
        print(f"{row.work:56}{row.figure}" + (f"  [{row.target}: {verdict}]" if row.target else ""), flush=True)
