"""Count what a set of traces records."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from firstfault.contracts.contract import Contract
from firstfault.doctor.producers import Producer, producer
from firstfault.doctor.unmatched import MAX_NAMES, Unmatched
from firstfault.engine.analysis import Analysis
from firstfault.run.roles import Role
from firstfault.run.step import MODEL, SPAN, TOOL, Kind, Step
from firstfault.values.content import Missing


class Survey:
    def __init__(self, contracts: Sequence[Contract]) -> None:
        self.contracts = contracts
        self.unmatched = Unmatched(contracts)
        self.traces = 0
        self.judged = 0
        self.spans = 0
        self.instrumentation: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        """For each producer and its scope with version: the conventions that were read."""
        self.steps: defaultdict[Kind, Counter[str]] = defaultdict(Counter)
        self.content: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        """For each sort of content: how often it is missing for each reason, and how often it is there (None)."""
        self.lacking: defaultdict[str, set[Producer]] = defaultdict(set)
        """For each of those reasons: whose spans it applies to."""
        self.roles: defaultdict[str, Counter[Role]] = defaultdict(Counter)
        """For each tool, the role that its calls were taken to have."""
        self.gaps: Counter[str] = Counter()
        """In how many traces each sort of gap shows."""
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.undecided: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.not_applied: Counter[str] = Counter()
        """For each check, the traces in which its step ran and it had nothing to compare."""

    def add(self, analysis: Analysis) -> None:
        report = analysis.report
        self.traces += 1
        self.judged += report.judged
        self.spans += report.span_count
        self.unmatched.add(analysis)
        self.gaps.update({_without_id(gap.reason) for gap in report.gaps})
        for check, tally in report.outcomes.items():
            self.outcomes[check].update(tally)
        self.not_applied.update(report.not_applied.keys())
        for unknown in report.unknown:
            self.undecided[unknown.check][unknown.reason] += 1
        if run := analysis.run:
            for step in (step for steps in run.of_kind.values() for step in steps):
                self._add_step(step)

    def _add_step(self, step: Step) -> None:
        names = self.steps[step.kind]
        name = step.label.partition(" ")[2] if step.sender and step.kind is not TOOL else step.shown_name
        names[name if name in names or len(names) < MAX_NAMES else "others"] += 1
        if step.kind is TOOL and name in names:
            self.roles[name][step.role] += 1
        if step.kind is SPAN or step.spanless:
            return
        source, made_by = step.span.source, producer(step)
        conventions = self.instrumentation[made_by.name, f"{source.scope} {source.scope_version}".strip()]
        conventions.update(filter(None, [step.convention]))
        for sort, value in _content(step):
            reason = value.reason if isinstance(value, Missing) else None
            self.content[sort][reason] += 1
            if reason:
                self.lacking[reason].add(made_by)


def _content(step: Step) -> Iterator[tuple[str, Any]]:
    """What a check could read of a step. One that did not finish has no output to record."""
    finished = step.error is None and step.stop is None
    if step.kind is MODEL and finished:
        yield "model prompts", step.prompt
        yield "model replies", step.reply
    elif step.is_call:
        yield f"{step.kind} arguments", step.input
        if finished:
            yield f"{step.kind} results", step.output


def _without_id(reason: str) -> str:
    return re.sub(r"^span [0-9a-f]{16}", "it", reason)
