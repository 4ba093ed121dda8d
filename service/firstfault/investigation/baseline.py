"""What healthy runs usually take, and how far one run departs from that. An anomaly is context, never a failure."""

import re
from collections.abc import Iterable
from statistics import fmean, median
from typing import Literal

import msgspec

from firstfault.model.report import Anomaly
from firstfault.run.run import Run
from firstfault.run.step import AGENT, MODEL, SPAN, WORKFLOW, Step
from firstfault.run.usage import cost, duration_ms, run_duration_ms, tokens

MIN_RUNS = 5
THRESHOLD = 3.5
TOLERANCE = 0.25
"""For a value that never varied, the relative difference that counts."""
WHOLE_RUN = "run"
_PLAIN_NAME = re.compile(r"[^\d/@]+")
# These put the median and the mean absolute deviation on the scale of a standard deviation.
_MAD_SCALE = 0.6745
_MEAN_DEVIATION_SCALE = 1.253314

Metric = Literal["latency_ms", "tokens", "cost_usd"]


class Usual(msgspec.Struct, frozen=True):
    runs: int
    median: float
    median_deviation: float
    mean_deviation: float


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    """It holds names and statistics, and no content."""

    baseline_format: Literal[1]
    workflows: dict[str, dict[str, dict[Metric, Usual]]]
    """By workflow, then by step or `run`."""

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "Baseline":
        samples: dict[tuple[str, str, Metric], list[float]] = {}
        for run in runs:
            workflow = _workflow(run)
            for (step, metric), (value, _) in _measure(run).items():
                samples.setdefault((workflow, step, metric), []).append(value)
        workflows: dict[str, dict[str, dict[Metric, Usual]]] = {}
        for (workflow, step, metric), values in sorted(samples.items()):
            # Too few to compare with. And a name that seldom comes up may hold a customer's.
            if len(values) < MIN_RUNS:
                continue
            middle = median(values)
            deviations = [abs(value - middle) for value in values]
            usual = Usual(len(values), middle, median(deviations), fmean(deviations))
            workflows.setdefault(workflow, {}).setdefault(step, {})[metric] = usual
        return cls(baseline_format=1, workflows=workflows)

    def compare(self, run: Run) -> tuple[tuple[Anomaly, ...], list[str]]:
        """The anomalies, largest first, and notes on what could not be compared."""
        known = self.workflows.get(_workflow(run))
        if known is None:
            return (), [f"the baseline has fewer than {MIN_RUNS} runs of: {_workflow(run)}"]
        anomalies = []
        scarce: dict[str, None] = {}
        for (step, metric), (value, first) in _measure(run).items():
            usual = known.get(step, {}).get(metric)
            if usual is None or usual.runs < MIN_RUNS:
                scarce[step] = None
                continue
            score = _score(value, usual)
            if abs(score) > THRESHOLD if score is not None else abs(value - usual.median) > TOLERANCE * usual.median:
                rounded = score and round(score, 2)
                anomalies.append(
                    Anomaly(step, first.span.span_id, metric, round(value, 8), round(usual.median, 8), rounded)
                )
        anomalies.sort(key=lambda anomaly: -abs(anomaly.score or THRESHOLD))
        names = ", ".join(list(scarce)[:8])
        return tuple(anomalies), [f"the baseline has fewer than {MIN_RUNS} runs of: {names}"] if scarce else []


def _score(value: float, usual: Usual) -> float | None:
    """The modified z-score, or None if the baseline never varied."""
    if usual.median_deviation:
        return _MAD_SCALE * (value - usual.median) / usual.median_deviation
    if usual.mean_deviation:
        return (value - usual.median) / (_MEAN_DEVIATION_SCALE * usual.mean_deviation)
    return None


def _workflow(run: Run) -> str:
    """Root spans are often named after a URL, which may hold a customer's id and is different each time."""
    if outermost := next((step for step in run.tree.top_down if step.kind in (WORKFLOW, AGENT)), None):
        return outermost.label
    name = run.root.label
    return name if _PLAIN_NAME.fullmatch(name) else str(run.root.span.source.resource.get("service.name") or WHOLE_RUN)


def _measure(run: Run) -> dict[tuple[str, Metric], tuple[float, Step]]:
    """Each total, with the first step in it. Repeats of a step are summed; a partly known total is left out."""
    totals: dict[tuple[str, Metric], tuple[float, Step]] = {(WHOLE_RUN, "latency_ms"): (run_duration_ms(run), run.root)}
    incomplete = set()
    for step in run.steps:
        values: list[tuple[str, Metric, float | None]] = []
        if step.kind is not SPAN:
            values.append((step.label, "latency_ms", duration_ms(step)))
        if step.kind is MODEL and step.error is None:
            used, paid = tokens(step), cost(step)
            values += [(key, "tokens", used) for key in (step.label, WHOLE_RUN)]
            values += [(key, "cost_usd", paid) for key in (step.label, WHOLE_RUN)]
        for key, metric, value in values:
            if value is None:
                incomplete.add((key, metric))
            so_far, first = totals.get((key, metric), (0.0, run.root if key == WHOLE_RUN else step))
            totals[key, metric] = so_far + (value or 0), first
    return {key: total for key, total in totals.items() if key not in incomplete}
