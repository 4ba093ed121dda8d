"""The pure core: from a trace and contracts to a report. The service, the command line and the library all call it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import msgspec

from firstfault.config.budget import AnalysisGuard
from firstfault.config.settings import Settings
from firstfault.contracts.contract import Contract
from firstfault.contracts.policy import apply_policy
from firstfault.dialects.registry import Dialects
from firstfault.engine.checking import Checked, check_run
from firstfault.engine.reporting import Reporter
from firstfault.investigation.baseline import Baseline
from firstfault.localise.findings import Found, find
from firstfault.model.report import Draft, Report
from firstfault.model.result import Result
from firstfault.otlp.span import Trace
from firstfault.rules.registry import enabled_rules
from firstfault.rules.rule import Rule
from firstfault.run.grades import at_root
from firstfault.run.run import Run
from firstfault.run.trimming import trim

Edit = Callable[[Run], None]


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
        self._dialects = Dialects(self.settings)
        self._rules = enabled_rules(self.settings.disabled_rules, rules)
        self._reporter = Reporter(contracts, self._rules, self.settings, baseline)
        self.outcome_names = self._reporter.names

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

    def analyse(self, trace: Trace, edit: Edit | None = None) -> Analysis:
        """`edit` may change the run before it is judged, as a replay does."""
        guard = AnalysisGuard(self.settings.guardrails)
        run = self.read(trace, edit)
        checked = run and check_run(run, self.contracts, self._rules, self.settings, guard)
        if not checked:
            return Analysis(self._reporter.not_judged(trace.trace_id, run), run)
        found = _localise(checked)
        report = self._reporter.report(trace.trace_id, checked, found)
        if any(contract.shadow_clauses for contract in checked.contracts):
            report = self._with_shadow(report, checked, self.read(trace, edit), guard)
        return Analysis(report, run, checked.results)

    def read(self, trace: Trace, edit: Edit | None = None) -> Run | None:
        """Returns the run that a trace records, or None if it has no spans."""
        spans, limits = trim(trace.spans, self.settings.guardrails)
        reading = self._dialects.read(Trace(trace.trace_id, spans, trace.logs) if limits else trace)
        if not reading.steps:
            return None
        run = Run(reading.steps, assume_remote=self.settings.assume_remote_parents)
        if reading.gradings:
            run.gradings = at_root(reading.gradings, run.root.span.span_id)
        run.notes += reading.notes
        if limits:
            run.limits_reached = limits
            run.left_out = [span for span in trace.spans if span.span_id not in run.tree.by_span_id]
        run.gaps[:0] = [(run.root, what) for what in (trace.partial, *limits.values()) if what]
        run.gaps += [(run.root, f"span {span_id} sent log records, but is missing") for span_id in reading.unheard]
        if edit:
            edit(run)
        return run

    def _with_shadow(self, report: Report, live: Checked, fresh: Run | None, guard: AnalysisGuard) -> Report:
        """Judges a fresh copy of the run with every check live. So shadow mode shows just what going live would."""
        contracts = [contract.as_if_live or contract for contract in live.contracts]
        rehearsed = fresh and check_run(fresh, contracts, self._rules, self.settings, guard)
        return self._reporter.with_shadow(report, live, rehearsed, _localise(rehearsed)) if rehearsed else report


def _localise(checked: Checked) -> list[Found]:
    """Returns the first faults, each with the severity and owner that the files' policies give it."""
    if not any(result.outcome == "fail" for result in checked.not_passed):
        return []
    live = [contract for contract in checked.contracts if not contract.in_shadow]
    found = find(checked.run, checked.results, next((one.fallback_owner for one in live if one.fallback_owner), None))
    policy = [rule for contract in live for rule in contract.policy]
    return [apply_policy(one, policy) for one in found] if policy else found
