"""The three rules of the core, on generated runs and contracts."""

import json
from contextlib import ExitStack
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import Analyser, AnalysisBudget, Settings
from firstfault.config.yamlfile import YamlFile
from firstfault.contracts.loading import compile_contracts
from tests.support.runs import RunBuilder

IDS, AMOUNTS = ["ord_1001", "ord_1002", "ord_1003"], [10, 25.5, "25.50", 2550]
LOOKED = 'calls("get_order").output'
CHECKS = [
    {"at": {"tool": "get_order"}, "expect": "input.id == context['order']"},
    {"at": {"tool": "get_order"}, "expect": "output.fresh"},
    {"at": {"tool": "get_order"}, "expect": "output.kind == 'ok'"},
    {"at": {"tool": "get_order"}, "expect": "output.total > 10"},
    {"at": {"tool": "get_order"}, "schema": {"output": {"required": ["total"]}}},
    {"at": {"tool": "pay"}, "expect": 'input.amount == calls("get_order")[-1].output.total'},
    {"at": {"tool": "pay"}, "expect": f"input.amount <= sum({LOOKED}.total)"},
    {"at": {"tool": "pay"}, "found_in": {"input.amount": f"{LOOKED}.total"}},
    {"at": {"tool": "pay"}, "found_in": {"input.amount": f"sum({LOOKED}.total)"}},
    {"at": {"tool": "pay"}, "found_in": {"input.amount": f"{LOOKED}.total - {LOOKED}.total"}},
    {"at": {"tool": "pay"}, "found_in": {"input.id": "seen"}},
    {"at": {"tool": "pay"}, "within": {"input.amount": {"max": f"{LOOKED}.total"}}},
    {"at": {"tool": "pay"}, "same_item": {"of": LOOKED, "key": {"id": "input.id"}, "has": {"total": "input.amount"}}},
    {"at": {"tool": "pay"}, "preceded_by": {"tool": "get_order", "where": "that.input.id == input.id"}},
    {"at": {"tool": "get_order"}, "followed_by": {"tool": "pay"}},
    {"at": {"tool": "pay"}, "once_per": "input.id"},
    {"at": "answer", "grounded": {"output": ["ids", "amounts"]}},
    {"at": "answer", "states": 'results("get_order").total'},
]

calls = st.tuples(
    st.sampled_from(["get_order", "get_order", "pay"]),
    st.sampled_from(IDS),
    st.sampled_from(AMOUNTS),
    st.sampled_from(["fresh", "fresh", "stale", "raises", "says so"]),
)
stories = st.tuples(st.lists(calls, min_size=1, max_size=14), st.booleans(), st.sampled_from([10, 35.5, 51, 77.13]))
some_checks = st.lists(st.sampled_from(range(len(CHECKS))), min_size=1, max_size=6, unique=True)


def trace_of(story):
    made, wrapped, stated = story
    run = RunBuilder(f"Refund {IDS[0]}", {"order": IDS[0]})
    with run.agent():
        for tool, order, amount, fate in made:
            arguments = {"id": order, "amount": amount} if tool == "pay" else {"id": order}
            result = {"error": "no"} if fate == "says so" else {"id": order, "total": amount, "fresh": fate == "fresh"}
            call_id = run.ask(tool, arguments, result)
            recorded = {"kind": "ok", "data": result} if wrapped else result
            run.tool(tool, arguments, recorded, call_id=call_id, error="OSError" if fate == "raises" else None)
        run.answer(f"I paid ${stated} for {IDS[1]}.")
    return run.trace()


def report_of(trace, numbers, *, shadowed=(), **limits):
    checks = [CHECKS[number] | {"id": f"c{number}", "shadow": number in shadowed} for number in numbers]
    contracts = compile_contracts(YamlFile.holding(json.loads(json.dumps({"match": {"agent": "*"}, "checks": checks}))))
    return Analyser(contracts, Settings(guardrails=AnalysisBudget(**limits))).analyse(trace)


def results_of(analysis, number):
    found = [result for result in analysis.results if result.check.id == f"c{number}"]
    return [(r.step.span.span_id, r.outcome, r.applied, r.detail, r.recovered) for r in found]


@settings(max_examples=120)
@given(stories, some_checks)
def test_adding_checks_changes_no_other_checks_outcome_evidence_or_recovery(story, numbers):
    trace = trace_of(story)
    together = report_of(trace, numbers)
    for number in numbers:
        assert results_of(together, number) == results_of(report_of(trace, [number]), number)


@settings(max_examples=120)
@given(stories, some_checks, st.data())
def test_checks_in_shadow_mode_find_what_they_would_live_and_change_nothing_else(story, numbers, data):
    trace = trace_of(story)
    shadowed = data.draw(st.sets(st.sampled_from(numbers), min_size=1))
    names = {f"c{number}" for number in shadowed}
    live, tried = report_of(trace, numbers).report, report_of(trace, numbers, shadowed=shadowed).report
    assert tried.shadow == tuple(finding for finding in live.findings if finding.check in names)
    assert (tried.outcomes, tried.not_applied) == (live.outcomes, live.not_applied)
    others = [number for number in numbers if number not in shadowed]
    without = report_of(trace, others).report if others else Analyser().check(trace)
    assert (tried.verdict, tried.findings, tried.status) == (without.verdict, without.findings, without.status)


CAPS = {
    "comparisons": {"run.vantage.BASE_COMPARISONS": 0, "run.vantage.COMPARISONS_PER_SPAN": 0, "run.vantage.FEW": 1},
    "terms": {"run.derivations.TERMS_PER_COMPARISON": 1, "run.vantage.BASE_COMPARISONS": -1500},
    "pairs": {"values.operators.MAX_PAIRS": 1},
    "retries": {"localise.retries.MAX_CANDIDATES": 0},
    "indexes": {"values.index.FEW": 0, "contracts.forms.same_item.MAX_TRIED": 0, "values.pool.MAX_SCANNED": 0},
    "blame": {"contracts.sources.BLAMED_CALLS": 1, "localise.dependencies.MAX_ANSWERS": 0},
}


@pytest.mark.parametrize("caps", CAPS)
@settings(max_examples=40)
@given(stories)
def test_lowering_an_inner_cap_only_turns_answers_into_unknown(caps, story):
    trace, numbers = trace_of(story), range(len(CHECKS))
    full = report_of(trace, numbers)
    with ExitStack() as lowered:
        for name, value in CAPS[caps].items():
            lowered.enter_context(patch(f"firstfault.{name}", value))
        capped = report_of(trace, numbers)
    assert capped.report.verdict in (full.report.verdict, "unknown")
    for number in numbers:
        answers = {result[:3] for result in results_of(full, number)}
        assert {result[:3] for result in results_of(capped, number) if result[1] != "unknown"} <= answers


@settings(max_examples=150)
@given(stories, some_checks, st.sampled_from(["max_spans", "max_depth", "max_diagnoses"]), st.integers(1, 25))
def test_lowering_a_guardrail_only_turns_the_verdict_into_unknown(story, numbers, limit, value):
    trace = trace_of(story)
    full, capped = report_of(trace, numbers), report_of(trace, numbers, **{limit: value})
    assert capped.report.verdict in (full.report.verdict, "unknown")
    assert full.report.fails() or not capped.report.fails()
    for number in numbers:
        failed = {result[0] for result in results_of(full, number) if result[1] == "fail"}
        assert {result[0] for result in results_of(capped, number) if result[1] == "fail"} <= failed


def test_no_time_at_all_leaves_a_failed_run_unknown():
    trace = trace_of(([("pay", IDS[2], 10, "fresh")], False, 10))
    assert [report_of(trace, [10], **limits).report.verdict for limits in ({}, {"max_seconds": 1e-9})] == [
        "failed",
        "unknown",
    ]


def test_a_report_survives_being_saved():
    report = report_of(trace_of(([("pay", IDS[2], 10, "fresh")], False, 10)), range(len(CHECKS))).report
    assert report.not_applied
    assert msgspec.json.decode(msgspec.json.encode(report), type=type(report)) == report
