import pytest

from firstfault import Analyser, read_traces
from firstfault.dialects.evaluations import EVENT
from firstfault.otlp.span import Attributes, Event, Log
from tests.files.forms import lines, request, span
from tests.support.runs import TRACE_ID, RunBuilder, judge, located, text

RESULT = {"gen_ai.evaluation.name": "relevance", "error.type": "timeout"}


def log(span_id, name, attributes, body=None):
    return Log(TRACE_ID, span_id, Event(name, 1, Attributes(attributes), body))


def analyse(run, *logs):
    trace = run.trace()
    trace.logs = list(logs)
    return Analyser().analyse(trace)


def evaluated(analysis):
    """Each result, as the name of its evaluation and the id of the span that has it."""
    return [
        (event.attributes["gen_ai.evaluation.name"], step.span.span_id)
        for step in analysis.run.steps
        for event in step.span.events
        if event.name == EVENT
    ]


@pytest.fixture
def run():
    run = RunBuilder()
    with run.agent():
        run.judged = run.answer("Hello", attributes={"gen_ai.response.id": "response-1"})
    return run


def test_results_join_the_span_that_their_span_id_names_once_each(run):
    first = log(run.judged.span_id, EVENT, RESULT)
    analysis = analyse(run, first, first, log(run.judged.span_id, EVENT, {"gen_ai.evaluation.name": "tone"}))
    assert sorted(evaluated(analysis)) == [("relevance", run.judged.span_id), ("tone", run.judged.span_id)]
    assert analysis.report.verdict == "passed"


@pytest.mark.parametrize("span_id", ["", "ff" * 8, f"{1:016x}"])
def test_a_logged_result_joins_the_response_that_it_names(run, span_id):
    analysis = analyse(run, log(span_id, EVENT, RESULT | {"gen_ai.response.id": "response-1"}))
    assert (evaluated(analysis), analysis.report.verdict) == ([("relevance", run.judged.span_id)], "passed")


def test_a_result_on_the_evaluators_own_span_moves_to_the_response_that_it_names(run):
    run.add("score").events = [Event(EVENT, 1, Attributes(RESULT | {"gen_ai.response.id": "response-1"}))]
    assert evaluated(analyse(run)) == [("relevance", run.judged.span_id)]


def test_a_result_logged_outside_any_trace_finds_its_response_in_files(tmp_path):
    named = [{"key": "gen_ai.response.id", "value": {"stringValue": "response-1"}}]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": EVENT, "attributes": named}]}]}]}
    (tmp_path / "file").write_bytes(lines([logs, request(span(1, attributes=named), span(2))]))
    assert [len(trace.logs) for trace in read_traces(tmp_path)] == [1, 0]


@pytest.mark.parametrize("marked", [{"openinference.span.kind": "EVALUATOR"}, {"gen_ai.evaluation.name": "relevance"}])
def test_an_evaluator_neither_fails_the_run_nor_answers_for_it(run, marked):
    with run.inside(run.add("evaluate relevance", marked | {"error.type": "timeout"}, error="TimeoutError")):
        run.answer("Score: 3", error="RateLimitError")
    analysis = analyse(run)
    assert (analysis.report.verdict, analysis.run.answer[0].output) == ("passed", "Hello")


def test_a_run_inside_an_evaluation_harness_is_still_judged():
    run = RunBuilder()
    with run.inside(run.add("experiment", {"openinference.span.kind": "EVALUATOR"})), run.agent():
        tool = run.tool("lookup", error="KeyError")
    assert located(judge(run)) == [("failed_span", tool.span_id)]


@pytest.mark.parametrize("name", ["", "exception", "gen_ai.client.operation.exception"])
def test_an_exception_in_a_log_record_names_the_error_or_shows_a_pause(name):
    run = RunBuilder()
    broken, paused, survived = run.tool("a", failed=True), run.tool("b", failed=True), run.tool("c")
    raised = zip((broken, paused, survived), ("KeyError", "GraphInterrupt", "KeyError"), strict=True)
    analysis = analyse(run, *[log(tool.span_id, name, {"exception.type": kind}) for tool, kind in raised])
    assert [finding.evidence for finding in analysis.report.findings] == ["tool a failed with KeyError"]
    assert analysis.run.paused


@pytest.mark.parametrize("in_body", [False, True])
def test_the_details_event_gives_a_model_its_reply(in_body):
    run = RunBuilder()
    model, content = run.model(), {"gen_ai.output.messages": [text("assistant", "Hello")]}
    details = log(
        model.span_id, "gen_ai.client.inference.operation.details", *(({}, content) if in_body else (content,))
    )
    assert analyse(run, details).run.answer[0].output == "Hello"
