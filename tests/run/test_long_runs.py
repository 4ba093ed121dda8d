import cProfile
import pstats

import pytest

from firstfault import Analyser, load_contracts
from tests.support.long_runs import CONTRACT, SHAPES
from tests.support.runs import RunBuilder, judge


def calls_made(analyser, trace, verdict):
    with cProfile.Profile() as profile:
        assert analyser.check(trace).verdict == verdict
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_spans_take_at_most_twelve_times_the_function_calls(contract, shape):
    analyser = Analyser(load_contracts(contract(CONTRACT)))
    small, large = (calls_made(analyser, *SHAPES[shape](size)) for size in (600, 6000))
    assert large < 12 * small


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
