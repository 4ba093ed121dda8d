"""Judge a run again with a change, and say what became of each failure."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from firstfault.engine.analysis import Analyser, Analysis
from firstfault.model.report import Verdict
from firstfault.model.result import INPUT, Result
from firstfault.otlp.span import Trace
from firstfault.replay.changes import Change
from firstfault.run.run import Run
from firstfault.run.step import Step

Fate = Literal["cleared", "not_run", "needs_rerun", "still_fails", "now_fails", "undecided", "unrelated"]
Key = tuple[str | None, str, str, int, int | None]

PROVES = "A check that cleared accepts the changed value, with everything else as it was recorded."
DOES_NOT_PROVE = (
    "No later step ran again: the rest of the trace is still the reaction to the old value. "
    "Only a real rerun shows that the answer would be right, and neither shows why the value was wrong."
)


class CheckChange(msgspec.Struct, frozen=True):
    fate: Fate
    check: str
    span_id: str
    item: int | None
    evidence: str
    """After the change or, if it cleared, before."""


class Replay(msgspec.Struct, frozen=True, kw_only=True):
    trace_id: str
    span_id: str
    step: str
    verdict_before: Verdict
    verdict_after: Verdict
    outcomes: tuple[CheckChange, ...]
    proves: str = PROVES
    does_not_prove: str = DOES_NOT_PROVE

    @property
    def boundary_holds(self) -> bool:
        return not any(outcome.fate in ("still_fails", "now_fails", "undecided") for outcome in self.outcomes)


def replay(analyser: Analyser, trace: Trace, before: Analysis, step: Step, changes: Sequence[Change]) -> Replay:
    """`before` is the analysis of the unchanged trace, and `step` one of its steps."""

    def edit(run: Run) -> None:
        same = next(other for other in run.all(step.kind) if (other.order, other.name) == (step.order, step.name))
        for change in changes:
            change.apply(same)

    after = analyser.analyse(trace, edit)
    only_input = all(change.root == "input" for change in changes)
    return Replay(
        trace_id=trace.trace_id,
        span_id=step.span.span_id,
        step=step.label,
        verdict_before=before.report.verdict,
        verdict_after=after.report.verdict,
        outcomes=tuple(_outcomes(before, after, step.span.span_id, only_input=only_input)),
    )


def _outcomes(before: Analysis, after: Analysis, span_id: str, *, only_input: bool) -> Iterator[CheckChange]:
    def is_at_the_change(result: Result) -> bool:
        """A step's recorded output, and any grade of it, came before the change just as later steps did."""
        stale = result.check.graded or (only_input and result.boundary is not INPUT)
        return result.step.span.span_id == span_id and not stale

    old, new = ({_key(result): result for result in analysis.failures} for analysis in (before, after))
    undecided = {(unknown.check, unknown.span_id): unknown.reason for unknown in after.report.unknown}
    ran = {(result.check.id, result.step.span.span_id) for result in after.results}
    consequences = {
        (symptom.check, symptom.span_id)
        for finding in before.report.findings
        if finding.span_id == span_id
        for symptom in finding.symptoms
    }
    for key, result in sorted((old | new).items(), key=lambda pair: (pair[1].step.order, pair[1].boundary)):
        place, evidence = (result.check.id, result.step.span.span_id), result.detail
        fate: Fate
        if key not in new and place in undecided:
            fate, evidence = "undecided", undecided[place]
        elif key not in new:
            fate = "cleared" if place in ran or not result.check.contract else "not_run"  # Rules report no passes.
        elif is_at_the_change(result):
            fate = "still_fails" if key in old else "now_fails"
        else:
            fate = "needs_rerun" if key not in old or place in consequences or place[1] == span_id else "unrelated"
        yield CheckChange(fate, *place, result.item, evidence)


def _key(result: Result) -> Key:
    return result.check.contract, result.check.id, result.step.span.span_id, result.boundary, result.item
