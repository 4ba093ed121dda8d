"""The story of one run, in plain text that Markdown and HTML each escape and lay out."""

from collections.abc import Sequence
from typing import NamedTuple

from firstfault.model.investigation import Inefficiency, Investigation, OutlineStep, TimelineEvent
from firstfault.model.phrases import count
from firstfault.model.report import Finding, Report
from firstfault.render.amounts import dollars, milliseconds, spending
from firstfault.render.tree import MAX_LISTED
from firstfault.render.wording import (
    in_shadow,
    item_suffix,
    limits,
    names_of,
    place,
    sentence,
    some,
    unusual,
    what_failed,
)

MAX_KEY_EVENTS = 30
NEEDS_TRACE = (
    "The graph, timeline, cost and efficiency findings need the trace: this report was saved without them. "
    "Run firstfault explain on the trace, with --save to keep them."
)
_NO_FINDING = {
    "cancelled": "The run was cancelled. No check had failed.",
    "unknown": "No check failed, but the trace holds too little to say that the run was sound.",
    "passed": "No check failed.",
}
_TITLES = {"fault": "First fault", "recovered": "Recovered fault", "info": "For information"}


class Section(NamedTuple):
    """A table if it has headings, and otherwise a list."""

    title: str
    rows: Sequence[Sequence[str]]
    headings: Sequence[str] = ()


class Narrative:
    def __init__(self, report: Report, steps: Sequence[OutlineStep] = ()) -> None:
        """`steps` names the spans of a report that has no investigation."""
        self.report = report
        self.cause = report.findings[0] if report.findings else None
        self._names = names_of(report.investigation.steps if report.investigation else steps)

    @property
    def title(self) -> str:
        """Of the first finding."""
        if self.report.attribution.status == "unattributed":
            return "Unexplained failure"
        return _TITLES[self.cause.kind if self.cause else "fault"]

    @property
    def summary(self) -> str:
        report, cause = self.report, self.cause
        if not report.judged:
            return "The trace was not judged."
        if cause is None:
            return _NO_FINDING.get(report.verdict, "")
        if report.attribution.status == "unattributed":
            return "The task failed, and no recorded step explains why."
        told = what_failed(cause)
        if cause.symptoms and cause.stands:
            told += f" That explains {count(len(cause.symptoms), 'other failed check')}."
        if others := len(report.findings) - 1:
            told += f" The run has {count(others, 'other finding')}."
        return told

    def facts(self, finding: Finding) -> list[tuple[str, list[str]]]:
        """All about a finding but its evidence."""
        item = item_suffix(finding.item)
        weighed = f"{finding.confidence}, with {_blame(finding)}"
        facts = {
            "Step": [f"{finding.step} (span {finding.span_id}){item}"],
            "Agent": [finding.agent] if finding.agent else [],
            "Owner": [finding.owner],
            "Kind": [f"{finding.category}, severity {finding.severity}, from {finding.contract or 'a built-in rule'}"],
            "Confidence": [weighed if len(self.report.findings) > 1 else finding.confidence],
            "Assumes": some([f"{u.check} at {self._at(u.span_id)}: {u.reason}" for u in finding.unverified]),
            "Recovered by": [self._at(finding.recovered_by)] if finding.recovered_by else [],
            "Symptoms": some([f"{symptom.check} at {self._at(symptom.span_id)}" for symptom in finding.symptoms]),
        }
        return [(name, values) for name, values in facts.items() if values]

    @property
    def contributing(self) -> Section:
        others = self.report.findings[1:]
        rows = [
            (f"[{number}] {f.check}", f"{f.step} (span {f.span_id})", f.owner, _standing(f), f.evidence)
            for number, f in enumerate(others[:MAX_LISTED], 2)
        ]
        if len(others) > MAX_LISTED:
            rows.append((f"and {len(others) - MAX_LISTED} more", "", "", "", "The JSON report lists them all."))
        return Section("Contributing factors", rows, ("Check", "Step", "Owner", "Standing", "Evidence"))

    @property
    def key_events(self) -> list[TimelineEvent]:
        """A short timeline whole; of a long one, what is not routine, around the cause."""
        events = list(self.report.investigation.timeline) if self.report.investigation else []
        if len(events) > MAX_KEY_EVENTS:
            events = [event for event in events if event.kind != "step"]
        if len(events) <= MAX_KEY_EVENTS:
            return events
        first, *middle, last = events
        start = max(next((n for n, event in enumerate(middle) if event.cause), 0) - MAX_KEY_EVENTS // 3, 0)
        return [first, *middle[start : start + MAX_KEY_EVENTS - 2], last]

    @property
    def closing_sections(self) -> list[Section]:
        report, investigation = self.report, self.report.investigation
        unproven = limits(report, self._names)
        sections = []
        if investigation:
            sections += [_spending(investigation), _efficiency(investigation.efficiency)]
            unproven += map(sentence, investigation.notes)
        elif report.span_count:
            unproven.append(NEEDS_TRACE)
        sections += [
            _listing("Unusual against the baseline", unusual(report)),
            _listing("Next steps", self.next_steps),
            _listing("In shadow mode", in_shadow(report, self._names)),
            _listing("Not established", unproven),
        ]
        return [section for section in sections if section.rows]

    @property
    def next_steps(self) -> list[str]:
        findings = self.report.findings[:MAX_LISTED]
        steps = [f"{finding.step}: {finding.next_step}" for finding in findings if finding.next_step]
        if self.report.gaps:
            steps.append("Find out where spans were lost: in sampling, an exporter's queue, or an unflushed exit.")
        if self.report.unknown:
            steps.append("Record what the undecided checks need. firstfault doctor says how.")
        return list(dict.fromkeys(steps))

    def _at(self, span_id: str) -> str:
        return place(span_id, self._names)


def _standing(finding: Finding) -> str:
    return f"{finding.confidence if finding.stands else finding.kind}, {_blame(finding)}"


def _blame(finding: Finding) -> str:
    if finding.severity == "info":
        return "none of the blame"
    return f"{finding.share:.0%} of the blame" if finding.share >= 0.01 else "under 1% of the blame"


def _listing(title: str, lines: list[str]) -> Section:
    return Section(title, [(line,) for line in lines])


def _spending(investigation: Investigation) -> Section:
    return Section("Tokens, time and cost", spending(investigation), ("Part", "Steps", "Tokens", "Time", "Cost"))


def _efficiency(found: Sequence[Inefficiency]) -> Section:
    rows = [
        (
            one.kind.replace("_", " ").capitalize(),
            f"{one.measured} See span {', '.join(one.span_ids[:2])}.",
            one.remedy,
            _saving(one),
            f"{one.risk.capitalize()}. {one.risk_reason}",
        )
        for one in found
    ]
    return Section("Efficiency", rows, ("Finding", "Measured", "Change", "Projected saving", "Risk to quality"))


def _saving(one: Inefficiency) -> str:
    amounts = [f"{one.saved_tokens:,} tokens"] if one.saved_tokens else []
    amounts += [milliseconds(one.saved_ms)] if one.saved_ms else []
    amounts += [dollars(one.saved_usd)] if one.saved_usd else []
    return ", ".join(amounts) or "none measured"
