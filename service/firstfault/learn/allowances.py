"""The findings of built-in rules that are too common in healthy runs to be faults."""

from collections import Counter

from firstfault.learn.mining import MAX_FAULTY
from firstfault.learn.sampling import Breach, Workflow

MIN_RUNS = 3
_HABITS = frozenset("tool_loop handoff_loop stagnation empty_retrieval".split())
"""These may be how a step always works, however seldom it runs."""
_ERRORS = frozenset("inband_error failed_span".split())


def allowances(workflow: Workflow) -> dict[Breach, int]:
    """Each with the number of runs that call for it."""
    found = Counter([breach for breaches in workflow.faulty.values() for breach in breaches])
    return {
        breach: runs for breach, runs in sorted(found.items()) if runs >= MIN_RUNS and _is_usual(workflow, breach, runs)
    }


def _is_usual(workflow: Workflow, breach: Breach, runs: int) -> bool:
    if breach.rule in _HABITS:
        return runs > MAX_FAULTY * workflow.runs or 2 * runs > workflow.steps.get(breach[1:], workflow.runs)
    # An error that ends runs is an outage, however many runs it ends.
    handled = all(
        one.run.root.error is None and one.run.answer[1] is None for one in workflow.sample if breach in one.breaches
    )
    return breach.rule in _ERRORS and handled and runs > 2 * MAX_FAULTY * workflow.runs
