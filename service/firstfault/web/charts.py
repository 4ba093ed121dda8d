"""Lay a trend out as bars. Positions are percentages, so a chart fills any width."""

from datetime import timedelta
from math import ceil, floor, log10
from typing import NamedTuple

from firstfault.issues.chance import Share
from firstfault.issues.times import written
from firstfault.issues.views import Trend
from firstfault.issues.wording import many, percent

MIN_RUNS_FOR_SCALE = 10
"""One failure among two runs at night must not flatten the rest of the chart."""


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    text: str


class Chart(NamedTuple):
    bars: list[Bar]
    top: float
    """The rate at full height."""
    ticks: list[str]
    """The labels of the time axis, evenly spaced from its start to its end."""


def chart(trend: Trend) -> Chart:
    solid = [share.rate for share in trend.shares if share.whole >= MIN_RUNS_FOR_SCALE]
    top = round_up(max(solid, default=0) or max(share.rate for share in trend.shares))
    step, period = 100 / len(trend.shares), timedelta(hours=trend.hours)

    def bar(position: int, share: Share) -> Bar:
        height = min(100, max(4, 100 * share.rate / top)) if share.part else 0
        text = f"From {written(trend.start + position * period)}: {share.part:,} of {many(share.whole, 'run')}"
        return Bar(
            round((position + 0.1) * step, 2), round(0.8 * step, 2), round(height, 1), f"{text}, {percent(share.rate)}"
        )

    length = period * len(trend.shares)
    ticks = [f"{trend.start + length * part / 3:{'%b %d' if length.days > 3 else '%b %d %H:%M'}}" for part in range(4)]
    return Chart([bar(*pair) for pair in enumerate(trend.shares)], top, ticks)


def round_up(rate: float) -> float:
    """Returns the next rate that has a single digit, for the end of an axis."""
    unit = 10.0 ** floor(log10(rate or 1))
    return min(1.0, ceil(round((rate or 1) / unit, 6)) * unit)
