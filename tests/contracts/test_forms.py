import pytest

from tests.support.runs import UNRECORDED, RunBuilder, exchange, judge, located, source, text

APPROVED = """
    checks:
      - id: approved
        at: {tool: pay}
        when: input.amount > 100
        preceded_by:
          tool: approve
          where: that.output.ok && that.input.id == input.id && that.input.amount >= input.amount
"""
ONCE = "checks: [{id: once, at: {tool: pay}, once_per: input.id}]"
RELEASED = """
    checks:
      - id: released
        at: {tool: hold}
        followed_by: {tool: release, where: that.input.hold_id == output.hold_id}
"""
PAYMENT = {"id": "a1", "amount": 150}
OK = {"ok": True}


def paying(*calls, history=(), **last):
    run = RunBuilder(history=history)
    with run.agent():
        for name, arguments, result, *error in calls:
            run.call(name, arguments, result, error=next(iter(error), None))
        run.payment = run.call("pay", last.get("arguments", PAYMENT), {"paid": True})
        run.answer("Done")
    return run


@pytest.mark.parametrize(
    ("before", "evidence"),
    [
        ([], "no earlier tool approve succeeded"),
        ([("approve", PAYMENT | {"id": "b2"}, OK)], 'that.input.id is "a#", expected input.id'),
        ([("approve", PAYMENT | {"amount": 99.5}, OK)], "that.input.amount is ##.#, expected >= ### from input.amount"),
        ([("approve", PAYMENT, {"granted": 1})], "that.output.ok is missing"),
        ([("approve", PAYMENT, UNRECORDED, "OSError")], "no earlier tool approve succeeded"),
    ],
)
def test_preceded_by_fails_unless_a_successful_earlier_call_fits(contract, before, evidence):
    run = paying(*before)
    (finding,) = [f for f in judge(run, contract(APPROVED)).findings if f.check == "approved"]
    assert finding.span_id == run.payment.span_id
    assert finding.evidence.endswith(evidence)


@pytest.mark.parametrize("others", [0, 30])
def test_preceded_by_passes_on_the_one_call_that_fits_among_others(contract, others):
    noise = [("approve", {"id": f"x{n}", "amount": 500}, OK) for n in range(others)]
    assert judge(paying(("approve", PAYMENT | {"amount": 150.0}, OK), *noise), contract(APPROVED)).verdict == "passed"


def test_an_approval_that_comes_later_or_overlaps_does_not_count(contract):
    run = RunBuilder()
    overlapping = run.tool("approve", PAYMENT, OK)
    payment = run.tool("pay", PAYMENT, {})
    overlapping.end = payment.end
    run.tool("approve", PAYMENT, OK)
    assert located(judge(run, contract(APPROVED))) == [("approved", payment.span_id)]


def test_when_false_skips_the_check_and_when_undecidable_makes_it_unknown(contract):
    assert judge(paying(arguments={"id": "a1", "amount": 5}), contract(APPROVED)).outcomes == {"approved": {}}
    report = judge(paying(arguments={"id": "a1"}), contract(APPROVED))
    assert (report.verdict, report.unknown[0].reason) == (
        "unknown",
        "`when` cannot be decided: input.amount is missing",
    )


def test_an_approval_in_an_earlier_turn_counts(contract):
    history = [text("user", "Ask first"), *exchange("old", "approve", PAYMENT, OK), text("assistant", "Granted")]
    assert judge(paying(history=history), contract(APPROVED)).verdict == "passed"


def test_absence_is_unknown_when_the_prompt_starts_in_mid_conversation(contract):
    report = judge(paying(history=exchange("old", "other", {}, {})[1:]), contract(APPROVED))
    assert [u.reason for u in report.unknown] == ["earlier turns of the conversation are not recorded"]


def test_absence_is_unknown_when_a_requested_call_has_no_span(contract):
    run = RunBuilder()
    with run.agent():
        run.ask("something", {})
        run.call("pay", PAYMENT, {})
    report = judge(run, contract(APPROVED))
    assert (report.verdict, report.complete, report.findings) == ("unknown", False, ())


def test_order_between_unrelated_processes_is_unknown_whatever_the_clocks_say(contract):
    run = RunBuilder()
    run.tool("approve", PAYMENT, OK, origin=source("approvals"))
    run.tool("pay", PAYMENT, {}, origin=source("payments"))
    assert [u.reason for u in judge(run, contract(APPROVED)).unknown] == [
        "the order of steps in different processes is unresolved"
    ]


@pytest.mark.parametrize(("names", "verdict"), [(("approve", "pay"), "passed"), (("pay", "approve"), "failed")])
@pytest.mark.parametrize("skew", [-(10**12), 10**12])
def test_parents_settle_the_order_across_skewed_processes(contract, names, verdict, skew):
    run = RunBuilder()
    for name, shift in zip(names, (skew, -skew), strict=True):
        with run.inside(run.add("POST")):
            span = run.tool(name, PAYMENT, OK, origin=source(name))
            span.start, span.end = span.start + shift, span.end + shift
    assert judge(run, contract(APPROVED)).verdict == verdict


def test_once_per_blames_the_repeat_and_names_the_first(contract):
    run = paying(("pay", {"amount": 1, "id": "a1"}, {"paid": True}), ("pay", {"id": "b2"}, {"paid": True}))
    (finding,) = judge(run, contract(ONCE)).findings
    assert finding.span_id == run.payment.span_id
    assert finding.evidence == f'tool pay already succeeded for input.id "a#", at span {run.spans[3].span_id}'


@pytest.mark.parametrize("attempt", [("pay", PAYMENT, UNRECORDED, "TimeoutError"), ("pay", PAYMENT, {"error": "busy"})])
def test_once_per_does_not_count_a_failed_attempt(contract, attempt):
    report = judge(paying(attempt), contract(ONCE))
    assert (report.verdict, report.outcomes) == ("recovered", {"once": {"pass": 1}})


@pytest.mark.parametrize(
    ("result", "verdict"),
    [({"paid": True}, "failed"), ("Error: Function failed.", "passed"), ("gateway is down", "unknown")],
)
def test_once_per_counts_an_earlier_turn_only_if_its_call_succeeded(contract, result, verdict):
    assert judge(paying(history=exchange("old", "pay", PAYMENT, result)), contract(ONCE)).verdict == verdict


def test_once_per_sees_an_earlier_turn_whose_call_id_this_turn_reuses(contract):
    run = paying(history=exchange("call_2", "pay", PAYMENT, {"paid": True}))
    assert run.payment.attributes["gen_ai.tool.call.id"] == "call_2"
    assert located(judge(run, contract(ONCE))) == [("once", run.payment.span_id)]


def test_once_per_takes_several_keys(contract):
    path = contract("checks: [{id: once, at: {tool: pay}, once_per: [input.id, input.amount]}]")
    assert judge(paying(("pay", PAYMENT | {"amount": 1}, {})), path).verdict == "passed"
    assert judge(paying(("pay", PAYMENT | {"amount": 150.0}, {})), path).verdict == "failed"


def holding():
    run = RunBuilder()
    run.hold = run.tool("hold", {}, {"hold_id": "hold_1"})
    return run


def test_followed_by_passes_only_for_a_later_call_that_fits(contract):
    run = holding()
    run.tool("release", {"hold_id": "hold_2"}, {})
    assert located(judge(run, contract(RELEASED))) == [("released", run.hold.span_id)]
    run.tool("release", {"hold_id": "hold_1"}, {})
    assert judge(run, contract(RELEASED)).verdict == "passed"


def test_followed_by_is_a_symptom_when_the_later_call_was_tried_and_failed(contract):
    run = holding()
    release = run.tool("release", {"hold_id": "hold_1"}, error="OSError")
    report = judge(run, contract(RELEASED))
    assert located(report) == [("failed_span", release.span_id)]
    assert ([s.check for s in report.findings[0].symptoms], report.notes) == (["released"], ())


def test_followed_by_is_unknown_in_a_paused_run(contract):
    run = holding()
    run.tool("ask_human", {}, error="GraphInterrupt")
    assert judge(run, contract(RELEASED)).verdict == "unknown"


SHAPED = """
    reveal: [state]
    checks:
      - id: shaped
        at: {tool: pay}
        schema:
          output:
            required: [id]
            properties: {state: {enum: [paid]}, code: {const: 7}}
            additionalProperties: {type: string}
"""


@pytest.mark.parametrize(
    ("result", "verdict", "evidence"),
    [
        ({"id": "x"}, "passed", None),
        ({}, "failed", "output.id is missing"),
        ("all done", "failed", 'output is "aaa aaaa", expected type: "object"'),
        ({"id": "x", "state": "void"}, "failed", 'output.state is "void", expected enum: ["paid"]'),
        ({"id": "x", "code": 81}, "failed", "output.code is ##, expected const: 7"),
        ({"id": "x", "Jo": 1}, "failed", 'output.Aa is #, expected type: "string"'),
        ({"id": "x", "state": "[REDACTED]"}, "unknown", None),
        (UNRECORDED, "unknown", None),
    ],
)
def test_schema_names_the_field_and_the_rule(contract, result, verdict, evidence):
    run = RunBuilder()
    run.tool("pay", {}, result)
    report = judge(run, contract(SHAPED))
    assert (report.verdict, next((f.evidence for f in report.findings), None)) == (verdict, evidence)


def test_output_checks_do_not_apply_to_a_step_that_raised(contract):
    run = RunBuilder()
    run.tool("pay", {}, "it broke", error="OSError")
    assert judge(run, contract(SHAPED)).outcomes == {"shaped": {}}


def test_for_each_gives_one_finding_for_each_bad_item(contract):
    run = RunBuilder()
    run.tool("batch", {}, {"rows": [{"n": 1}, {"n": -1}, {"n": -2, "skip": True}, {}]})
    path = contract("""
        checks:
          - {id: positive, at: {tool: batch}, for_each: output.rows, when: "!has(item.skip)", expect: item.n > 0}
    """)
    assert [(f.item, f.evidence) for f in judge(run, path).findings] == [
        (1, "item.n is -#, expected > 0"),
        (3, "item.n is missing"),
    ]


def test_calls_sees_earlier_turns_and_results_does_not(contract):
    run = paying(
        ("look", {"n": 2}, {"v": 2}),
        ("look", {"n": 3}, {"error": "declined"}),
        history=exchange("old", "look", {"n": 1}, {"v": 1}),
    )
    path = contract("""
        allow: [{rule: inband_error}]
        checks:
          - id: seen
            at: {tool: pay}
            expect: calls("look").map(c, c.input.n) == [1, 2] && results("look").map(r, r.v) == [2]
    """)
    assert judge(run, path).outcomes == {"seen": {"pass": 1}}


@pytest.mark.parametrize(
    ("stored", "verdict"), [({}, "failed"), ({"gen_ai.request.previous_response.id": "r1"}, "unknown")]
)
def test_a_value_absent_from_the_request_is_unknown_if_the_provider_holds_the_earlier_turns(contract, stored, verdict):
    run = RunBuilder("Yes, go ahead")
    run.answer("Paying", attributes=stored)
    run.tool("pay", PAYMENT, {})
    assert (
        judge(run, contract("checks: [{id: c, at: {tool: pay}, expect: 'mentions(request, input.id)'}]")).verdict
        == verdict
    )


@pytest.mark.parametrize(("day", "verdict"), [("2027-01-02", "passed"), ("tomorrow", "failed")])
def test_a_schemas_format_is_a_rule(contract, day, verdict):
    run = RunBuilder()
    run.tool("book", {"day": day}, {})
    path = contract("checks: [{id: c, at: {tool: book}, schema: {input: {properties: {day: {format: date}}}}}]")
    assert judge(run, path).verdict == verdict
