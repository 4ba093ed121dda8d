import json

import pytest

from firstfault import ConfigError
from tests.support.runs import UNRECORDED, RunBuilder, exchange, judge, located, text

SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "string"}, "count": {"type": "integer"}, "note": {"type": ["string", "null"]}},
    "required": ["id", "note"],
}
OFFERED = {"gen_ai.tool.definitions": json.dumps([{"name": "order", "parameters": SCHEMA}])}


def asking(run, name, arguments, offered=OFFERED):
    call_id = f"c{len(run.spans)}"
    return run.model(exchange(call_id, name, arguments, {})[0], attributes=offered), call_id


@pytest.mark.parametrize(
    ("arguments", "evidence"),
    [
        ({"count": 1}, "input.id is missing"),
        ({"id": "a", "count": "seven"}, 'input.count is "aaaaa", expected type: "integer"'),
    ],
)
def test_arguments_that_the_recorded_schema_forbids_warn_if_the_call_went_through(arguments, evidence):
    run = RunBuilder()
    run.tool("order", arguments, {}, call_id=asking(run, "order", arguments)[1])
    assert [(f.check, f.evidence, f.severity) for f in judge(run).findings] == [("invalid_arguments", evidence, "warn")]


def test_a_nullable_field_that_strict_mode_lists_as_required_may_be_left_out():
    run = RunBuilder()
    run.tool("order", {"id": "a"}, {}, call_id=asking(run, "order", {"id": "a"})[1])
    assert judge(run).verdict == "passed"


def test_invalid_arguments_explain_the_error_that_they_caused():
    run = RunBuilder()
    run.tool("order", {}, call_id=asking(run, "order", {})[1], error="ValidationError")
    (finding,) = judge(run).findings
    assert (finding.check, finding.severity, [s.check for s in finding.symptoms]) == (
        "invalid_arguments",
        "block",
        ["failed_span"],
    )


@pytest.mark.parametrize(("name", "check"), [("order", "invalid_arguments"), ("ordr", "undefined_tool")])
@pytest.mark.parametrize("corrected", [False, True])
def test_a_call_that_the_framework_refused_is_a_finding_at_the_model_and_no_gap(name, check, corrected):
    run = RunBuilder()
    with run.agent():
        model, _ = asking(run, name, {"id": 7})
        if corrected:
            run.tool("order", {"id": "7"}, {}, call_id=asking(run, "order", {"id": "7"})[1])
        run.answer("Done")
    report = judge(run)
    assert (located(report), report.complete) == ([(check, model.span_id)], True)
    assert report.verdict == ("recovered" if corrected else "failed")


@pytest.mark.parametrize("offered", [{}, {"gen_ai.tool.definitions": OFFERED["gen_ai.tool.definitions"][:40]}])
def test_without_the_whole_list_of_tools_a_call_with_no_span_is_only_a_gap(offered):
    run = RunBuilder()
    asking(run, "ordr", {}, offered)
    assert (judge(run).verdict, judge(run).findings) == ("unknown", ())


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        (["length"], "cut off at the token limit"),
        ('["MAX_TOKENS"]', "cut off at the token limit"),
        (["content-filter"], "content filter"),
    ],
)
def test_a_reply_cut_short_fails_and_a_later_whole_reply_recovers_it(reason, ending):
    run = RunBuilder()
    with run.agent():
        run.answer("The first ha", attributes={"gen_ai.response.finish_reasons": reason})
        report = judge(run)
        assert (report.verdict, report.findings[0].check) == ("failed", "incomplete_output")
        assert report.findings[0].evidence.endswith(ending)
        run.answer("All of it", attributes={"gen_ai.response.finish_reasons": ["stop"]})
    assert judge(run).verdict == "recovered"


def test_three_equal_replies_in_a_row_are_stagnation_at_the_first():
    run = RunBuilder()
    with run.agent():
        run.answer("Hello")
        replies = [run.answer("Could you clarify?") for _ in range(3)]
    assert located(judge(run)) == [("stagnation", replies[0].span_id)]
    assert judge(run, stagnation_threshold=4).verdict == "passed"


def test_equal_answers_to_unrelated_prompts_and_parallel_samples_are_healthy():
    classifier, sampler = RunBuilder(), RunBuilder()
    for number in range(4):
        classifier.answer("safe", attributes={"gen_ai.input.messages": json.dumps([text("user", f"Item {number}")])})
        sampler.answer("42").end += 10**9
    assert [judge(run).verdict for run in (classifier, sampler)] == ["passed", "passed"]


def spending(*models):
    run = RunBuilder()
    used = [{"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 0} for _, tokens in models]
    with run.agent() as agent:
        run.calls = [
            run.answer(f"Reply {n}", attributes=used[n] | {"gen_ai.request.model": name})
            for n, (name, _) in enumerate(models)
        ]
    agent.attributes.wire["gen_ai.usage.input_tokens"] = sum(tokens for _, tokens in models)
    run.root.end = agent.end
    return run


def test_the_token_budget_counts_model_calls_alone_and_blames_the_largest():
    run = spending(("small", 100), ("small", 900))
    assert judge(run, budget_tokens=1000).verdict == "passed"
    (finding,) = judge(run, budget_tokens=999).findings
    assert (finding.span_id, finding.evidence) == (
        run.calls[1].span_id,
        "the run used 1,000 tokens against a budget of 999 tokens; model small used the most",
    )


def test_the_cost_budget_uses_list_prices_and_is_skipped_with_a_note_if_one_is_unknown():
    assert [judge(spending(("gpt-4o", 10**6)), budget_cost_usd=limit).verdict for limit in (0.5, 50)] == [
        "failed",
        "passed",
    ]
    report = judge(spending(("gpt-4o", 10**6), ("home-made", 1)), budget_cost_usd=0.5)
    assert report.findings == ()
    assert report.notes == ("the cost budget was skipped: no cost figure is known for 1 model call",)


def test_the_latency_budget_blames_the_step_that_spent_the_time_itself():
    run = RunBuilder()
    with run.agent() as agent:
        slow = run.tool("fetch", {}, {})
    slow.end += 10**10
    run.root.end = agent.end = slow.end
    assert located(judge(run, budget_latency_ms=5000)) == [("budget", slow.span_id)]
    assert judge(run, budget_latency_ms=11_000).verdict == "passed"


@pytest.mark.parametrize(("error", "check"), [(None, "timeout"), ("OSError", "failed_span")])
def test_a_call_that_outlasts_the_limit_is_a_timeout_whether_or_not_it_failed(error, check):
    run = RunBuilder()
    run.tool("fetch", {}, UNRECORDED, error=error).end += 10**9
    assert [(f.check, f.category) for f in judge(run, timeout_ms=1000).findings] == [(check, "timeout")]
    assert "timeout" not in [f.category for f in judge(run, timeout_ms=2000).findings]


def test_a_rule_can_be_switched_off_and_a_slip_in_its_name_is_an_error():
    run = RunBuilder()
    run.tool("fetch", {}, error="OSError")
    report = judge(run, disabled_rules=("failed_span",))
    assert (report.findings, "failed_span" in report.versions.rules) == ((), False)
    with pytest.raises(ConfigError, match="did you mean 'failed_span'"):
        judge(run, disabled_rules=("failed_spans",))
