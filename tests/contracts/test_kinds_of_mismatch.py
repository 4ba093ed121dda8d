"""Runs with one cause share a kind of mismatch, whatever their values, and runs with another cause do not."""

import pytest

from tests.support.runs import RunBuilder, judge

ORDER = {"total": 42.5, "shipping": 17.25}


def mismatch_of(contract, form, arguments, **settings):
    run = RunBuilder("Give me 31.75 back")
    with run.agent():
        run.call("lookup", {}, ORDER)
        run.call("pay", arguments, {"paid": True})
    report = judge(run, contract(f"checks:\n  - id: mine\n    at: {{tool: pay}}\n    {form}"), **settings)
    return next(finding.mismatch for finding in report.findings if finding.check == "mine")


EQUAL = 'expect: input.amount == results("lookup")[0].total'
SCHEMA = "schema: {input: {required: [amount], properties: {lines: {items: {type: number}}}}}"


@pytest.mark.parametrize("show_values", [False, True])
@pytest.mark.parametrize(
    ("form", "arguments", "kind"),
    [
        (EQUAL, {"amount": 4250}, "input.amount is 100 times lookup's total"),
        (EQUAL, {"amount": 17.25}, "input.amount is the value of another field, shipping"),
        (EQUAL, {"amount": 31.75}, "input.amount is in the user's words"),
        (EQUAL, {"amount": 977.13}, "input.amount is nowhere in what the run had seen"),
        (EQUAL, {"amount": 23.19}, "input.amount is nowhere in what the run had seen"),
        (EQUAL, {"sum": 42.5}, "input.amount is absent"),
        (SCHEMA, {}, "input.amount is absent"),
        (SCHEMA, {"amount": 1, "lines": ["a"]}, "input.lines breaks the schema's type"),
        (SCHEMA, {"amount": 1, "lines": [1, 2, "b"]}, "input.lines breaks the schema's type"),
        ("preceded_by: {tool: approve}", {}, "no earlier tool approve succeeded"),
    ],
)
def test_a_check_says_how_the_value_is_wrong_and_quotes_none(contract, form, arguments, kind, show_values):
    assert mismatch_of(contract, form, arguments, show_values=show_values) == kind


def test_the_error_rules_give_the_errors_type_or_its_sign():
    run = RunBuilder()
    run.tool("lookup", {}, error="KeyError", message="secret")
    run.tool("pay", {}, {"ok": False})
    kinds = {finding.check: finding.mismatch for finding in judge(run, show_values=True).findings}
    assert (kinds["failed_span"], kinds["inband_error"]) == ("KeyError", "output.ok is false")
