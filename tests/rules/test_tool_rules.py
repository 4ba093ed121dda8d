import pytest

from tests.support.runs import UNRECORDED, RunBuilder, judge, located


def test_an_error_is_reported_where_it_began_and_its_spread_as_symptoms():
    run = RunBuilder()
    with run.agent(error="OSError") as agent, run.inside(run.tool("fetch", {}, error="OSError")) as tool:
        query = run.add("SELECT", error="OSError", message="no row for alice")
    (finding,) = judge(run).findings
    assert (finding.span_id, finding.evidence, finding.severity) == (
        query.span_id,
        "span SELECT failed with OSError",
        "block",
    )
    assert [symptom.span_id for symptom in finding.symptoms] == [agent.span_id, tool.span_id]


@pytest.mark.parametrize(
    "result",
    [
        {"error": "declined"},
        {"error": {"code": 402}},
        {"errors": [{"message": "no"}], "data": None},
        {"errors": [{"message": "no"}], "data": None, "meta": {"cost": 1}},
        {"isError": True, "content": [{"type": "text", "text": "no"}]},
        {"success": False},
        {"status": "ERROR", "message": "no"},
        {"status": "failed"},
        {"status": "gateway_error"},
        {"status": "TIMED_OUT"},
        {"status": "bounced"},
        "Error: card declined",
        "ValueError('no')",
    ],
    ids=str,
)
def test_a_result_that_reports_an_error_fails(result):
    run = RunBuilder()
    span = run.tool("charge", {}, result)
    assert located(judge(run)) == [("inband_error", span.span_id)]


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("charge", {"error": None, "id": 1}),
        ("charge", {"error": "", "errors": []}),
        ("measure", {"value": 3, "error": 0.2}),
        ("charge", {"rows": [1], "errors": [{"row": 2}]}),
        ("charge", {"data": {"id": 1}, "errors": [{"message": "one field failed"}], "meta": {}}),
        ("charge", {"data": None, "errors": [], "meta": {"cost": 1}}),
        ("search", {"hits": [{"error": "E42 explained"}]}),
        ("search", "Error handling is covered in chapter 3"),
        ("getJobStatus", {"status": "failed", "error": "out of memory"}),
        ("charge", {"status": "declined"}),
        ("charge", {"status": "NO_ERROR"}),
        ("check_seat", {"status": "unavailable"}),
        ("rollout_status", {"status": "failed"}),
        ("fetch_logs", "ERROR: connection reset\nINFO ok"),
        ("lookup", {"status": "not_found"}),
    ],
    ids=str,
)
def test_a_result_that_only_mentions_an_error_passes(tool, result):
    run = RunBuilder()
    run.tool(tool, {}, result)
    assert judge(run).verdict == "passed"


@pytest.mark.parametrize("tool", ["update_status", "flip_status", "toggleState", "purge_logs"])
def test_an_action_on_a_status_is_no_lookup_and_its_failure_counts(tool):
    run = RunBuilder()
    span = run.tool(tool, {}, {"status": "failed"})
    assert located(judge(run)) == [("inband_error", span.span_id)]


def polling(*results, name="poll"):
    run = RunBuilder()
    with run.agent():
        run.calls = [run.call(name, {"job": 1}, result) for result in results]
        run.answer("Done")
    return run


def test_five_calls_with_one_result_are_one_loop_at_the_first_repeat():
    run = polling(*[{"state": "busy"}] * 5)
    (finding,) = judge(run).findings
    assert (finding.check, finding.span_id) == ("tool_loop", run.calls[1].span_id)
    assert finding.evidence == "tool poll ran 5 times with the same arguments and the same result"


@pytest.mark.parametrize(
    "results",
    [[{"done": n} for n in range(5)], [{"state": "busy"}] * 4 + [{"state": "ready"}], [{"state": "busy"}] * 2],
    ids=["changing", "ends", "short"],
)
def test_polling_is_no_loop(results):
    assert judge(polling(*results)).verdict == "passed"


def test_calls_with_unrecorded_content_are_no_loop_and_the_report_says_that_it_could_not_look():
    run = RunBuilder()
    for _ in range(5):
        run.tool("poll", {"job": 1}, UNRECORDED)
    report = judge(run)
    assert (report.findings, report.notes) == (
        (),
        ("5 tool results not recorded, so errors inside them and loops are unseen",),
    )


@pytest.mark.parametrize(("progress", "verdict"), [(False, "failed"), (True, "passed")])
def test_alternating_calls_are_a_loop_unless_something_new_is_learned_in_between(progress, verdict):
    run = RunBuilder()
    for number in range(4):
        run.tool("balance", {}, {"left": 5})
        run.tool("item", {"n": number * progress}, {})
    assert judge(run).verdict == verdict


def test_allow_exempts_only_the_tool_that_it_names(contract):
    path = contract("allow: [{rule: tool_loop, tool: poll}]")
    assert judge(polling(*[{}] * 3), path).verdict == "passed"
    assert judge(polling(*[{}] * 3, name="other"), path).verdict == "failed"


def test_the_loop_threshold_is_a_setting():
    assert judge(polling(*[{}] * 3), loop_threshold=4).verdict == "passed"


def test_a_sleep_between_polls_is_part_of_the_wait():
    run = RunBuilder()
    for state in ["busy"] * 4 + ["done"]:
        run.tool("sleep", {"seconds": 5}, "ok")
        run.tool("get_job", {}, {"state": state})
    assert judge(run).verdict == "passed"


@pytest.mark.parametrize(("caller_error", "verdict"), [(None, "passed"), ("KeyError", "failed")])
def test_a_404_is_no_failure_if_its_caller_went_on(caller_error, verdict):
    run = RunBuilder()
    with run.inside(run.tool("fetch", {}, {}, error=caller_error)):
        request = run.add("GET", {"error.type": "404"})
    report = judge(run)
    assert (report.verdict, [f.span_id for f in report.findings]) == (verdict, [request.span_id] * bool(caller_error))
