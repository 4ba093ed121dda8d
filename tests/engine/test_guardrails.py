from itertools import count

import pytest

from firstfault import AnalysisBudget, AnalysisGuard
from tests.support.runs import RunBuilder, judge, located


def within(run, **limits):
    return judge(run, guardrails=AnalysisBudget(**limits))


def many_calls():
    run = RunBuilder()
    for number in range(50):
        run.tool("fetch", {"id": number}, {})
    return run


def test_the_span_limit_keeps_a_late_error_and_says_what_it_cut():
    run = many_calls()
    failed = run.tool("pay", {}, error="OSError")
    report = within(run, max_spans=10)
    assert located(report) == [("failed_span", failed.span_id)]
    assert report.guardrails == {"max_spans": "10 of 52 spans were checked, errors first"}


@pytest.mark.parametrize("limits", [{"max_spans": 10}, {"max_depth": 1}, {"max_seconds": 1e-9}], ids=str)
def test_a_run_that_was_cut_short_is_unknown(limits):
    report = within(many_calls(), **limits)
    assert (report.verdict, report.guardrails.keys()) == ("unknown", limits.keys())


def test_a_run_just_inside_its_limits_passes():
    report = within(many_calls(), max_spans=51, max_depth=2)
    assert (report.verdict, report.guardrails) == ("passed", {})


def test_the_limit_on_findings_keeps_the_one_that_blocks():
    run = RunBuilder()
    for number in range(5):
        run.add(f"GET {number}", error="OSError")
    failed = run.tool("pay", {}, error="OSError")
    report = within(run, max_diagnoses=1)
    assert (located(report), list(report.guardrails)) == ([("failed_span", failed.span_id)], ["max_diagnoses"])


@pytest.mark.parametrize(
    ("limit", "finds", "rounds"),
    [
        ({"max_iterations": 4}, lambda n: [n], 4),
        ({"max_cost_usd": 1.0}, lambda n: [n], 10),
        ({"stagnation_limit": 2}, lambda n: [min(n, 2)], 5),
        ({"max_diagnoses": 6}, lambda n: [n, -n - 1], 3),
        ({"max_seconds": 3.5}, lambda n: [n], 3),
    ],
)
def test_a_guard_ends_a_users_loop_at_each_limit(limit, finds, rounds):
    guard = AnalysisGuard(AnalysisBudget(**limit), clock=count().__next__)
    for number in count():
        if guard.exhausted:
            break
        guard.charge(cost_usd=0.1)
        guard.record(finds(number))
    assert (guard.status().iterations, guard.status().reached) == (rounds, tuple(limit))
