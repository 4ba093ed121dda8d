"""Compare reports with labels."""

from collections import Counter
from statistics import fmean

from firstfault.accuracy.labels import Label
from firstfault.accuracy.model import DIGITS, AccuracyReport, Miss, Rate
from firstfault.model.report import Finding, Report, Versions

TOP = 3


class Scorer:
    def __init__(self) -> None:
        self.not_scored: Counter[str] = Counter()
        self._hits: Counter[tuple[str, str]] = Counter()
        self._totals: Counter[tuple[str, str]] = Counter()
        self._sources: Counter[str] = Counter()
        self._blamed: list[tuple[float, bool]] = []
        self._misses: list[Miss] = []
        self._contracts: set[str] = set()
        self._versions = Versions()

    def add(self, report: Report, label: Label, source: str) -> None:
        if reason := _unanswerable(label):
            self.not_scored[reason] += 1
            return
        self._sources[source] += 1
        self._contracts.update(report.contracts)
        self._versions = report.versions
        if label.faults:
            self._add_faulty(report, label)
            return
        alarm = any(finding.stands for finding in report.findings)
        self._count("false_alarms", alarm)
        if alarm:
            self._misses.append(_miss(report, label, ()))

    def result(self) -> AccuracyReport:
        confidence = fmean(confidence for confidence, _ in self._blamed) if self._blamed else None
        gap = fmean(confidence - right for confidence, right in self._blamed) if self._blamed else None
        return AccuracyReport(
            step_top1=self._rate("top1"),
            step_top3=self._rate("top3"),
            agent=self._rate("agent"),
            category=self._rate("category"),
            false_alarms=self._rate("false_alarms"),
            mean_confidence=confidence and round(confidence, DIGITS),
            calibration_gap=gap and round(gap, DIGITS),
            scenarios={name: self._rate(measure, name) for measure, name in sorted(self._totals) if name},
            label_sources=dict(sorted(self._sources.items())),
            not_scored=dict(sorted(self.not_scored.items())),
            misses=tuple(self._misses),
            contracts=tuple(sorted(self._contracts)),
            versions=self._versions,
        )

    def _add_faulty(self, report: Report, label: Label) -> None:
        faults = label.decisive
        expected = tuple(span_id for fault in faults for span_id in fault.spans)
        findings = _counted(report)
        ranked = list(dict.fromkeys(finding.span_id for finding in findings))
        first = next(iter(findings), None)
        right = first is not None and first.span_id in expected
        self._count("top1", right)
        self._count("top3", any(span_id in expected for span_id in ranked[:TOP]))
        if label.scenario:
            self._count("top1", right, label.scenario)
        if agents := {fault.agent for fault in faults if fault.agent}:
            self._count("agent", first is not None and first.agent in agents)
        if categories := {fault.expected_category for fault in faults if fault.expected_category}:
            self._count("category", first is not None and first.category in categories)
        if report.attribution.confidence is not None:
            self._blamed.append((report.attribution.confidence, right))
        if not right:
            self._misses.append(_miss(report, label, expected))

    def _count(self, measure: str, hit: bool, scenario: str = "") -> None:
        self._hits[measure, scenario] += hit
        self._totals[measure, scenario] += 1

    def _rate(self, measure: str, scenario: str = "") -> Rate:
        return Rate.of(self._hits[measure, scenario], self._totals[measure, scenario])


def _counted(report: Report) -> list[Finding]:
    """An `info` finding tells nobody of a fault, so it is neither a hit nor an alarm."""
    return [finding for finding in report.findings if finding.severity != "info"]


def _unanswerable(label: Label) -> str | None:
    """Why no analysis of the trace could be marked right or wrong. Only the label decides, never our own report."""
    if label.incomplete:
        return "spans were dropped"
    if label.faults and not label.content and all(fault.silent for fault in label.decisive):
        return "the fault is in content that was not recorded"
    if label.faults and not any(fault.spans for fault in label.decisive):
        return "the label names no span"
    return None


def _miss(report: Report, label: Label, expected: tuple[str, ...]) -> Miss:
    first = next(iter(_counted(report)), None)
    return Miss(
        trace_id=report.trace_id,
        kind="false_alarm" if not label.faults else "wrong_step" if first else "missed",
        scenario=label.scenario,
        expected=expected,
        blamed=first.span_id if first else None,
        check=first.check if first else None,
    )
