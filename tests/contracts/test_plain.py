from itertools import product

import pytest

from firstfault.contracts import cel
from firstfault.contracts.expression import compile_expression
from firstfault.contracts.operations import Operations
from firstfault.contracts.plain import as_plain
from firstfault.values.operators import UndecidedError
from tests.support.runs import RunBuilder, judge

VALUES = [
    *(None, True, False, 0, 1, -1, 100, 1.0, -0.0, 100.5, 2**53, 2**53 + 1, 2.0**53, 2**64, float("nan"), float("inf")),
    *(
        "",
        "1",
        "9",
        "100",
        "a",
        "A",
        "é",
        "a\0b",
        "a\0c",
        "it failed",
        "1 or a",
        "ok",
        "2027-03-16",
        "2027-02-31",
        [],
        [1],
        ["a"],
        {},
        {"a": 1},
    ),
]
CONDITIONS = [
    *[f"input {symbol} output" for symbol in ("==", "!=", "<", "<=", ">", ">=", "&&", "||")],
    *[f"input == {literal} || !output" for literal in ("1", "1u", "1.0", "true", "false", "'a'", "''", "0")],
    "input * 2 - output > 2 || input / output == 1",
    "size(input) > 0 && output.size() == 1",
    "mentions(input, output) && !reports_trouble(input)",
    "reports_success(input) || output in ['a', '1']",
    "input.contains(output) && input.startsWith(output + '') || input.endsWith('a' + output)",
    "days_between(input, output) >= -90",
    "size(stated(input, 'dates')) == 1",
]


def evaluators(source):
    expression = compile_expression(source, condition=True, allowed=set())
    operator_of = Operations(expression.tree, expression.slots).of
    return as_plain(expression.tree, operator_of), cel.Program(expression.tree, operator_of)


@pytest.mark.parametrize("source", CONDITIONS)
def test_what_is_decided_without_cel_is_what_cel_decides(source):
    plain, program = evaluators(source)
    decided = 0
    for values in product(VALUES, repeat=2):
        variables = dict(zip(cel.SLOTS, values, strict=False))
        try:
            value = plain(variables)
        except (LookupError, TypeError, ValueError, ArithmeticError, UndecidedError):
            continue
        decided += 1
        by_cel, error = program.run(variables)
        assert value is by_cel or error == cel.HOLDS_NUL or (2**64 in values and "out of range" in error), values
    assert decided


@pytest.mark.parametrize("source", ["input == null", "math.abs(input) > 2", "input.all(x, x)", "input == b'a'"])
def test_other_expressions_are_left_to_cel(source):
    assert evaluators(source)[0] is None


@pytest.mark.parametrize(
    ("condition", "returned", "outcome"),
    [
        ("output.id == input.id", "a\0b", "fail"),
        ("output == input", "a\0b", "fail"),
        ("output.id.upperAscii() == input.id.upperAscii()", "a\0b", "unknown"),
        ("output == input", "a\\u0000", "fail"),
    ],
)
def test_texts_that_differ_only_after_a_nul_character_never_pass_as_equal(contract, condition, returned, outcome):
    run = RunBuilder()
    run.tool("get", {"id": "a"}, {"id": returned})
    path = contract(f"checks: [{{id: c, at: {{tool: get}}, expect: {condition}}}]")
    assert judge(run, path).outcomes == {"c": {outcome: 1}}
