"""The pure core: from a trace and contracts to a report. The service, the command line and the library all call it."""

import re
from collections.abc import Sequence
from functools import cached_property

import msgspec

from firstfault.checks.findings import find, unknown
from firstfault.checks.recovery import RETRY_IS_THE_SAME, mark_recovered
from firstfault.checks.result import Result
from firstfault.contracts.contract import Contract
from firstfault.contracts.scope import Trial
from firstfault.dialects.registry import Dialects
from firstfault.otlp.span import Trace
from firstfault.report.model import Finding, Gap, Report, Verdict
from firstfault.report.redaction import count
from firstfault.rules.registry import RULES
from firstfault.run.content import Missing
from firstfault.run.run import Run
from firstfault.run.step import SPAN, TOOL
from firstfault.settings import Settings

NOT_JUDGED = "the trace has no agent step, and no contract applies to it"


class Analysis(msgspec.Struct):
    report: Report
    run: Run | None
    """None for a trace without spans."""


class Analyser:
    """Judges traces against the built-in rules and some contracts. It keeps no state between traces."""

    def __init__(self, contracts: Sequence[Contract] = (), settings: Settings | None = None) -> None:
        self.contracts = contracts
        self.settings = settings or Settings()
        self._dialects = Dialects(self.settings)

    def check(self, trace: Trace) -> Report:
        return self.analyse(trace).report

    def may_concern(self, spans: bytes) -> bool:
        """A quick test on serialised spans. A trace for which it is false throughout would not be judged."""
        return self._markers.search(spans) is not None

    @cached_property
    def _markers(self) -> re.Pattern[bytes]:
        markers = self._dialects.markers()
        markers += [
            marker for contract in self.contracts for trigger in contract.triggers for marker in trigger.markers()
        ]
        return re.compile(b"|".join(re.escape(marker.encode()) for marker in markers))

    def analyse(self, trace: Trace) -> Analysis:
        reading = self._dialects.read(trace)
        if not reading.steps:
            return Analysis(_not_judged(trace, None), None)
        run = Run(reading.steps, assume_remote=self.settings.assume_remote_parents)
        run.notes += reading.notes
        run.gaps += [(run.root, f"span {span_id} sent log records, but is missing") for span_id in reading.unheard]
        trial = Trial(run)
        contracts = [contract for contract in self.contracts if contract.applies(trial)]
        if not contracts and all(kind is SPAN or not steps for kind, steps in run.of_kind.items()):
            return Analysis(_not_judged(trace, run), run)
        results = self._results(trial, contracts)
        findings: tuple[Finding, ...] = ()
        if any(result.outcome == "fail" for result in results):
            results += mark_recovered(run, results)
            findings = find(run, results, next((c.fallback_owner for c in contracts if c.fallback_owner), None))
        undecided = sorted([result for result in results if result.outcome == "unknown"], key=lambda r: r.step.order)
        report = Report(
            trace_id=trace.trace_id,
            verdict=_verdict(run, findings, undecided),
            complete=not run.gaps,
            root_span_id=run.root.span.span_id,
            span_count=len(run.steps),
            findings=findings,
            unknown=tuple(dict.fromkeys(map(unknown, undecided))),
            gaps=tuple(dict.fromkeys([Gap(step.span.span_id, reason) for step, reason in run.gaps])),
            notes=(*run.notes, *_blind_spots(run)),
            conventions=tuple(sorted({step.convention for step in run.steps if step.convention})),
            contracts=tuple([contract.label for contract in contracts]),
            outcomes=_outcomes(contracts, results),
        )
        return Analysis(report, run)

    def _results(self, trial: Trial, contracts: list[Contract]) -> list[Result]:
        results: list[Result] = []
        for contract in contracts:
            for clause in contract.clauses:
                clause.evaluate(trial, results, show_values=self.settings.show_values)
        for check, rule in RULES.items():
            for result in rule(trial.run, self.settings):
                if not any(contract.allows(check.id, result.step) for contract in contracts):
                    results.append(result)
        return results


def _not_judged(trace: Trace, run: Run | None) -> Report:
    return Report(
        trace_id=trace.trace_id,
        verdict="unknown",
        complete=run is not None and not run.gaps,
        judged=False,
        root_span_id=run.root.span.span_id if run else "",
        span_count=len(run.steps) if run else 0,
        notes=(NOT_JUDGED,),
    )


def _verdict(run: Run, findings: Sequence[Finding], undecided: Sequence[Result]) -> Verdict:
    if any(not finding.recovered for finding in findings):
        return "failed"
    if run.stopped and run.cancelled:
        return "cancelled"
    if run.gaps or any(result.check.contract or result.check is RETRY_IS_THE_SAME for result in undecided):
        return "unknown"
    return "recovered" if findings else "passed"


def _blind_spots(run: Run) -> list[str]:
    unread = sum(step.error is None and type(step.output) is Missing for step in run.all(TOOL))
    return (
        [f"{count(unread, 'tool result')} not recorded, so errors inside them and loops are unseen"] if unread else []
    )


def _outcomes(contracts: list[Contract], results: list[Result]) -> dict[str, dict[str, int]]:
    outcomes: dict[str, dict[str, int]] = {c.check.id: {} for contract in contracts for c in contract.clauses}
    for result in results:
        if result.check.contract:
            tally = outcomes[result.check.id]
            tally[result.outcome] = tally.get(result.outcome, 0) + 1
    return outcomes
