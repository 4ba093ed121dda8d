"""Three questions that one verdict would blur: did the steps run, did they behave, and did the task get done?"""

from collections.abc import Sequence

from firstfault.checks.result import Result
from firstfault.report.model import Standing, Status
from firstfault.run.run import Run
from firstfault.run.step import WORKFLOW

_TECHNICAL = frozenset({"routing_failure", "timeout", "retry_exhausted", "injected_fault", "telemetry_gap"})
_RANK: dict[Standing, int] = {"unchecked": 0, "passed": 1, "recovered": 2, "unknown": 3, "failed": 4}
_STANDINGS: dict[str, Standing] = {"pass": "passed", "fail": "failed", "unknown": "unknown"}


def status(run: Run, results: Sequence[Result]) -> Status:
    execution: Standing = "unknown" if run.gaps else "passed"
    standings: dict[str, Standing] = {"execution": execution, "behaviour": "unchecked", "workflow": "unchecked"}
    for result in results:
        aspect = _aspect(run, result)
        standing = "recovered" if result.recovered_by else _STANDINGS[result.outcome]
        if _RANK[standing] > _RANK[standings[aspect]]:
            standings[aspect] = standing
    if run.task_failed:
        standings["workflow"] = "failed"
    return Status(**standings)


def _aspect(run: Run, result: Result) -> str:
    check, step = result.check, result.step
    if not check.contract and not check.graded:
        if check.category == "incomplete_task":
            return "workflow"
        technical = not step.succeeded or (result.category or check.category) in _TECHNICAL
        return "execution" if technical else "behaviour"
    if check.judges_answer or step.kind is WORKFLOW or (step.parent is None and step.children):
        return "workflow"
    return "workflow" if check.graded and step is run.answer[0] else "behaviour"
