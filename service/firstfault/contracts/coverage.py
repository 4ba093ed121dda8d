"""Whether a run is covered: by a file for its version, and by all the evidence that a critical flow needs."""

from collections.abc import Sequence

from firstfault.contracts.contract import Contract
from firstfault.contracts.workspace import Workspace
from firstfault.model.phrases import count
from firstfault.model.result import APART, Check, Result
from firstfault.run.run import Run

VERSION_IS_COVERED = Check(id="workflow-version", category="uncovered_version", decides_verdict=True)


def for_this_version(matched: list[Contract], workspace: Workspace) -> tuple[list[Contract], list[Result]]:
    """The files that fit the run's version, and an unknown for each workflow that has none."""
    if not any(contract.versions.tied for contract in matched):
        return matched, []
    mismatches = [(contract, contract.version_mismatch(workspace)) for contract in matched]
    fitting = [contract for contract, mismatch in mismatches if mismatch is None]
    covered = {contract.workflow for contract in fitting if not contract.in_shadow}
    reasons = {
        f"{contract.workflow}: {mismatch.reason}": None
        for contract, mismatch in mismatches
        if mismatch and contract.workflow not in covered and not contract.in_shadow
    }
    return fitting, [Result(VERSION_IS_COVERED, workspace.run.root, APART, "unknown", reason) for reason in reasons]


def incompleteness(
    matched: list[Contract], applied: list[Contract], run: Run, undecided: Sequence[Result]
) -> tuple[str, ...]:
    """For each file that requires complete evidence, what the run lacks."""
    critical = [contract for contract in matched if contract.require_complete]
    if not critical:
        return ()
    covered = {contract.workflow for contract in applied if not contract.in_shadow}
    labels = {contract.label for contract in applied}
    reasons = []
    for contract in critical:
        lacking = []
        if contract.label in labels:
            checks = {result.check for result in undecided if result.check.contract == contract.label}
            if run.gaps:
                lacking.append(f"the trace has {count(len(run.gaps), 'gap')}")
            if checks:
                lacking.append(f"{count(len(checks), 'check')} could not be decided")
        elif contract.workflow not in covered:
            lacking.append("no file covers the run's version")
        if lacking:
            reasons.append(f"{contract.label} requires complete evidence, but {' and '.join(lacking)}")
    return tuple(reasons)
