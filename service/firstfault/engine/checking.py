"""The second stage: choose the contract files that apply to a run, and run every check on it."""

from collections.abc import Sequence

import msgspec

from firstfault.config.budget import AnalysisGuard
from firstfault.config.settings import Settings
from firstfault.contracts.contract import Contract
from firstfault.contracts.coverage import for_this_version
from firstfault.contracts.workspace import Workspace
from firstfault.engine.schedule import Schedule
from firstfault.model.result import APART, Check, Result
from firstfault.rules.rule import Rule
from firstfault.run.run import Run
from firstfault.run.step import AGENT, MODEL, RETRIEVAL, TOOL
from firstfault.values.content import Missing

HAS_CONTENT = Check(id="content-recorded", category="uncovered_content", decides_verdict=True)
NO_CONTENT = "no arguments, results or messages can be read, and no contract check was decided"


class Checked(msgspec.Struct):
    run: Run
    matched: list[Contract]
    """The files that select a step of the run."""
    contracts: list[Contract]
    """Those of them that fit its version."""
    results: list[Result]
    not_passed: list[Result]
    idle: dict[Check, str]
    """Why a check did not apply at a step that it selected."""
    skipped: int
    """How many checks there was no time for."""

    @property
    def undecided(self) -> list[Result]:
        return sorted([result for result in self.not_passed if result.outcome == "unknown"], key=_place)


def check_run(
    run: Run, contracts: Sequence[Contract], rules: list[Rule], settings: Settings, guard: AnalysisGuard
) -> Checked | None:
    """Returns None for an ordinary trace, which has no agent step and which no file selects."""
    workspace = Workspace(run)
    matched = [contract for contract in contracts if contract.applies(workspace)]
    if not (matched or run.left_out or run.has_agent_step):
        return None
    # A file in shadow mode must not bring an ordinary trace before the built-in rules.
    is_rehearsal = bool(matched) and all(contract.in_shadow for contract in matched) and not run.has_agent_step
    fitting, uncovered = for_this_version(matched, workspace)
    schedule = Schedule(workspace, settings, guard)
    results = schedule.results(fitting, [] if is_rehearsal else rules) + uncovered
    if not any(map(_was_decided, results)) and not _has_content(run):
        results.append(Result(HAS_CONTENT, run.root, APART, "unknown", NO_CONTENT))
    not_passed = [result for result in results if result.outcome != "pass"]
    return Checked(run, matched, fitting, results, not_passed, workspace.idle, schedule.skipped)


def _was_decided(result: Result) -> bool:
    return result.check.contract is not None and result.applied and result.outcome != "unknown"


def _has_content(run: Run) -> bool:
    """Without any, the rules see only that the spans are green, which the worst faults leave them."""
    steps = (step for kind in (TOOL, MODEL, RETRIEVAL, AGENT) for step in run.all(kind))
    return any(type(step.output) is not Missing or type(step.input) is not Missing for step in steps)


def _place(result: Result) -> float:
    return result.step.order
