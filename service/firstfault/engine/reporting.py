"""The last stage: put what was read, checked and localised into a report."""

from collections.abc import Sequence
from importlib.metadata import version

import msgspec

from firstfault.config.settings import Settings
from firstfault.contracts.contract import Contract
from firstfault.contracts.coverage import incompleteness
from firstfault.contracts.outcomes import OutcomeNames
from firstfault.dialects import registry
from firstfault.engine.checking import Checked
from firstfault.engine.whereabouts import whereabouts
from firstfault.investigation.baseline import Baseline
from firstfault.localise.attribution import attribute
from firstfault.localise.findings import Found, unknown
from firstfault.localise.status import status
from firstfault.model import taxonomy
from firstfault.model.grading import evaluations
from firstfault.model.phrases import count
from firstfault.model.redaction import Redactor
from firstfault.model.report import SEVERITY_RANK, Evaluation, Finding, Gap, Report, Verdict, Versions
from firstfault.model.result import Result
from firstfault.rules.rule import Rule
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.content import Missing

NOT_JUDGED = "the trace has no agent step, and no contract applies to it"


class Reporter:
    def __init__(
        self, contracts: Sequence[Contract], rules: Sequence[Rule], settings: Settings, baseline: Baseline | None
    ) -> None:
        self._settings = settings
        self._baseline = baseline
        self.names = OutcomeNames(contracts)
        self._versions = Versions(
            engine=version("firstfault"),
            taxonomy=taxonomy.VERSION,
            dialects=registry.VERSION,
            rules={rule.check.id: rule.check.version for rule in rules},
            checks={c.check.id: c.check.version for one in contracts for c in one.clauses if c.check.version != 1},
        )

    def report(self, trace_id: str, checked: Checked, found: list[Found]) -> Report:
        run, contracts, undecided = checked.run, checked.contracts, checked.undecided
        limits, standing = dict(run.limits_reached), status(run, checked.results, found)
        if checked.skipped:
            limits["max_seconds"] = f"{count(checked.skipped, 'check')} did not run"
        if (most := self._settings.guardrails.max_diagnoses) and len(found) > most:
            limits["max_diagnoses"] = f"{most} of {len(found)} findings are listed, the most severe first"
            found = _most_severe(found, most)
        findings, attribution = attribute(run, found)
        anomalies, notes = self._baseline.compare(run) if self._baseline else ((), [])
        outcomes = self.names.count(contracts, checked.results)
        where = whereabouts(run)
        return Report(
            trace_id=trace_id,
            verdict=_verdict(run, findings, undecided, checked.skipped),
            complete=not run.gaps,
            root_span_id=run.root.span.span_id,
            span_count=len(run.steps),
            started_at=where.started_at,
            service=where.service,
            release=where.release,
            workflow=where.workflow,
            findings=findings,
            status=standing,
            blocked=incompleteness(checked.matched, contracts, run, undecided),
            evaluations=self._evaluations(run, contracts) if run.gradings else (),
            attribution=attribution,
            unknown=tuple(dict.fromkeys(map(unknown, undecided))),
            anomalies=anomalies,
            guardrails=limits,
            gaps=tuple({Gap(step.span.span_id, reason): None for step, reason in run.gaps}),
            notes=(*run.notes, *notes, *_blind_spots(run)),
            conventions=tuple(sorted({step.convention for step in run.steps if step.convention})),
            contracts=tuple([contract.label for contract in contracts]),
            outcomes=outcomes,
            not_applied=self._not_applied(checked, outcomes),
            versions=self._versions,
            shows_values=self._settings.show_values,
        )

    def with_shadow(self, report: Report, live: Checked, rehearsed: Checked, found: list[Found]) -> Report:
        """Adds what the checks in shadow mode gave in `rehearsed`, where they ran as live ones."""
        names = self.names.in_shadow(live.contracts)
        shadowed = {(one.label, clause.check.id) for one in live.contracts for clause in one.shadow_clauses}
        results = [result for result in rehearsed.results if (result.check.contract, result.check.id) in shadowed]
        tallies = self.names.count(live.contracts, results)
        idle = self._not_applied(rehearsed, tallies)
        findings, _ = attribute(rehearsed.run, found)
        return msgspec.structs.replace(
            report,
            shadow=tuple([finding for finding in findings if (finding.contract, finding.check) in shadowed]),
            outcomes=report.outcomes | {name: tallies[name] for name in names},
            not_applied=report.not_applied | {name: idle[name] for name in names if name in idle},
            in_shadow=names,
        )

    def not_judged(self, trace_id: str, run: Run | None) -> Report:
        return Report(
            trace_id=trace_id,
            verdict="unknown",
            complete=run is not None and not run.gaps,
            judged=False,
            root_span_id=run.root.span.span_id if run else "",
            span_count=len(run.steps) if run else 0,
            notes=(NOT_JUDGED,),
            versions=self._versions,
        )

    def _not_applied(self, checked: Checked, outcomes: dict[str, dict[str, int]]) -> dict[str, str]:
        reasons = {self.names.name(check): reason for check, reason in checked.idle.items()}
        return {name: reason for name, reason in reasons.items() if not outcomes.get(name)}

    def _evaluations(self, run: Run, contracts: list[Contract]) -> tuple[Evaluation, ...]:
        reveal = [field for contract in contracts for field in contract.reveal]
        return tuple(evaluations(run, Redactor(reveal, show_values=self._settings.show_values)))


def _most_severe(found: list[Found], limit: int) -> list[Found]:
    """Dropping findings must not change the verdict or open a gate."""
    ranked = sorted(found, key=lambda one: (not one.finding.stands, -SEVERITY_RANK[one.finding.severity]))
    kept = {one.result for one in ranked[:limit]}
    return [one for one in found if one.result in kept]


def _verdict(run: Run, findings: Sequence[Finding], undecided: Sequence[Result], skipped: int) -> Verdict:
    if any(finding.stands for finding in findings):
        return "failed"
    if run.cancelled:
        return "cancelled"
    if run.gaps or skipped or any(result.check.decides_verdict for result in undecided):
        return "unknown"
    return "recovered" if any(finding.severity != "info" for finding in findings) else "passed"


def _blind_spots(run: Run) -> list[str]:
    unread = len([step for step in run.all(TOOL) if step.error is None and type(step.output) is Missing])
    if not unread:
        return []
    return [f"{count(unread, 'tool result')} not recorded, so errors inside them and loops are unseen"]
