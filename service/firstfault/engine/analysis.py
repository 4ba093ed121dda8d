"""The pure core: from a trace and contracts to a report. The service, the command line and the library all call it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from importlib.metadata import version
from operator import attrgetter

import msgspec

from firstfault.config.budget import AnalysisGuard
from firstfault.config.settings import Settings
from firstfault.contracts.contract import Contract
from firstfault.contracts.coverage import for_this_version, incompleteness
from firstfault.contracts.outcomes import OutcomeNames
from firstfault.contracts.policy import apply_policy
from firstfault.contracts.scope import Trial
from firstfault.dialects import registry
from firstfault.dialects.registry import Dialects
from firstfault.engine.schedule import Evaluation
from firstfault.investigation.baseline import Baseline
from firstfault.localise.attribution import attribute
from firstfault.localise.findings import Found, find, unknown
from firstfault.localise.status import status
from firstfault.model import taxonomy
from firstfault.model.grading import evaluations
from firstfault.model.phrases import count
from firstfault.model.redaction import Redactor
from firstfault.model.report import SEVERITY_RANK, Draft, Finding, Gap, Report, Verdict, Versions
from firstfault.model.report import Evaluation as Graded
from firstfault.model.result import Result
from firstfault.otlp.span import Trace
from firstfault.rules.registry import enabled_rules
from firstfault.rules.rule import Rule
from firstfault.run.grades import at_root
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.run.trimming import trim
from firstfault.values.content import Missing

_place = attrgetter("step.order")

NOT_JUDGED = "the trace has no agent step, and no contract applies to it"


class Analysis(msgspec.Struct):
    report: Report
    run: Run | None
    """None for a trace without spans."""
    results: Sequence[Result] = ()

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.outcome == "fail"]


class Analyser:
    """Judges traces against contracts and rules. It keeps no state between traces."""

    def __init__(
        self,
        contracts: Sequence[Contract] = (),
        settings: Settings | None = None,
        *,
        rules: Iterable[Rule] = (),
        baseline: Baseline | None = None,
    ) -> None:
        """`rules` are added to the built-in and installed ones."""
        self.contracts = contracts
        self.settings = settings or Settings()
        self.baseline = baseline
        self.outcome_names = OutcomeNames(contracts)
        self._dialects = Dialects(self.settings)
        self._rules = enabled_rules(self.settings.disabled_rules, rules)
        self._versions = Versions(
            engine=version("firstfault"),
            taxonomy=taxonomy.VERSION,
            dialects=registry.VERSION,
            rules={rule.check.id: rule.check.version for rule in self._rules},
            checks={c.check.id: c.check.version for one in contracts for c in one.clauses if c.check.version != 1},
        )
        self._any_tied = any(contract.versions.tied for contract in contracts)
        self._any_shadow = any(contract.shadow_clauses for contract in contracts)
        self._any_critical = any(contract.require_complete for contract in contracts)

    def check(self, trace: Trace) -> Report:
        return self.analyse(trace).report

    def investigate(self, trace: Trace) -> Report:
        """The report with its `investigation`. It reads and prices every step, so it is slower than `check`."""
        return self.with_investigation(self.analyse(trace))

    def draft(self, analysis: Analysis) -> Draft:
        """For a document of many runs, which shows only a few in full."""
        return Draft(analysis.report, partial(self.with_investigation, analysis))

    def with_investigation(self, analysis: Analysis) -> Report:
        from firstfault.investigation.assemble import investigate  # Keeps the start of `check` and of workers short.

        report = analysis.report
        if analysis.run is None:
            return report
        applied = [contract for contract in self.contracts if contract.label in report.contracts]
        return msgspec.structs.replace(
            report, investigation=investigate(analysis.run, report, analysis.failures, applied)
        )

    def may_concern(self, spans: bytes) -> bool:
        """A quick test on serialised spans. A trace for which it is false throughout would not be judged."""
        return any(map(spans.__contains__, self._markers))

    @cached_property
    def _markers(self) -> list[bytes]:
        triggers = [trigger for contract in self.contracts for trigger in contract.triggers]
        markers = [*self._dialects.markers(), *[marker for trigger in triggers for marker in trigger.markers()]]
        return [marker.encode() for marker in dict.fromkeys(markers)]

    def read(self, trace: Trace) -> tuple[Run | None, dict[str, str]]:
        """The run that a trace records, and what the span and depth limits cut from it."""
        spans, cut = trim(trace.spans, self.settings.guardrails)
        reading = self._dialects.read(Trace(trace.trace_id, spans, trace.logs) if cut else trace)
        if not reading.steps:
            return None, cut
        run = Run(reading.steps, assume_remote=self.settings.assume_remote_parents)
        if reading.gradings:
            run.gradings = at_root(reading.gradings, run.root.span.span_id)
        run.notes += reading.notes
        if trace.partial or cut:
            run.gaps[:0] = [(run.root, what) for what in (trace.partial, *cut.values()) if what]
        for span_id in reading.unheard:
            run.gaps.append((run.root, f"span {span_id} sent log records, but is missing"))
        return run, cut

    def analyse(self, trace: Trace, edit: Callable[[Run], None] | None = None) -> Analysis:
        """`edit` may change the run before it is judged, as a replay does."""
        guard = AnalysisGuard(self.settings.guardrails)
        run, cut = self.read(trace)
        if run is None:
            return Analysis(self._not_judged(trace, None), None)
        if edit:
            edit(run)
        trial = Trial(run)
        matched = [contract for contract in self.contracts if contract.applies(trial)]
        # A file in shadow mode must not bring an ordinary trace before the built-in rules.
        ordinary = (not matched or (self._any_shadow and all(c.in_shadow for c in matched))) and not run.has_agent_step
        if ordinary and not matched and not cut:
            return Analysis(self._not_judged(trace, run), run)
        contracts, uncovered = for_this_version(matched, trial) if self._any_tied else (matched, [])
        evaluation = Evaluation(run, self.settings, guard)
        results = evaluation.results(trial, contracts, [] if ordinary and matched else self._rules) + uncovered
        if evaluation.skipped:
            cut["max_seconds"] = f"{count(evaluation.skipped, 'check')} did not run"
        not_passed = [result for result in results if result.outcome != "pass"]
        undecided = sorted([r for r in not_passed if r.outcome == "unknown"], key=_place) if not_passed else []
        found = []
        if len(undecided) < len(not_passed):
            found = _most_severe(
                _frontier(run, results, [c for c in contracts if not c.in_shadow]), guard.budget.max_diagnoses, cut
            )
        findings, attribution = attribute(run, found)
        anomalies, notes = self.baseline.compare(run) if self.baseline else ((), [])
        grades = self._evaluations(run, contracts) if run.gradings else ()
        tried = evaluation.in_shadow(contracts) if self._any_shadow else []
        report = Report(
            trace_id=trace.trace_id,
            verdict=_verdict(run, findings, undecided, evaluation.skipped),
            complete=not run.gaps,
            root_span_id=run.root.span.span_id,
            span_count=len(run.steps),
            findings=findings,
            status=status(run, results),
            blocked=incompleteness(matched, contracts, run, undecided) if self._any_critical else (),
            shadow=_shadow_findings(run, results, tried, contracts) if tried else (),
            evaluations=grades,
            attribution=attribution,
            unknown=tuple(dict.fromkeys(map(unknown, undecided))) if undecided else (),
            anomalies=anomalies,
            guardrails=cut,
            gaps=tuple({Gap(step.span.span_id, reason): None for step, reason in run.gaps}) if run.gaps else (),
            notes=(*run.notes, *notes, *_blind_spots(run)),
            conventions=tuple(sorted({step.convention for step in run.steps if step.convention})),
            contracts=tuple([contract.label for contract in contracts]),
            outcomes=self.outcome_names.count(contracts, results + tried),
            in_shadow=self.outcome_names.in_shadow(contracts) if self._any_shadow else (),
            versions=self._versions,
            shows_values=self.settings.show_values,
        )
        return Analysis(report, run, results)

    def _evaluations(self, run: Run, contracts: list[Contract]) -> tuple[Graded, ...]:
        reveal = [field for contract in contracts for field in contract.reveal]
        return tuple(evaluations(run, Redactor(reveal, show_values=self.settings.show_values)))

    def _not_judged(self, trace: Trace, run: Run | None) -> Report:
        return Report(
            trace_id=trace.trace_id,
            verdict="unknown",
            complete=run is not None and not run.gaps,
            judged=False,
            root_span_id=run.root.span.span_id if run else "",
            span_count=len(run.steps) if run else 0,
            notes=(NOT_JUDGED,),
            versions=self._versions,
        )


def _frontier(run: Run, results: list[Result], contracts: list[Contract]) -> list[Found]:
    found = find(run, results, next((c.fallback_owner for c in contracts if c.fallback_owner), None))
    policy = [rule for contract in contracts for rule in contract.policy]
    return [apply_policy(one, policy) for one in found] if policy else found


def _shadow_findings(
    run: Run, live: list[Result], tried: list[Result], contracts: list[Contract]
) -> tuple[Finding, ...]:
    """The findings that the checks in shadow mode would have, if they were live."""
    failures = {result for result in tried if result.outcome == "fail"}
    found = _frontier(run, live + tried, contracts) if failures else ()
    return tuple([one.finding for one in found if one.result in failures])


def _most_severe(found: list[Found], limit: int | None, cut: dict[str, str]) -> list[Found]:
    """Dropping findings must not change the verdict or open a gate."""
    if limit is None or len(found) <= limit:
        return found
    cut["max_diagnoses"] = f"{limit} of {len(found)} findings are listed, the most severe first"
    ranked = sorted(found, key=lambda one: (one.finding.recovered, -SEVERITY_RANK[one.finding.severity]))
    kept = {one.result for one in ranked[:limit]}
    return [one for one in found if one.result in kept]


def _verdict(run: Run, findings: Sequence[Finding], undecided: Sequence[Result], skipped: int) -> Verdict:
    if findings and not all(finding.recovered for finding in findings):
        return "failed"
    if run.stopped and run.cancelled:
        return "cancelled"
    if run.gaps or skipped or (undecided and any(result.check.decides_verdict for result in undecided)):
        return "unknown"
    return "recovered" if findings else "passed"


def _blind_spots(run: Run) -> list[str]:
    unread = len([step for step in run.all(TOOL) if step.error is None and type(step.output) is Missing])
    return (
        [f"{count(unread, 'tool result')} not recorded, so errors inside them and loops are unseen"] if unread else []
    )
