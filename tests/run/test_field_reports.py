"""Faults that people have met in agent telemetry. None of them may be reported as a fault of the agent."""

import json

import msgspec
import pytest

from firstfault import Analyser, Trace
from firstfault.otlp.span import Attributes
from tests.support.corpus import SUPPORT_CONTRACT, labelled, support_analyser
from tests.support.runs import UNRECORDED, RunBuilder, judge, located, source

SHAPED = "checks: [{id: shaped, at: {tool: get}, schema: {input: {required: [id]}, output: {required: [rows, total]}}}]"


def test_nested_and_flattened_forms_blame_the_same_span_and_agent():
    for _, trace in labelled("maf-latest"):
        agent = next(span for span in trace.spans if span.name.startswith("invoke_agent"))
        flat = [
            msgspec.structs.replace(s, parent_id=agent.parent_id) if s.parent_id == agent.span_id else s
            for s in trace.spans
        ]
        nested, flattened = (support_analyser().check(t) for t in (trace, Trace(trace.trace_id, flat)))
        assert [(f.check, f.span_id, f.agent) for f in flattened.findings] == [
            (f.check, f.span_id, f.agent) for f in nested.findings
        ]
        assert flattened.verdict == nested.verdict


def test_a_lost_fan_in_link_is_unknown():
    for _, trace in labelled("maf-claims", "healthy-test"):
        receiver = next(span for span in trace.spans if len(span.links) == 2)
        links = receiver.links
        for kept in links:
            receiver.links = [kept]
            report = Analyser().check(trace)
            assert (report.verdict, report.findings) == ("unknown", ())


def test_a_failed_child_under_a_green_parent_is_unrecovered():
    run = RunBuilder()
    with run.executor("worker"), run.agent(error="OSError") as agent:
        pass
    report = judge(run)
    assert (report.verdict, located(report)) == ("failed", [("failed_span", agent.span_id)])


@pytest.mark.parametrize("nested", [True, False])
def test_a_doubly_instrumented_run_gives_the_findings_of_a_plain_one(nested):
    for _, trace in labelled("maf-latest"):
        twins = [
            msgspec.structs.replace(
                span,
                span_id=span.span_id[::-1],
                parent_id=span.span_id if nested else span.parent_id,
                start=span.start + 10,
                end=span.end - 10,
                source=msgspec.structs.replace(span.source, scope="other"),
            )
            for span in trace.spans
            if span.name.startswith(("chat", "execute_tool"))
        ]
        plain, doubled = (support_analyser().check(Trace(trace.trace_id, trace.spans + more)) for more in ([], twins))
        assert (doubled.verdict, located(doubled), doubled.outcomes) == (plain.verdict, located(plain), plain.outcomes)


def test_a_payload_cut_at_any_offset_is_unknown(contract):
    path = contract(SHAPED)
    payload = {"rows": [{"name": 'é "x"', "n": -1.5e3, "ok": True}], "total": 1}
    for text in (
        json.dumps(payload),
        repr(payload),
        json.dumps(json.dumps(payload)),
        json.dumps([True, None, 1, payload], indent=1),
    ):
        for offset in range(len(text)):
            run = RunBuilder()
            run.tool("get", {"id": 1}, text[:offset])
            assert judge(run, path).verdict == "unknown", text[:offset]


def test_plain_text_cut_by_the_limit_that_cut_the_json_beside_it_is_unknown(contract):
    path = contract("checks: [{id: c, at: {tool: get}, expect: \"mentions(output, 'total')\"}]")
    run = RunBuilder()
    run.tool("get", json.dumps({"query": "q" * 100})[:64], ("word " * 30 + "total")[:64])
    assert [unknown.reason for unknown in judge(run, path).unknown] == ["content cut short"]


@pytest.mark.parametrize(
    "folder", ["maf-latest", "openai-agents-openinference", "langgraph-openinference", "vercel-ai-v6"]
)
@pytest.mark.parametrize("end", ["first", "last"])
def test_attributes_dropped_from_either_end_give_no_finding(folder, end):
    for _, trace in labelled(folder, "healthy-test")[:4]:
        for position, span in enumerate(trace.spans):
            pairs = [(key, span.attributes[key]) for key in span.attributes.wire]
            for dropped in range(1, len(pairs) + 1):
                kept = pairs[dropped:] if end == "first" else pairs[:-dropped]
                spans = list(trace.spans)
                spans[position] = msgspec.structs.replace(
                    span, attributes=Attributes(dict(kept)), dropped_attributes=dropped
                )
                assert support_analyser().check(Trace(trace.trace_id, spans)).findings == ()


def test_an_error_type_alone_fails_a_call():
    run = RunBuilder()
    span = run.add("tools/call get", {"mcp.method.name": "tools/call", "error.type": "tool_error"})
    assert located(judge(run)) == [("failed_span", span.span_id)]


def test_a_pause_is_no_finding_but_a_real_exception_beside_it_is():
    run = RunBuilder()
    with run.agent(error="langgraph.errors.GraphInterrupt"):
        run.call("ask_human", {}, error="GraphInterrupt")
    assert judge(run).verdict == "passed"
    failed = run.tool("get", {}, error="KeyError")
    assert located(judge(run)) == [("failed_span", failed.span_id)]


def test_more_control_flow_exceptions_can_be_named():
    run = RunBuilder()
    run.tool("ask_human", {}, error="app.NeedsReview")
    assert (judge(run).verdict, judge(run, control_flow_errors=("NeedsReview",)).verdict) == ("failed", "passed")


def test_a_transfer_that_closes_a_generator_passes():
    run = RunBuilder()
    with run.agent("front", error="GeneratorExit"):
        run.call("transfer_to_agent", {"agent_name": "back"}, {})
    with run.agent("back"):
        run.answer("Done")
    assert judge(run).verdict == "passed"


def test_a_branch_cancelled_by_its_siblings_failure_is_not_blamed():
    run = RunBuilder()
    with run.agent(error="OSError"):
        run.tool("slow", {}, error="asyncio.exceptions.CancelledError")
        failed = run.tool("broken", {}, error="OSError")
    assert located(judge(run)) == [("failed_span", failed.span_id)]


def test_a_run_that_was_cancelled_as_a_whole_is_cancelled():
    run = RunBuilder()
    with run.agent(error="CancelledError"):
        run.ask("slow", {})
    report = judge(run)
    assert (report.verdict, report.findings) == ("cancelled", ())


def test_with_content_stripped_every_content_check_is_unknown():
    content = ("gen_ai.input.", "gen_ai.output.", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result")
    for _, trace in labelled("maf-latest"):
        for span in trace.spans:
            span.attributes = Attributes({k: v for k, v in span.attributes.items() if not k.startswith(content)})
        outcomes = support_analyser().check(trace).outcomes
        assert {outcome for tally in outcomes.values() for outcome in tally} <= {"unknown"}


def test_a_misspelt_tool_shows_zero_matches(contract):
    run = RunBuilder()
    run.tool("get", {}, {})
    path = contract("checks: [{id: right, at: {tool: get}, expect: true}, {id: typo, at: {tool: gte}, expect: true}]")
    assert judge(run, path).outcomes == {"right": {"pass": 1}, "typo": {}}


@pytest.mark.parametrize("swapped", [False, True])
def test_key_order_timestamps_and_the_order_of_parallel_calls_leave_the_verdict_alone(swapped):
    run = RunBuilder(context={"app.order_id": "o1", "app.customer_id": "c1"})
    order = [("order_id", "o1"), ("customer_id", "c1"), ("at", f"10:0{int(swapped)}")][:: -1 if swapped else 1]
    calls = [("lookup_order", {"order_id": "o1"}, dict(order)), ("search_policy", {"query": "x"}, {"documents": [1]})]
    with run.agent():
        for call in calls[:: -1 if swapped else 1]:
            run.tool(*call)
    assert judge(run, SUPPORT_CONTRACT).verdict == "passed"


def test_a_link_into_another_trace_is_noted_and_is_no_gap():
    run = RunBuilder()
    run.tool("get", {}, {}).links = [("cd" * 16, "1" * 16)]
    report = judge(run)
    assert (report.verdict, report.notes) == ("passed", ("a link leads into another trace, which was not read",))


def test_two_different_spans_with_one_id_are_both_checked_and_noted():
    run = RunBuilder()
    first, second = run.tool("a", {}, error="OSError"), run.tool("b", {}, {"error": "declined"})
    second.span_id = first.span_id
    report = judge(run)
    assert located(report) == [("failed_span", first.span_id), ("inband_error", first.span_id)]
    assert report.notes == (f"different spans have the id {first.span_id}; all were checked",)


@pytest.mark.parametrize(
    ("flags", "assume", "complete"),
    [(0x300, False, True), (0x100, False, False), (0, False, False), (0, True, True), (0x100, True, False)],
)
def test_an_absent_parent_is_a_gap_unless_it_is_remote(flags, assume, complete):
    run = RunBuilder()
    run.tool("get", {}, {})
    run.root.parent_id, run.root.flags = "f" * 16, flags
    assert judge(run, assume_remote_parents=assume).complete == complete


def test_a_cycle_of_parents_is_broken_and_the_error_inside_is_uncertain():
    run = RunBuilder()
    with run.agent() as agent:
        run.tool("get", UNRECORDED, error="OSError")
    run.root.parent_id = agent.span_id
    report = judge(run)
    assert ([f.confidence for f in report.findings], report.complete) == (["uncertain"], False)


def test_our_own_spans_are_not_judged_again():
    run = RunBuilder()
    run.tool("get", {}, {})
    before = judge(run)
    run.add("fault: earlier", error="OSError", origin=source(scope="firstfault"))
    assert judge(run) == before


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: {"payload": text, "trace": 1},
        lambda text: {"event": {"data": json.loads(text)}},
        lambda text: [{"value": text}],
    ],
    ids=["encoded", "nested", "listed"],
)
def test_arguments_and_results_in_a_wrapper_that_no_dialect_knows_give_the_same_findings(wrap):
    for scenario in (
        "healthy-test",
        "wrong-argument",
        "stale-state",
        "answer-mismatch",
        "approval-mismatch",
        "inband-error",
    ):
        for _, trace in labelled("maf-latest", scenario):
            plain = support_analyser().check(trace)
            for span in trace.spans:
                wrapped = {
                    k: json.dumps(wrap(v)) for k, v in span.attributes.items() if k.endswith((".arguments", ".result"))
                }
                span.attributes = Attributes({**span.attributes, **wrapped})
            report = support_analyser().check(trace)
            assert (report.verdict, located(report)) == (plain.verdict, located(plain)), scenario


def test_a_remote_tool_whose_caller_has_not_arrived_proves_no_absence():
    run = RunBuilder()
    run.tool(
        "issue_refund", {"order_id": "o1", "amount": 500}, {"refund_id": "r1", "amount": 500, "status": "refunded"}
    )
    run.root.parent_id, run.root.flags = "f" * 16, 0x300
    report = judge(run, SUPPORT_CONTRACT)
    assert (report.verdict, report.findings, report.complete) == ("unknown", (), True)
