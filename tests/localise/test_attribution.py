import json

import pytest

from firstfault import Analyser, read_traces
from tests.support.corpus import SHARED
from tests.support.runs import RunBuilder, judge, located


def shares(report):
    return [finding.share for finding in report.findings]


def test_a_lone_tool_error_has_all_the_blame_at_the_rules_certainty():
    run = RunBuilder()
    with run.agent("clerk"):
        failed = run.call("pay", {}, error="OSError")
    attribution = judge(run).attribution
    assert (attribution.status, attribution.span_id, attribution.agent) == ("attributed", failed.span_id, "clerk")
    assert (attribution.confidence, attribution.agent_scores) == (0.95, {"clerk": 1.0})


def test_a_fault_whose_step_had_seen_an_earlier_one_is_halved():
    run = RunBuilder()
    with run.agent():
        run.call("find", {}, error="OSError")
        run.call("pay", {}, error="OSError")
    report = judge(run)
    assert (shares(report), report.attribution.confidence) == ([0.697, 0.303], 0.6621)


def test_a_parallel_branch_is_not_halved_although_it_starts_later():
    run = RunBuilder()
    for name in ("left", "right"):
        with run.agent(name):
            run.call(name, {}, error="OSError")
    report = judge(run)
    assert (shares(report), report.attribution.agent_scores) == ([0.5349, 0.4651], {"left": 0.5349, "right": 0.4651})


def test_calls_asked_for_in_one_reply_had_not_seen_each_other():
    run = RunBuilder()
    with run.agent():
        run.model({"role": "assistant", "parts": [{"type": "tool_call", "id": n, "name": n} for n in "ab"]})
        for name in "ab":
            run.tool(name, {}, call_id=name, error="OSError")
    assert shares(judge(run)) == [0.5349, 0.4651]


def test_a_fault_inside_an_earlier_delegation_has_been_seen():
    run = RunBuilder()
    with run.agent("front"):
        with run.inside(run.call("ask", {}, "no luck")), run.agent("back"):
            run.call("find", {}, error="OSError")
        run.call("pay", {}, error="OSError")
    assert shares(judge(run)) == [0.697, 0.303]


def test_an_earlier_harmless_loop_ranks_below_a_later_exception():
    run = RunBuilder()
    with run.agent():
        calls = [run.call("poll", {}, {}) for _ in range(3)]
        failed = run.call("pay", {}, error="OSError")
    assert located(judge(run)) == [("failed_span", failed.span_id), ("tool_loop", calls[1].span_id)]


def test_three_lookups_of_three_ids_are_no_failure():
    run = RunBuilder()
    for number in range(3):
        run.tool("lookup", {"id": number}, {})
    assert judge(run).attribution.status == "no_failure"


def test_a_clean_retry_has_the_status_recovered_and_opens_the_gate():
    run = RunBuilder()
    run.tool("pay", {"id": 1}, error="OSError")
    run.tool("pay", {"id": 1}, {})
    report = judge(run)
    assert (report.attribution.status, len(report.findings), report.fails()) == ("recovered", 1, False)


def test_all_of_agenticlenss_controlled_failures_get_their_step_agent_and_category():
    folder = SHARED / "public" / "agenticlens-40"
    if not folder.exists():
        pytest.skip("this data is not part of the repository")
    labels = map(json.loads, (folder / "labels.jsonl").read_text().splitlines())
    expected = {
        label["trace_id"]: [label["faults"][0][key] for key in ("span_id", "agent", "kind")] for label in labels
    }
    reports = map(Analyser().check, read_traces([folder / "controlled-failures.jsonl.gz"]))
    assert {
        r.trace_id: [r.attribution.span_id, r.attribution.agent, r.findings[0].category] for r in reports
    } == expected
    assert len(expected) == 40


@pytest.mark.parametrize(("retry_error", "verdict"), [(None, "recovered"), ("TimeoutError", "failed")])
def test_a_retry_span_is_another_attempt_at_its_parent_and_never_the_cause(retry_error, verdict):
    run = RunBuilder()
    run.tool("greet", {}, "Hello")
    agent = {"agenticlens.agent_name": "clerk"}
    with run.inside(run.add("fetch", {"agenticlens.span_type": "tool_call", **agent}, error="TimeoutError")) as call:
        run.add("retry fetch", {"agenticlens.span_type": "retry", **agent}, error=retry_error)
    report = judge(run)
    assert (report.verdict, located(report), report.attribution.agent) == (
        verdict,
        [("failed_span", call.span_id)],
        "clerk",
    )
