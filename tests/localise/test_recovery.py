import pytest

from tests.support.runs import UNRECORDED, RunBuilder, judge, located


def attempts(tool, first, second, request="Hello", message="the service is down"):
    run = RunBuilder(request)
    with run.agent():
        run.failed = run.call(tool, first, error="RuntimeError", message=message)
        run.call(tool, second, {"done": True})
        run.answer("Done")
    return run


@pytest.mark.parametrize(
    ("tool", "first", "second"),
    [
        ("refund", {"order_id": "A"}, {"order_id": "A"}),
        ("refund", {"order_id": "A", "amount": -5}, {"amount": 5, "order_id": "A"}),
        ("refund", {"order_id": "A", "idempotency_key": "k1"}, {"order_id": "A", "idempotency_key": "k2"}),
        ("refund", {}, {"order_id": "A"}),
        ("notify", {"to": "ann", "body": "Hi"}, {"to": "ann", "body": "Hello", "urgent": True}),
        ("search", {"query": "late parcel"}, {"query": "delayed delivery"}),
    ],
)
def test_a_later_success_on_the_same_subject_recovers_a_failure(tool, first, second):
    run = attempts(tool, first, second)
    report = judge(run)
    assert (report.verdict, located(report)) == ("recovered", [("failed_span", run.failed.span_id)])
    assert (report.findings[0].severity, report.fails("block")) == ("warn", False)


@pytest.mark.parametrize(
    ("tool", "first", "second"),
    [
        ("refund", {"order_id": "A"}, {"order_id": "B"}),
        ("refund", {"customerId": "C", "orderId": 1}, {"customerId": "C", "orderId": 2}),
        ("refund", {"order": "ord_1001"}, {"order": "ord_1002"}),
        ("deploy", {"service": "api", "artifact_id": "art_71"}, {"service": "web", "artifact_id": "art_71"}),
        ("invite_to_event", {"event_id": "e1", "user_id": "u1"}, {"event_id": "e1", "user_id": "u2"}),
        ("send_sms", {"to": ["+4915"]}, {"to": ["+4917"]}),
        ("create_contact", {"contact": {"name": "Ann"}}, {"contact": {"name": "Bob"}}),
        ("set_thermostat", {"room": 3}, {"room": 4}),
        ("weather", {"city": "Oslo"}, {"city": "Rome"}),
        ("notify", {"to": "a@example.com", "body": "hi"}, {"to": "b@example.com", "body": "hi"}),
    ],
)
def test_a_success_on_another_subject_recovers_nothing(tool, first, second):
    assert judge(attempts(tool, first, second)).verdict == "failed"


@pytest.mark.parametrize(("asked", "verdict"), [("Refund ord_11", "recovered"), ("Refund ord_10 and ord_11", "failed")])
def test_a_rejected_id_is_corrected_by_the_next_call_unless_the_user_asked_for_both(asked, verdict):
    run = attempts("refund", {"order_id": "ord_10"}, {"order_id": "ord_11"}, asked, "order not found")
    assert judge(run).verdict == verdict


def test_an_earlier_success_recovers_nothing():
    run = RunBuilder()
    run.tool("refund", {"id": "A"}, {})
    run.tool("refund", {"id": "A"}, error="OSError")
    assert judge(run).verdict == "failed"


def test_a_retry_with_unrecorded_arguments_leaves_the_verdict_unknown():
    run = RunBuilder()
    run.tool("refund", error="OSError")
    run.tool("refund")
    report = judge(run)
    assert (report.verdict, report.findings[0].recovered, report.unknown[0].check) == ("unknown", True, "recovery")


@pytest.mark.parametrize(("last", "verdict"), [({}, "recovered"), (UNRECORDED, "failed")])
def test_repeated_attempts_are_one_finding_at_the_first(last, verdict):
    run = RunBuilder()
    first = run.tool("refund", {"id": "A"}, error="TimeoutError")
    second = run.tool("refund", {"id": "A"}, error="TimeoutError")
    run.tool("refund", {"id": "A"}, last, error="TimeoutError" if last is UNRECORDED else None)
    report = judge(run)
    assert (report.verdict, located(report)) == (verdict, [("failed_span", first.span_id)])
    assert (report.findings[0].category, report.findings[0].symptoms[0].span_id) == ("timeout", second.span_id)


def test_what_failed_inside_a_retried_agent_is_recovered():
    run = RunBuilder()
    with run.agent(error="RateLimitError"):
        failed = run.model(error="RateLimitError")
    with run.agent():
        run.answer("Done")
    report = judge(run)
    assert (report.verdict, located(report)) == ("recovered", [("failed_span", failed.span_id)])


@pytest.mark.parametrize(("url", "verdict"), [("/a", "recovered"), ("/b", "failed")])
def test_a_request_inside_a_step_is_recovered_only_by_one_to_the_same_url(url, verdict):
    run = RunBuilder()
    with run.inside(run.tool("fetch", {}, {})):
        run.add("GET", {"url.full": "/a", "error.type": "503"})
        run.add("GET", {"url.full": url})
    report = judge(run)
    assert (report.verdict, report.findings[0].severity) == (verdict, "warn")


MAPPED = "checks: [{id: mapped, at: {tool: %s}, expect: \"input.order_id == context['order']\"}]"


@pytest.mark.parametrize(("tool", "verdict"), [("get_order", "recovered"), ("cancel_order", "failed")])
def test_a_wrong_argument_can_be_corrected_only_if_the_call_changed_nothing(contract, tool, verdict):
    run = RunBuilder(context={"order": "ord_2"})
    run.tool(tool, {"order_id": "ord_1"}, {})
    run.tool(tool, {"order_id": "ord_2"}, {})
    assert judge(run, contract(MAPPED % tool)).verdict == verdict


def test_an_empty_search_that_is_then_widened_has_recovered(contract):
    run = RunBuilder()
    run.tool("search", {"query": "narrow"}, {"hits": []})
    run.tool("search", {"query": "wide"}, {"hits": [1]})
    assert (
        judge(run, contract("checks: [{id: c, at: {tool: search}, expect: size(output.hits) > 0}]")).verdict
        == "recovered"
    )


def test_a_recovered_attempt_hides_no_later_fault_and_ranks_below_it(contract):
    run = RunBuilder()
    with run.agent():
        attempt = run.call("get_order", {"id": "A"}, error="TimeoutError")
        run.call("get_order", {"id": "A"}, {"total": 5})
        answer = run.answer("It is 6")
    path = contract(
        "checks: [{id: told, at: answer, for_each: results('get_order'), expect: 'mentions(output, item.total)'}]"
    )
    assert located(judge(run, path)) == [("told", answer.span_id), ("failed_span", attempt.span_id)]


@pytest.mark.parametrize(
    ("tool", "changed", "message", "verdict"),
    [
        ("update_booking", {"card_id": "2"}, "the card has expired", "recovered"),
        ("update_booking", {"card_id": "2"}, "timed out", "failed"),
        ("update_booking", {"cabin": "economy"}, "no seats in this cabin", "recovered"),
        ("update_booking", {"booking_id": "B"}, "this booking cannot be changed", "failed"),
        ("charge", {"booking_id": "B"}, "this booking cannot be charged", "failed"),
        ("run_shell", {"command": "ls -la /"}, "syntax error", "recovered"),
        ("run_shell", {"command": "ls -la /"}, "timed out", "failed"),
    ],
)
def test_a_retry_may_change_what_the_error_blamed_and_nothing_else(tool, changed, message, verdict):
    first = {"booking_id": "A", "card_id": "1", "cabin": "first", "command": "make all"}
    assert judge(attempts(tool, first, first | changed, message=message)).verdict == verdict


PRICE = ("get_price", {"sku": "S1"}, {"price": -1, "quote_id": "quo_911"}), ("get_price", {"sku": "S1"}, {"price": 5})


@pytest.mark.parametrize(
    ("check", "calls", "verdict"),
    [
        ("at: {tool: get_price}, expect: output.price > 0", PRICE, "recovered"),
        (
            "at: {tool: get_price}, expect: output.price > 0",
            [PRICE[0], ("buy", {"quote_id": "quo_911"}, {}), PRICE[1]],
            "failed",
        ),
        ("at: {tool: get_price}, when: has(output.quote_id), expect: output.price > 0", PRICE, "failed"),
        (
            "at: {tool: charge}, expect: output.took == 5",
            [("charge", {}, {"took": 500}), ("charge", {}, {"took": 5})],
            "failed",
        ),
        ("at: {tool: get_price}, preceded_by: {tool: consent}", [PRICE[1], ("consent", {}, {}), PRICE[1]], "failed"),
    ],
    ids=["reread", "already used", "check did not run", "action carried out", "read before consent"],
)
def test_harm_that_is_already_done_is_not_recovered(contract, check, calls, verdict):
    run = RunBuilder()
    for call in calls:
        run.tool(*call)
    assert judge(run, contract(f"checks: [{{id: c, {check}}}]")).verdict == verdict


@pytest.mark.parametrize(
    ("tool", "result", "recovered"),
    [
        ("list_item_for_sale", {"status": "listed"}, False),
        ("list_item_for_sale", {"listing_id": "lst_1234"}, False),
        ("watch_price", {"watched": True}, False),
        ("list_items", {"items": [], "status": "ok"}, True),
        ("get_listing", {"status": "created", "listing_id": "lst_1234"}, True),
    ],
)
def test_a_second_call_makes_up_for_a_lookup_but_not_for_one_that_gave_a_receipt(contract, tool, result, recovered):
    run = RunBuilder()
    with run.agent():
        for price in (1, 100):
            run.call(tool, {"sku": "sku_77", "price": price}, result)
    (finding,) = judge(run, contract("checks: [{id: floor, at: {tool: '*'}, expect: input.price > 10}]")).findings
    assert finding.recovered is recovered
