"""Count what the judging gave. A release is the one label that comes from traces, so its values are limited here."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from contextlib import suppress

from firstfault.pipeline.judge.history import FindingLabels
from firstfault.pipeline.judge.job import Job, Ruling
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

MAX_RELEASES = 20
QUIET_SECONDS = 3600
"""A release that has had no finding for this long gives up its series when another needs the place."""
OTHER_RELEASES = "other"


class RulingCounter:
    def __init__(self, metrics: Metrics, clock: Clock) -> None:
        self._metrics, self._clock = metrics, clock
        self._heard: OrderedDict[str, float] = OrderedDict()
        """When each release last had a finding, which is also their order."""
        self._series: dict[str, set[FindingLabels]] = {}

    def count(self, jobs: Sequence[Job], rulings: Sequence[Ruling]) -> None:
        metrics = self._metrics
        held = sum([fragment.held for job in jobs for fragment in job.stored.fragments])
        metrics.held.dec(held)
        metrics.withheld.labels("traces").inc(held - sum([ruling.released for ruling in rulings]))
        metrics.added.labels("traces").inc(sum([ruling.added for ruling in rulings]))
        outcomes: Counter[tuple[str, ...]] = Counter()
        for ruling in rulings:
            for check, contract, version, outcome, times in ruling.outcomes:
                outcomes[check, contract, version, outcome] += times
        news = [ruling.news for ruling in rulings]
        for metric, tally in (
            (metrics.outcomes, outcomes),
            (metrics.closed, Counter([(job.reason,) for job in jobs])),
            (metrics.verdicts, Counter([(one.verdict,) for one in news if one.verdict and not one.replaces])),
            (metrics.verdict_changes, Counter([(one.replaces, one.verdict) for one in news if one.replaces])),
            (metrics.findings, Counter([self._bounded(labels) for one in news for labels in one.findings])),
            (metrics.withdrawn, Counter([self._bounded(labels) for one in news for labels in one.withdrawn])),
            (metrics.judge_failures, Counter([(ruling.failure,) for ruling in rulings if ruling.failure])),
        ):
            for labels, times in tally.items():
                metric.labels(*labels).inc(times)

    def _bounded(self, labels: FindingLabels) -> FindingLabels:
        release, now = labels.release, self._clock()
        if not release:
            return labels
        if release not in self._heard and len(self._heard) >= MAX_RELEASES and not self._retire_one(now):
            return labels._replace(release=OTHER_RELEASES)
        self._heard[release] = now
        self._heard.move_to_end(release)
        self._series.setdefault(release, set()).add(labels)
        return labels

    def _retire_one(self, now: float) -> bool:
        release, heard = next(iter(self._heard.items()))
        if now - heard < QUIET_SECONDS:
            return False
        del self._heard[release]
        for labels in self._series.pop(release):
            for metric in (self._metrics.findings, self._metrics.withdrawn):
                with suppress(KeyError):
                    metric.remove(*labels)
        return True
