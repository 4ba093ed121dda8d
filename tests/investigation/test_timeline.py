import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault import Analyser, Trace
from firstfault.investigation.timeline import MAX_EVENTS
from tests.support.corpus import CLAIMS_FOLDERS, SUPPORT_FOLDERS, labelled, support_analyser
from tests.support.long_runs import SHAPES
from tests.support.runs import TRACE_ID, RunBuilder, investigate


def kinds(report):
    return [event.kind for event in report.investigation.timeline if event.kind != "step"]


def causes(report):
    return [event.span_id for event in report.investigation.timeline if event.cause]


def test_a_retry_that_worked_reads_as_fault_retry_recovery():
    run = RunBuilder()
    with run.agent():
        failed = run.tool("fetch", {"id": 1}, error="TimeoutError")
        run.tool("fetch", {"id": 1}, {"n": 1})
    report = investigate(run)
    assert kinds(report) == ["run_started", "fault", "retry", "recovery", "run_ended"]
    assert causes(report) == [failed.span_id]


def test_handoffs_injected_faults_and_symptoms_are_events():
    run = RunBuilder()
    with run.agent("first"):
        run.ask("transfer_to_second", {})
    with run.agent("second", error="OSError"):
        run.add("inject", {"chaos.injected": True}, error="OSError")
    assert kinds(investigate(run)) == ["run_started", "handoff", "injected_fault", "fault", "symptom", "run_ended"]


def test_a_bad_input_is_dated_at_the_start_of_its_step(contract):
    run = RunBuilder()
    with run.agent():
        call = run.tool("pay", {"n": 0}, {})
    report = investigate(run, contract("checks: [{id: positive, at: {tool: pay}, expect: input.n > 0}]"))
    (cause,) = [event for event in report.investigation.timeline if event.cause]
    assert cause.offset_ms == round((call.start - run.root.start) / 1e6, 3)


def test_an_unexplained_failure_marks_no_cause():
    run = RunBuilder(context={"task_success": False})
    with run.agent():
        run.answer("no")
    report = investigate(run)
    assert (report.verdict, causes(report)) == ("failed", [])


def test_past_the_limit_routine_events_far_from_the_cause_go_first():
    run = RunBuilder()
    with run.agent():
        early = run.tool("flaky", {"id": 0}, error="OSError")
        run.tool("flaky", {"id": 0}, {})
        calls = [run.tool("read", {"id": number}, {"n": number}) for number in range(900)]
        broken = run.tool("pay", {}, error="OSError")
    report = investigate(run)
    timeline = report.investigation.timeline
    shown = {event.span_id for event in timeline}
    assert (len(timeline), report.investigation.events_omitted) == (MAX_EVENTS, 909 - MAX_EVENTS)
    assert kinds(report) == ["run_started", "fault", "retry", "recovery", "fault", "run_ended"]
    assert causes(report) == [broken.span_id]
    assert [span.span_id in shown for span in (early, calls[0], calls[-1])] == [True, False, True]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_cause_survives_in_a_huge_run_of_any_shape(shape):
    report = Analyser().investigate(SHAPES[shape](3000)[0])
    assert len(report.investigation.timeline) == MAX_EVENTS
    explained = [] if shape == "unexplained" else [one for one in report.findings if one.severity != "info"][:1]
    assert causes(report) == [finding.span_id for finding in explained]


@pytest.mark.parametrize("folder", [*SUPPORT_FOLDERS, *CLAIMS_FOLDERS])
def test_an_investigation_changes_nothing_else_and_names_only_its_own_steps(folder):
    for _, trace in labelled(folder):
        report = support_analyser().investigate(trace)
        assert msgspec.structs.replace(report, investigation=None) == support_analyser().check(trace)
        steps = report.investigation.steps
        named = {edge.span_id for step in steps for edge in step.causes}
        named |= {event.span_id for event in report.investigation.timeline}
        assert named <= {step.span_id for step in steps}
        assert causes(report) == [finding.span_id for finding in report.findings[:1]]


def test_the_outline_says_who_asked_for_a_call_and_who_supplied_its_value():
    run = RunBuilder()
    with run.agent():
        found = run.call("find", {"name": "x"}, {"id": "ord_1234"})
        run.call("pay", {"id": "ord_1234"}, {})
    *_, asker, payment = investigate(run).investigation.steps
    assert [(edge.kind, edge.span_id) for edge in payment.causes] == [
        ("request", asker.span_id),
        ("value", found.span_id),
    ]


def test_a_trace_without_spans_has_no_investigation():
    assert Analyser().investigate(Trace(TRACE_ID)).investigation is None


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 50), st.integers(0, 50), st.booleans()), max_size=10))
def test_with_any_parents_and_clocks_events_are_in_order_and_waste_is_part_of_the_whole(shapes):
    run = RunBuilder()
    for parent, start, end, fails in shapes:
        span = run.tool("work", {"n": start % 2}, {}, error="OSError" if fails else None)
        span.parent_id, span.start, span.end = f"{parent:016x}", start * 10**6, end * 10**6
    found = investigate(run).investigation
    offsets = [event.offset_ms for event in found.timeline]
    assert offsets == sorted(offsets)
    assert (found.timeline[0].kind, offsets[0], found.timeline[-1].kind) == ("run_started", 0, "run_ended")
    assert 0 <= found.wasted.duration_ms <= found.spent.duration_ms
