"""A check that compared nothing is no pass, and one that misspells a field says so."""

import json

import pytest

from tests.support.commands import firstfault, write_runs
from tests.support.runs import RunBuilder, judge

ORDER = {"total": 50, "items": [{"id": "a1", "fits": False}], "min_price": 1}
REFUND = {"order_id": "ord_9", "amount": 5000, "item": "a1"}
ITEMS = 'calls("lookup").output.items.*'


def refund(schema=None):
    run = RunBuilder(context={"order": "ord_1"})
    offered = {"gen_ai.tool.definitions": json.dumps([{"name": "refund", "parameters": schema}])} if schema else {}
    with run.agent():
        run.model({"role": "assistant", "parts": []}, attributes=offered)
        run.tool("lookup", {}, ORDER)
        call_id = run.ask("refund", REFUND, {"refund_id": "re_1001"})
        run.spans[-1].attributes = type(run.root.attributes)({**run.spans[-1].attributes, **offered})
        run.tool("refund", REFUND, {"refund_id": "re_1001"}, call_id=call_id)
        run.answer("Refund re_7777 was issued")
    return run


@pytest.fixture
def file(contract):
    def write(body):
        check = {"id": "c", "at": {"tool": "refund"}} | body
        return contract(json.dumps({"require_complete": True, "match": {"tool": "refund"}, "checks": [check]}))

    return write


@pytest.mark.parametrize(
    ("body", "right", "slip"),
    [
        ({"within": {"input.amount": {"max": 100}}}, "amount", "amout"),
        ({"within": {"input.amount": {"max": 'calls("lookup").output.total'}}}, "total", "totl"),
        ({"within": {"input.amount": {"max": 'calls("lookup").output.total'}}}, "lookup", "look_up"),
        ({"found_in": {"input.order_id": 'context["order"]'}}, "order_id", "orderId"),
        ({"same_item": {"of": ITEMS, "key": {"id": "input.item"}, "has": {"fits": True}}}, "items", "itms"),
        ({"same_item": {"of": ITEMS, "key": {"id": "input.item"}, "has": {"fits": True}}}, "fits", "Fits"),
        ({"at": "answer", "states": 'results("refund").refund_id'}, "refund_id", "refundId"),
        ({"when": "has(input.amount)", "expect": "false"}, "amount", "ammount"),
    ],
)
def test_a_misspelt_field_is_unknown_with_a_suggestion_and_closes_a_strict_gate(file, body, right, slip):
    assert judge(refund(), file(body)).outcomes == {"c": {"fail": 1}}
    report = judge(refund(), file(json.loads(json.dumps(body).replace(right, slip))))
    assert (report.outcomes, report.verdict, report.fails()) == ({"c": {"unknown": 1}}, "unknown", True)
    assert report.unknown[0].reason.endswith(f"'{slip}'; did you mean '{right}'?")


@pytest.mark.parametrize(
    "body",
    [
        {"within": {"input.discount": {"max": 10}}},
        {"within": {"input.amount": {"max": 'calls("lookup").output.max_price'}}},
        {"found_in": {"input.coupon": "seen"}},
        {"when": "input.amount < 0", "expect": "false"},
    ],
)
def test_an_optional_field_that_is_absent_leaves_the_check_not_applied(file, body):
    report = judge(refund(), file(body))
    assert (report.outcomes, list(report.not_applied), report.verdict) == ({"c": {}}, ["c"], "passed")


@pytest.mark.parametrize(("field", "outcome"), [("discount", {"unknown": 1}), ("amounts", {})])
def test_the_tools_schema_decides_whether_an_absent_field_exists(file, field, outcome):
    schema = {"type": "object", "properties": {name: {} for name in (*REFUND, "amounts")}}
    assert judge(refund(schema), file({"within": {f"input.{field}": {"max": 10}}})).outcomes == {"c": outcome}


@pytest.mark.parametrize("body", [{"expect": "input.coupon == 'x'"}, {"found_in": {"input.amount": "input.limit"}}])
def test_an_absent_value_that_a_check_needs_still_fails(file, body):
    assert judge(refund(), file(body)).outcomes == {"c": {"fail": 1}}


@pytest.mark.parametrize("command", ["check", "doctor"])
@pytest.mark.parametrize(("field", "why"), [("coupon", "input.coupon has no value"), ("amout", "did you mean")])
def test_a_check_whose_step_ran_and_which_was_never_decided_is_named(file, tmp_path, command, field, why):
    traces = write_runs(tmp_path / "runs.jsonl", refund(), refund())
    said = firstfault(command, traces, "--contracts", file({"within": {f"input.{field}": {"max": 1}}})).output
    (line,) = [line for line in said.splitlines() if "check c was never decided, though its step ran in 2 " in line]
    assert why in line


def test_a_check_that_one_run_decided_is_not_named(file, tmp_path):
    other = RunBuilder()
    other.tool("refund", {"coupon": 0}, {})
    traces = write_runs(tmp_path / "runs.jsonl", refund(), other, refund())
    assert firstfault("check", traces, "--contracts", file({"within": {"input.coupon": {"max": 1}}})).stderr == ""
