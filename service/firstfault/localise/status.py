"""Three questions that one verdict would blur: did the steps run, did they behave, and did the task get done?"""

from collections.abc import Sequence

from firstfault.localise.findings import Found
from firstfault.model.report import Standing, Status
from firstfault.model.result import Result
from firstfault.run.run import Run
from firstfault.run.step import WORKFLOW

_TECHNICAL = frozenset({"routing_failure", "timeout", "retry_exhausted", "injected_fault", "telemetry_gap"})
_OF_THE_WHOLE = frozenset({"incomplete_task", "uncovered_version", "uncovered_content"})
_WORST_LAST: tuple[Standing, ...] = ("unchecked", "passed", "recovered", "unknown", "failed")
_UNCHECKED, _PASSED, _RECOVERED, _UNKNOWN, _FAILED = range(5)
_RANKS = {"pass": _PASSED, "unknown": _UNKNOWN, "fail": _FAILED}
_EXECUTION, _BEHAVIOUR, _WORKFLOW = range(3)


def status(run: Run, results: Sequence[Result], found: Sequence[Found]) -> Status:
    only_listed = {result for one in found if one.finding.severity == "info" for result in (one.result, *one.symptoms)}
    ranks = [_UNKNOWN if run.gaps else _PASSED, _UNCHECKED, _UNCHECKED]
    for result in results:
        if not result.applied or result in only_listed:
            continue
        aspect, rank = _aspect(run, result), _RECOVERED if result.recovered_by else _RANKS[result.outcome]
        if rank > ranks[aspect]:
            ranks[aspect] = rank
    if ranks[_EXECUTION] == _FAILED or ranks[_BEHAVIOUR] == _FAILED:  # Else `incomplete_task` has asked.
        ranks[_WORKFLOW] = _FAILED if run.task_failed else ranks[_WORKFLOW]
    execution, behaviour, workflow = ranks
    return Status(execution=_WORST_LAST[execution], behaviour=_WORST_LAST[behaviour], workflow=_WORST_LAST[workflow])


def _aspect(run: Run, result: Result) -> int:
    check, step = result.check, result.step
    if not check.contract and not check.graded:
        if check.category in _OF_THE_WHOLE:
            return _WORKFLOW
        return _EXECUTION if not step.succeeded or (result.category or check.category) in _TECHNICAL else _BEHAVIOUR
    if check.judges_answer or step.kind is WORKFLOW or (step.parent is None and step.children):
        return _WORKFLOW
    return _WORKFLOW if check.graded and step is run.answer[0] else _BEHAVIOUR
