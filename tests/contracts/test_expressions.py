import json

import pytest

from tests.support.runs import UNRECORDED, RunBuilder, judge

ARGUMENTS = {"id": "ord_123", "qty": 3, "price": 0.1, "total": 0.3, "tags": ["a", "b"], "note": None, "two words": 1}
RESULT = {"lines": [{"n": 1}, {"n": 2.5}], "owner": "cus_7"}


@pytest.fixture
def outcome(contract):
    def evaluate(expression, arguments=ARGUMENTS, result=RESULT, **settings):
        run = RunBuilder("Two of ord_123, please", {"app.user": "cus_7", "app.cart": '{"size": 2}'})
        with run.agent("clerk", "clerk-1"):
            run.answer("On it")
            run.tool("buy", arguments, result)
        report = judge(
            run, contract(f"checks: [{{id: c, at: {{tool: buy}}, expect: {json.dumps(expression)}}}]"), **settings
        )
        details = [f.evidence for f in report.findings] + [u.reason for u in report.unknown]
        return report.verdict, next(iter(details), "")

    return evaluate


@pytest.mark.parametrize(
    "expression",
    [
        "input.qty * input.price == input.total",
        "input.qty / 2 == 1.5 && 7 % 4 == 3 && input.qty - 0.5 > 2",
        "size(input.tags) > 1.5 && size(input.tags) * 0.5 == 1 && input.qty in [3.0]",
        "sum(output.lines.map(line, line.n)) == 3.5",
        "output.lines.all(item, item.n > 0) && output.lines.filter(l, l.n > 2)[0].n == 2.5",
        "input.id + '!' == 'ord_123!' && input.tags + ['c'] == ['a', 'b', 'c']",
        "input['two words'] == 1 && input.tags[1] == 'b' && input.note == null",
        "has(input.id) && !has(input.absent) && !has(input.absent.deeper) && 'id' in input",
        "!has(input.absent) || input.absent > 1",
        "output.owner == context['app.user'] && context['service.name'] == 'app' && context['app.cart'].size == 2",
        "'app.user' in context && !('app.other' in context)",
        "step.name == 'buy' && step.agent == 'clerk' && step.agent_id == 'clerk-1' && step.duration_ms > 0",
        "mentions(request, input.id) && mentions(output, 2.5)",
        "input.id.matches('^ord_[0-9]+$') && input.id.upperAscii() == 'ORD_123' && math.abs(-input.qty) == 3",
        "input.?absent.orValue(1) == 1 && cel.bind(n, input.qty, n * n == 9)",
        "timestamp('2027-01-02T00:00:00Z') - timestamp('2027-01-01T00:00:00Z') == duration('24h')",
        "cel.bind(t, timestamp('2027-01-02T00:00:00Z'), t + duration('1h') > t && t.getHours() + 0.5 == 0.5)",
        "input.id.split('_')[-1] == '123' && output.lines.map(l, [l])[-2][-1].n == 1 && input.tags[-1] == 'b'",
        "input.qty == 3 || context['app.other'] == 1",
    ],
)
def test_a_true_expression_passes(outcome, expression):
    assert outcome(expression) == ("passed", "")


@pytest.mark.parametrize(
    ("expression", "evidence"),
    [
        (
            "input.id == context['app.user']",
            'input.id is "ord_###", expected "cus_#" from context["app.user"]; it is in the user\'s words',
        ),
        ("input.qty > 0 && input.total >= 10", "input.total is #.#, expected >= 10"),
        ("'paid' == input.id", 'input.id is "ord_###", expected "paid"'),
        ("input.id in ['x', 'y']", 'input.id is "ord_###", expected one of ["x","y"]'),
        ("size(output.lines) == 0", "size(output.lines) is 2, expected 0"),
        ("input.qty * input.price > input.total", "input.qty * input.price is #.#, expected > input.total"),
        ("output.status == 'paid'", "output.status is missing"),
        ("output.lines[5].n == 1", "output.lines[5] is missing"),
        (
            "input.id.split('_')[-3] == 'x'",
            "input.id.split('_')[-3] == 'x': a list is too short: input.id is \"ord_###\"",
        ),
        ("input.qty == calls('no').output.n", 'input.qty is #, and calls("no").output.n has no value'),
        ("has(input.policy)", "input.policy is missing"),
        ("input.note > 1", "input.note > 1: a value has the wrong type: input.note is null"),
        ("mentions(request, output.owner)", 'request does not mention output.owner, which is "cus_#"'),
        ("output.lines.all(l, l.n > 2)", "output.lines.all(l, l.n > 2) is false: output.lines is a list of 2 items"),
        ("input.qty / 0 == 1", "input.qty / 0 == 1: it cannot be evaluated: input.qty is #"),
        ("input.qty == 4 && context['app.other'] == 1", "input.qty is #, expected 4"),
    ],
)
def test_a_false_expression_fails_with_redacted_evidence(outcome, expression, evidence):
    assert outcome(expression) == ("failed", evidence)


@pytest.mark.parametrize(
    ("expression", "arguments", "reason"),
    [
        ("input.id == 'x'", UNRECORDED, "content not recorded"),
        ("has(input.id)", UNRECORDED, "content not recorded"),
        ("input.id == 'x'", '{"id": "ord_1', "content cut short"),
        ("input.id == 'x'", "__REDACTED__", "content redacted"),
        ("input.a == input.b", {"a": "[REDACTED]", "b": "[REDACTED]"}, "content redacted"),
        ("mentions(input.text, 'x')", {"text": "for <redacted> only"}, "content redacted"),
        ("input.id == 'x'", "Order(id='x')", "content recorded as object text, not as data"),
        ("input.id == 'x'", "x", "arguments recorded without their names"),
        ("input.id == context['app.other']", {}, 'context["app.other"] not recorded'),
        ("math.abs(input.big) > 1", {"big": 2**70}, "an integer is too large for CEL"),
        (
            "input.all.all(n, n >= 0)",
            {"all": list(range(20_000))},
            "a list is longer than the 10,000 items that CEL loops over",
        ),
    ],
    ids=lambda value: "unrecorded" if value is UNRECORDED else str(value)[:30],
)
def test_an_expression_without_evidence_is_unknown(outcome, expression, arguments, reason):
    assert outcome(expression, arguments) == ("unknown", reason)


@pytest.mark.parametrize(
    "recorded",
    [
        "{'a': None, 'b': \"it's\"}",
        json.dumps(json.dumps({"a": None, "b": "it's"})),
        '{"a": null, "b": "it\'s", "c": NaN, "d": "\\ud800"}',
    ],
)
def test_a_python_literal_or_doubly_encoded_json_equals_plain_json(outcome, recorded):
    assert outcome('input.a == null && input.b == "it\'s"', recorded) == ("passed", "")


def test_show_values_puts_the_values_in_evidence(outcome):
    assert (
        outcome("input.id == output.owner", show_values=True)[1]
        == 'input.id is "ord_123", expected "cus_7" from output.owner; it is in the user\'s words'
    )


@pytest.mark.parametrize(
    ("low", "high"), [("9", "1000"), ("-10", "-2"), ("9.50", "10"), ("10 a", "9 a"), ("2027-01-02", "2027-01-10")]
)
def test_numbers_written_as_text_are_ordered_by_value_and_other_text_by_letter(outcome, low, high):
    given = {"low": low, "high": high, "lines": [{"n": low}]}
    true = f"input.low < input.high && input.high >= '{low}' && input.lines.all(l, l.n <= input.high)"
    assert (outcome(true, given)[0], outcome("input.low > input.high", given)[0]) == ("passed", "failed")


@pytest.mark.parametrize(
    "expression",
    [
        "bytes(input.a) == bytes(input.b)",
        "bytes(input.a) < bytes(input.b)",
        "bytes(input.a) in [bytes(input.b)]",
        "type(input.a) == type(input.n)",
        "timestamp(input.at) > timestamp(input.at) + duration('1h')",
        "input.?a == input.?b",
    ],
)
def test_a_false_comparison_of_cels_own_types_fails(outcome, expression):
    assert outcome(expression, {"a": "1.0", "b": "1", "n": 1, "at": "2027-01-02T00:00:00Z"})[0] == "failed"
