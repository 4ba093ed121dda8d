"""Lay a trend out as bars. Positions are percentages, so a chart fills any width."""

from datetime import timedelta
from math import ceil, floor, log10
from statistics import median
from typing import NamedTuple

from firstfault.issues.chance import Share
from firstfault.issues.times import written
from firstfault.issues.views import Trend
from firstfault.issues.wording import many, percent

THIN = 0.25
"""A period with less than this share of the usual runs, as the current one may be, is faint and sets no scale."""


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    is_thin: bool
    text: str


class Chart(NamedTuple):
    bars: list[Bar]
    top: float
    """The rate at full height."""
    ticks: list[str]
    """The labels of the time axis, evenly spaced from its start to its end."""


def chart(trend: Trend) -> Chart:
    enough = THIN * median([share.whole for share in trend.shares if share.whole] or [0])
    solid = [share.rate for share in trend.shares if share.whole >= enough]
    top = round_up(max(solid, default=0) or max(share.rate for share in trend.shares))
    step, period = 100 / len(trend.shares), timedelta(hours=trend.hours)

    def bar(position: int, share: Share) -> Bar:
        height = min(100, max(4, 100 * share.rate / top)) if share.part else 0
        text = f"From {written(trend.start + position * period)}: {share.part:,} of {many(share.whole, 'run')}"
        return Bar(
            round((position + 0.1) * step, 2),
            round(0.8 * step, 2),
            round(height, 1),
            share.whole < enough,
            f"{text}, {percent(share.rate)}",
        )

    length = period * len(trend.shares)
    ticks = [f"{trend.start + length * part / 3:{'%b %d' if length.days > 3 else '%b %d %H:%M'}}" for part in range(4)]
    return Chart([bar(*pair) for pair in enumerate(trend.shares)], top, ticks)


def round_up(rate: float) -> float:
    """Returns the next round rate, for the end of an axis."""
    unit = 10.0 ** floor(log10(rate or 1)) / 2
    return min(1.0, ceil(round((rate or 1) / unit, 6)) * unit)
