"""Whether an issue has become much more frequent. It goes by rates, so more traffic alone is no spike."""

from collections.abc import Mapping

from firstfault.issues.chance import Share, chance_of_excess

BASELINE_HOURS = 7 * 24
MIN_RUNS = 10
MIN_FACTOR = 3
MAX_CHANCE = 1e-6
"""It is this low because every issue is tested again and again."""


def spike(hits: Mapping[int, int], runs: Mapping[int, int], first_hour: int, hour: int) -> tuple[Share, Share] | None:
    """Returns the issue's share of runs now and before, if it spikes. Both mappings are by the hour.

    "Now" is this hour, or this and the last, so that a spike across the full hour is seen too. "Before" starts at
    the hour in which the issue was first seen, or else every new issue would be a spike as well.
    """

    def share(start: int, end: int) -> Share:
        hours = range(start, end)
        return Share(sum(hits.get(one, 0) for one in hours), sum(runs.get(one, 0) for one in hours))

    for start in (hour, hour - 1):
        now, before = share(start, hour + 1), share(max(first_hour, start - BASELINE_HOURS), start)
        is_large = now.part >= MIN_RUNS and now.rate >= MIN_FACTOR * before.rate
        if is_large and chance_of_excess(now, before) < MAX_CHANCE:
            return now, before
    return None
