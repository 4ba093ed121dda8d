"""The accuracy report."""

import math
from statistics import NormalDist
from typing import Literal

import msgspec

from firstfault.model.report import Versions

DIGITS = 4
_Z = NormalDist().inv_cdf(0.975)


class Rate(msgspec.Struct, frozen=True, kw_only=True):
    """A count of runs, with its 95% Wilson interval. The fractions are null when no run could be counted."""

    hits: int
    total: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, hits: int, total: int) -> "Rate":
        if not total:
            return cls(hits=0, total=0)
        rate, scale = hits / total, 1 + _Z**2 / total
        centre = (rate + _Z**2 / (2 * total)) / scale
        margin = _Z * math.sqrt(rate * (1 - rate) / total + _Z**2 / (4 * total**2)) / scale
        low, high = max(0.0, centre - margin), min(1.0, centre + margin)
        return cls(hits=hits, total=total, rate=round(rate, DIGITS), low=round(low, DIGITS), high=round(high, DIGITS))


class Miss(msgspec.Struct, frozen=True, kw_only=True):
    """A run in which the first finding was not the labelled one."""

    trace_id: str
    kind: Literal["missed", "wrong_step", "false_alarm"]
    scenario: str
    expected: tuple[str, ...]
    """The span ids that would have been right."""
    blamed: str | None
    check: str | None


class AccuracyReport(msgspec.Struct, frozen=True, kw_only=True):
    """How findings compare with labels."""

    schema_version: str = "1"
    step_top1: Rate
    """Faulty runs whose first finding is at a labelled span."""
    step_top3: Rate
    """Faulty runs with a labelled span among the first three that were blamed."""
    agent: Rate
    category: Rate
    """Of the first finding, in runs whose label names one."""
    false_alarms: Rate
    """Healthy runs with an unrecovered finding above `info`."""
    mean_confidence: float | None
    calibration_gap: float | None
    """Mean confidence less top-1 accuracy, both over the faulty runs in which a step was blamed."""
    scenarios: dict[str, Rate]
    """Top-1 accuracy for each scenario that the labels name."""
    label_sources: dict[str, int]
    """How many scored runs had their label from `labels.jsonl`, from `attributes` and from `chaos markers`."""
    not_scored: dict[str, int]
    """How many runs were left out, by reason."""
    misses: tuple[Miss, ...]
    contracts: tuple[str, ...]
    versions: Versions
