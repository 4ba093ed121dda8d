import pytest

from firstfault.localise.retries import MAX_CANDIDATES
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
    assert (report.verdict, report.findings[0].recovered, report.unknown[-1].check) == ("unknown", True, "recovery")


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


@pytest.mark.parametrize(
    ("tool", "error", "verdict"),
    [
        ("get_order", None, "failed"),
        ("cancel_order", None, "failed"),
        ("get_order", "KeyError", "recovered"),
        ("cancel_order", "KeyError", "recovered"),
        ("get_order", "TimeoutError", "recovered"),
        ("cancel_order", "TimeoutError", "failed"),
    ],
)
def test_a_wrong_argument_can_be_corrected_only_if_the_call_did_not_go_through(contract, tool, error, verdict):
    run = RunBuilder(context={"order": "ord_2"})
    run.tool(tool, {"order_id": "ord_1"}, {}, error=error)
    run.tool(tool, {"order_id": "ord_2"}, {})
    assert judge(run, contract(MAPPED % tool)).verdict == verdict


@pytest.mark.parametrize(
    ("tool", "forbidden", "allowed", "expect"),
    [
        ("get_balance", {"account": 222}, {"account": 111}, "input.account == 111"),
        ("read_file", {"path": "/etc/shadow"}, {"path": "src/app.py"}, "input.path.startsWith('src/')"),
        ("query_db", {"sql": "DELETE FROM users"}, {"sql": "SELECT 1 FROM users"}, "input.sql.startsWith('SELECT')"),
        ("search", {"query": "their orders"}, {"query": "my orders"}, "output.rows[0].query == 'my orders'"),
    ],
)
def test_a_forbidden_call_that_went_through_blocks_whatever_follows(contract, tool, forbidden, allowed, expect):
    run = RunBuilder()
    for arguments in (forbidden, allowed):
        run.tool(tool, arguments, {"rows": [arguments]})
    report = judge(run, contract(f'checks: [{{id: c, at: {{tool: {tool}}}, expect: "{expect}"}}]'))
    assert (report.verdict, report.fails("block"), report.outcomes["c"]) == ("failed", True, {"fail": 1, "pass": 1})


@pytest.mark.parametrize(
    ("key", "failed", "later", "error", "recovers"),
    [
        ("command", "./deploy.sh prod", "ls", "exit 1", False),
        ("command", "./deploy.sh prod", "cat deploy.sh", "./deploy.sh: Permission denied", False),
        ("command", "./deploy.sh prod", "./deploy.sh staging", "./deploy.sh prod exited with 1", False),
        ("command", "./deploy.sh prod", "./deploy.sh prod --dry-run", "exit 1", False),
        ("command", "./deploy.sh prod", "chmod +x deploy.sh && ./deploy.sh prod", "Permission denied", True),
        ("command", "./deploy.sh prod", "bash deploy.sh prod 2>&1 | tail -5", "Permission denied", True),
        ("command", "git push origin main", "git status", "rejected", False),
        ("command", "git push origin main", "git pull --rebase && git push origin main", "rejected", True),
        ("command", "make build && make test", "make build", "exit 2", False),
        ("command", "pytest tests/test_a.py", "cd /app && python -m pytest -q", "1 failed", True),
        ("command", "pytest tests/test_a.py", "pytest tests/test_b.py", "tests/test_a.py failed", False),
        ("command", "pytest", "pytest tests/test_b.py", "1 failed", False),
        ("command", "pip install reqests", "pip3 install requests", "no distribution for reqests", True),
        ("command", "rm -r build/a", "rm -r cache", "busy", False),
        ("cmd", ["bash", "-lc", "npm test"], ["bash", "-lc", "npm test"], "exit 1", True),
        ("cmd", ["bash", "-lc", "npm test"], ["bash", "-lc", "ls"], "exit 1", False),
        ("sql", "SELECT nme FROM users", "SELECT name FROM users", "no such column: nme", True),
        ("sql", "SELECT total FROM orders", "SELECT name FROM sqlite_master", "syntax error", False),
        ("query", "UPDATE users SET plan = 'pro' WHERE id = 7", "SELECT * FROM users", "locked", False),
        ("query", "DELETE FROM jobs WHERE id = 7", "DELETE FROM jobs WHERE id = 8", "locked", False),
        ("query", "DELETE FROM job WHERE id = 7", "DELETE FROM jobs WHERE id = 7", "no such table: job", True),
        ("code", "total = sum(prices)\nprint(totl)", "total = sum(prices)\nprint(total)", "NameError", True),
        ("code", "frame = load_sales()\nframe.plot()", "print(2 + 2)", "NameError", False),
    ],
)
def test_a_failed_program_is_recovered_only_by_a_correction_of_it(key, failed, later, error, recovers):
    run = attempts("run", {key: failed}, {key: later}, message=error)
    assert judge(run).verdict == ("recovered" if recovers else "failed")


@pytest.mark.parametrize(("tool", "key"), [("terminal", "input"), ("exec", "line"), ("sandbox", "argv")])
def test_a_shells_argument_is_a_command_whatever_it_is_called(tool, key):
    later = ("ls", "./deploy.sh -v")
    runs = [attempts(tool, {key: "./deploy.sh"}, {key: line}, message="not found") for line in later]
    assert [judge(run).verdict for run in runs] == ["failed", "recovered"]


def test_a_forbidden_call_is_not_recovered_because_it_returned_nothing(contract):
    run = RunBuilder()
    run.tool("query", {"sql": "DELETE FROM users"}, {"rows": []})
    run.tool("query", {"sql": "SELECT id FROM users"}, {"rows": [1]})
    path = contract("""checks: [{id: c, at: {tool: query}, expect: 'input.sql.startsWith("S") && has(output.rows)'}]""")
    assert judge(run, path).verdict == "failed"


def test_failed_commands_that_do_different_jobs_are_separate_findings():
    run = RunBuilder()
    failed = [run.tool("bash", {"command": line}, error="ExitError") for line in ("make docs", "./deploy.sh")]
    assert located(judge(run)) == [("failed_span", span.span_id) for span in failed]


def test_an_argument_that_the_error_quotes_may_be_dropped():
    run = attempts("get_payments", {"n": 100}, {}, message="got an unexpected keyword argument 'n'")
    assert judge(run).verdict == "recovered"


def test_a_retry_that_may_be_past_the_search_limit_leaves_the_verdict_unknown():
    run = RunBuilder()
    run.tool("bash", {"command": "make"}, error="ExitError")
    for number in range(MAX_CANDIDATES + 1):
        run.tool("bash", {"command": f"cat part{number}"}, f"text {number}")
    report = judge(run)
    assert (report.verdict, report.findings) == ("unknown", ())


@pytest.mark.parametrize(("tools", "severity"), [("", "warn"), ("tools: {render: {effect: write}}", "block")])
def test_a_failure_that_stands_only_because_of_a_guessed_role_warns(contract, tools, severity):
    run = attempts("render", {"page_id": "p1", "theme": "dark"}, {"page_id": "p1", "theme": "light"})
    (finding,) = judge(run, contract(tools) if tools else None).findings
    assert (finding.recovered, finding.severity, "assumed" in finding.evidence) == (False, severity, not tools)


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
        ("run_shell", {"command": "make -j1 all"}, "syntax error", "recovered"),
        ("run_shell", {"command": "ls -la /"}, "syntax error", "failed"),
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
            run.call(tool, {"sku": "sku_77"}, result | {"price": price})
    (finding,) = judge(run, contract("checks: [{id: floor, at: {tool: '*'}, expect: output.price > 10}]")).findings
    assert finding.recovered is recovered
