from collections import Counter

import pytest

from firstfault import Analyser, load_contracts
from firstfault.contracts.format import FORMS
from firstfault.localise.dependencies import MAX_ANSWERS
from firstfault.rules.registry import BUILT_IN
from tests.rules.cases import FAULTS
from tests.support.long_runs import CONTRACT, SETTINGS, SHAPES, calls_made
from tests.support.runs import RunBuilder, judge


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_spans_take_at_most_twelve_times_the_function_calls(contract, shape):
    analyser = Analyser(load_contracts(contract(CONTRACT)), SETTINGS)
    made = []
    for trace, verdict in map(SHAPES[shape], (600, 6000)):
        report, calls = calls_made(analyser, trace)
        assert report.verdict == verdict
        made.append(calls)
    assert made[1] < 12 * made[0]


def after_many_lookups(rule, size):
    return next(iter(FAULTS[rule].values())).record("genai", padding=size)[0]


@pytest.mark.slow
@pytest.mark.parametrize("rule", FAULTS)
def test_a_fault_after_ten_times_the_lookups_takes_at_most_twelve_times_the_function_calls(rule):
    small, large = (calls_made(Analyser(), after_many_lookups(rule, size))[1] for size in (100, 1000))
    assert large < 12 * small


def test_the_long_runs_give_work_to_every_form_and_set_off_every_rule(contract):
    contracts = load_contracts(contract(CONTRACT))
    analyser = Analyser(contracts, SETTINGS)
    traces = [build(600)[0] for build in SHAPES.values()] + [after_many_lookups(rule, 100) for rule in FAULTS]
    ran = {result.check.id for trace in traces for result in analyser.analyse(trace).results}
    assert [form for form in FORMS if f" {form}: " not in CONTRACT] == []
    assert {one.check.id for one in (*BUILT_IN, *contracts[0].clauses)} - ran == set()


def test_a_failed_answer_that_is_not_traced_to_every_call_is_uncertain():
    trace, _ = SHAPES["grades"](400)
    findings = Analyser().check(trace).findings
    assert Counter(finding.confidence for finding in findings) == {
        "confirmed": MAX_ANSWERS,
        "uncertain": 200 - MAX_ANSWERS,
    }


def test_a_check_that_must_compare_every_pair_of_steps_becomes_unknown_past_its_budget(contract):
    run = RunBuilder()
    for name in ("quote", "pay"):
        for number in range(600):
            run.tool(name, {"amount": number}, {})
    report = judge(
        run, contract("checks: [{id: c, at: {tool: pay}, preceded_by: {tool: quote, where: that.input.amount < 1}}]")
    )
    assert report.outcomes["c"].keys() == {"pass", "unknown"}
    assert report.unknown[0].reason.startswith("too many steps to compare")


@pytest.mark.parametrize("depth", [200, 900, 100_000])
def test_deeply_nested_content_gives_a_report(contract, depth):
    run = RunBuilder()
    nested = '{"id": ' + "[" * depth + "]" * depth + "}"
    for _ in range(3):
        run.tool("pay", nested, nested)
    path = contract("""
        checks:
          - {id: a, at: {tool: pay}, expect: input.id == output.id + input.id}
          - {id: b, at: {tool: pay}, once_per: input.id}
          - {id: c, at: {tool: pay}, schema: {output: {properties: {id: {type: string}}}}}
    """)
    assert judge(run, path, show_values=True).verdict in ("failed", "unknown")


def test_membership_of_each_of_20000_items_is_decided_within_the_budget(contract):
    run = RunBuilder()
    run.tool("put", {"ids": list(range(20_000))}, {"ids": list(range(1, 20_000))})
    path = contract("checks: [{id: c, at: {tool: put}, for_each: input.ids, expect: item in output.ids}]")
    assert judge(run, path).outcomes == {"c": {"fail": 1, "pass": 19_999}}
