"""An expression and a source read one path alike, and compare the same values alike."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import Analyser
from firstfault.config.yamlfile import YamlFile
from firstfault.contracts.loading import compile_contracts
from tests.support.runs import RunBuilder


@cache
def analyser(*bodies):
    checks = [{"id": f"c{n}", "at": {"tool": "charge"}, **json.loads(body)} for n, body in enumerate(bodies)]
    return Analyser(compile_contracts(YamlFile.holding({"checks": checks})))


def outcomes(bodies, arguments, *results):
    run = RunBuilder()
    for number, result in enumerate(results):
        run.tool("look", {"page": number}, result)
    run.tool("charge", arguments, {"paid": True})
    report = analyser(*map(json.dumps, bodies)).check(run.trace())
    return [next(iter(tally), "did not apply") for tally in report.outcomes.values()]


cents = st.integers(0, 30)
amounts = st.one_of(cents, cents.map(lambda n: n / 10), cents.map(str), cents.map(lambda n: f"{n / 10:.2f}"))
days = st.builds(
    lambda day, spelling: spelling.format(day),
    st.integers(13, 15),
    st.sampled_from(["2027-03-{}", "{} March 2027", "March {}, 2027", "03/{}/2027", "2027-03-{}T09:30:00"]),
)
pairs = st.one_of(st.tuples(amounts, amounts), st.tuples(days, days))


@settings(max_examples=300)
@given(pairs)
def test_both_order_two_values_alike(pair):
    bodies = [{"expect": "input.a <= input.b"}, {"within": {"input.a": {"max": "input.b"}}}]
    by_expression, by_source = outcomes(bodies, dict(zip("ab", pair, strict=True)))
    assert by_expression == by_source != "unknown"


@settings(max_examples=300)
@given(pairs)
def test_both_take_the_same_two_values_for_equal(pair):
    bodies = [
        {"expect": "input.a == input.b"},
        {"expect": "input.a in [input.b]"},
        {"found_in": {"input.a": "input.b"}},
    ]
    assert len(set(outcomes(bodies, dict(zip("ab", pair, strict=True))))) == 1


PATHS = [
    'calls("look").output.total',
    'calls("look")[-1].output.total',
    'calls("look")[0].output.rows[-1].price',
    'results("look")[-1].total',
    'results("look").rows.*.price',
    'sum(calls("look").output.total)',
    'sum(calls("look").output.rows.*.price)',
    'sum(results("look")[-1].rows.*.price * results("look")[-1].rows.*.qty)',
    'size(calls("look"))',
    'size(calls("look").output.rows)',
    'calls("look")[-1].output.total * 2 + calls("look")[0].output.total',
]
rows = st.lists(st.fixed_dictionaries({"price": amounts, "qty": st.integers(1, 2)}), min_size=1, max_size=3)
results = st.lists(st.fixed_dictionaries({"total": amounts, "rows": rows}), min_size=1, max_size=11)


@pytest.mark.parametrize("path", PATHS)
@settings(max_examples=40)
@given(amounts, results)
def test_both_read_the_same_values_at_a_path(path, amount, looked_up):
    bodies = [
        *({"expect": f"input.a == {path}"}, {"found_in": {"input.a": path}}),
        *({"expect": f"input.a <= {path}"}, {"within": {"input.a": {"max": path}}}),
    ]
    equal, found, at_most, within = outcomes(bodies, {"a": amount}, *looked_up)
    assert (equal, at_most) == (found, within)
    assert {equal, at_most} <= {"pass", "fail"}


def in_both(path, arguments, *results):
    return outcomes([{"expect": f"input.a == {path}"}, {"found_in": {"input.a": path}}], arguments, *results)


@pytest.mark.parametrize("calls", [9, 60])
def test_a_total_is_that_of_every_call(calls):
    path, prices = 'sum(calls("look").output.price)', [{"price": 10}] * calls
    assert in_both(path, {"a": 10 * calls}, *prices) == ["pass", "pass"]
    assert in_both(path, {"a": 80}, *prices) == ["fail", "fail"]


def test_a_bound_from_the_earliest_of_many_calls_still_counts():
    bound = [{"within": {"input.a": {"max": 'calls("look").output.limit'}}}]
    assert [outcomes(bound, {"a": a}, {"limit": 50}, *[{"other": 1}] * 20) for a in (50, 51)] == [["pass"], ["fail"]]


@pytest.mark.parametrize(
    ("items", "total", "outcome"),
    [
        ([{"price": "10.50", "qty": 2}, {"price": 0.1, "qty": 3}], 21.3, "pass"),
        ([{"price": 100, "qty": 1}, {"price": 5, "qty": 2}], 205, "fail"),
        ([{"price": 100}, {"price": 5, "qty": 2}], 200, "unknown"),
        ([{"price": 100}, {"qty": 2}], 200, "unknown"),
    ],
)
def test_a_sum_of_products_pairs_only_the_fields_of_one_item(items, total, outcome):
    path = "sum(input.items.*.price * input.items.*.qty)"
    assert in_both(path, {"a": total, "items": items}) == [outcome, outcome]


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ("150", 150.0, "pass"),
        ("007", 7, "fail"),
        (True, 1, "fail"),
        ("3/4", "4/3", "fail"),
        ("2027-03-16T10:00:00Z", "2027-03-16T11:00:00+01:00", "pass"),
        ("2027-03-16T10:00:05", "2027-03-16T10:00:50", "fail"),
    ],
)
def test_values_are_equal_by_what_they_mean(a, b, outcome):
    assert in_both("input.b", {"a": a, "b": b}) == [outcome, outcome]


@pytest.mark.parametrize(
    ("amount", "outcome"),
    [
        *[(text, "pass") for text in ("150", "0150", "$150.00", "150,50 €", "-$900", "USD 12")],
        *[(text, "fail") for text in ("201", "$1,500.00", "1.500,00 EUR", "lots", "12 kg", True, [1])],
        ("1,084", "unknown"),
        ("[REDACTED]", "unknown"),
    ],
)
def test_both_hold_an_amount_to_a_limit_however_it_is_written(amount, outcome):
    bodies = [{"expect": "input.a <= 200"}, {"within": {"input.a": {"max": 200}}}]
    assert outcomes(bodies, {"a": amount}) == [outcome, outcome]


def test_a_text_among_the_amounts_leaves_any_sum_unknown():
    bodies = [{"expect": "sum(input.i) == 3"}, {"expect": "sum(input.i.*) == 3"}, {"found_in": {"3": "sum(input.i.*)"}}]
    assert outcomes(bodies, {"i": [1, 2, "n/a"]}) == ["unknown"] * 3
