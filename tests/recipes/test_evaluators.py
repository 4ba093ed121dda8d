"""Grades from outside join the step that they judged, and never outrank a deterministic check."""

import msgspec
import pytest

from tests.support.sdk import PASSED, UNKNOWN, App, span_id, summary

VERSIONS = {"grader_version": "3.1", "rubric": "support-v2", "reference_id": "policy", "reference_version": "5"}


def versions(**changed):
    return {f"firstfault.evaluation.{key}": value for key, value in (VERSIONS | changed).items()}


def genai(app, answer, score=None, label=None, why="It told Ann Lee 14 days", person=None, **changed):
    given = {"score.value": score, "score.label": label, "explanation": why, "name": "correctness"}
    attributes = {f"gen_ai.evaluation.{key}": value for key, value in given.items() if value is not None}
    attributes |= {"error.type": "timeout"} if (score, label) == (None, None) else {}
    attributes |= {"firstfault.evaluation.reviewer": person} if person else {}
    with app.span("grade"):
        app.event("gen_ai.evaluation.result", attributes | versions(**changed) | {"gen_ai.response.id": "r1"})


def openinference(app, answer, score=None, label=None, why="It told Ann Lee 14 days", person=None, **changed):
    given = {"name": "correctness", "score": score, "label": label, "explanation": why, "identifier": person}
    given["annotator_kind"] = "HUMAN" if person else "LLM"
    attributes = {f"evaluations.0.evaluation.{key}": value for key, value in given.items() if value is not None}
    attributes |= versions(**changed) | {"openinference.span.kind": "EVALUATOR"}
    with app.span("grade", attributes, links=[answer], error="timeout" if (score, label) == (None, None) else None):
        pass


@pytest.fixture(params=[genai, openinference])
def graded(request):
    def run(*grades, current=True):
        app = App()
        with app.span("request"):
            with app.agent():
                app.tool("read_policy", {}, {"version": 5, "current": current})
                answer = app.answer("14 days.", {"gen_ai.response.id": "r1"})
            for grade in grades:
                request.param(app, answer, **grade)
        app.answer_id = span_id(answer)
        return app

    return run


def test_a_low_score_is_a_warning_at_the_judged_step_with_its_versions(graded):
    app = graded({"score": 0.2})
    report = app.check("evaluator")
    (finding,), (evaluation,) = report.findings, report.evaluations
    assert (finding.span_id, finding.severity, evaluation.span_id) == (app.answer_id, "warn", app.answer_id)
    assert (
        finding.evidence == "correctness gave 0.2 (grader 3.1, rubric support-v2, reference 5), expected at least 0.7"
    )
    assert {key: getattr(evaluation, key) for key in VERSIONS} == VERSIONS


def test_raising_only_the_score_clears_the_run(graded):
    assert summary(graded({"score": 0.9}).check("evaluator")) == PASSED


@pytest.mark.parametrize(
    "grades", [[], [{}], [{"score": 0.2}, {"score": 0.9}]], ids=["absent", "failed", "disagreeing"]
)
def test_a_grader_with_no_clear_result_is_evaluation_unknown_and_no_failure(graded, grades):
    report = graded(*grades).check("evaluator")
    assert summary(report) == UNKNOWN
    assert report.unknown[0].reason.startswith("evaluation_unknown")
    assert [evaluation.outcome for evaluation in report.evaluations] == ["evaluation_unknown"] * len(grades)
    assert report.status.execution == "passed"


def test_a_rerun_replaces_a_grader_that_failed(graded):
    assert summary(graded({}, {"score": 0.9}).check("evaluator")) == PASSED


@pytest.mark.parametrize(("score", "symptoms"), [(1.0, []), (0.1, ["answer-is-correct"])])
def test_no_score_overrides_a_deterministic_failure(graded, score, symptoms):
    assert summary(graded({"score": score}, current=False).check("evaluator")) == (
        "failed",
        {"policy-is-current": symptoms},
    )


def test_a_failed_grade_does_not_explain_a_deterministic_failure_at_the_same_step(graded, contract):
    exact = contract("match: {agent: helper}\nchecks: [{id: exact, at: answer, expect: 'mentions(output, 30)'}]")
    assert summary(graded({"label": "fail"}).check(exact)) == ("failed", {"exact": ["failed_evaluation"]})


def test_a_reviewers_override_decides_and_keeps_both_values_and_the_reason(graded):
    report = graded({"score": 0.2}, {"label": "pass", "person": "u17", "why": "The rubric is stale"}).check("evaluator")
    (evaluation,) = report.evaluations
    assert (report.verdict, evaluation.outcome, evaluation.score) == ("passed", "pass", 0.2)
    assert (evaluation.override.label, evaluation.override.reason) == ("pass", "The rubric is stale")


def test_a_reference_that_disagrees_with_the_tool_goes_to_review(graded):
    report = graded({"score": 0.1, "reference_version": "4"}).check("evaluator")
    assert (summary(report), report.evaluations[0].outcome) == (UNKNOWN, "needs_review")


def test_an_explanation_is_withheld_unless_values_are_asked_for(graded):
    app = graded({"label": "fail"}, {"label": "fail", "person": "Ann Lee"})
    assert b"Ann" not in msgspec.json.encode(app.check())
    assert app.check(show_values=True).evaluations[0].explanation == "It told Ann Lee 14 days"


@pytest.mark.parametrize(
    ("grade", "expected", "outcome"),
    [
        ({"label": "FAIL"}, ("failed", {"failed_evaluation": []}), "fail"),
        ({"label": "pass"}, PASSED, "pass"),
        ({"score": 0.0}, PASSED, "unrated"),
        ({}, PASSED, "evaluation_unknown"),
    ],
)
def test_without_a_contract_only_a_failing_label_is_a_finding(graded, grade, expected, outcome):
    report = graded(grade).check()
    assert (summary(report), report.evaluations[0].outcome) == (expected, outcome)


def test_a_contracts_threshold_takes_the_place_of_the_graders_label(graded):
    assert summary(graded({"label": "fail", "score": 0.75}).check("evaluator")) == PASSED


def test_a_check_can_depend_on_a_grade_and_keeps_its_severity(contract):
    file = contract("""
        checks:
          - {id: relevant, at: {tool: search}, graded: {by: relevance, labels: relevant}}
          - {id: cited, at: answer, depends_on: relevant, expect: 'mentions(output, "kb_1")'}
    """)
    app = App()
    with app.agent():
        inline = {"evaluations.0.evaluation.name": "relevance", "evaluations.0.evaluation.label": "unrelated"}
        app.tool("search", {}, ["kb_2"], inline)
        app.answer("See kb_2")
    report = app.check(file)
    assert (summary(report), report.fails()) == (("failed", {"relevant": ["cited"]}), True)


def test_a_grade_of_the_whole_trace_judges_the_workflow():
    app = App()
    with app.span("request"), app.agent():
        app.answer("Hello")
        whole = {"trace.evaluations.0.evaluation.name": "done", "trace.evaluations.0.evaluation.label": "fail"}
        with app.span("grade", whole | {"openinference.span.kind": "EVALUATOR"}):
            pass
    report = app.check()
    assert (report.findings[0].span_id, report.status.workflow) == (report.root_span_id, "failed")


def test_the_events_that_hold_mode_adds_are_not_read_back_as_grades():
    app = App()
    with app.agent():
        ours = {"gen_ai.evaluation.name": "c", "gen_ai.evaluation.score.label": "fail", "firstfault.check": "c"}
        app.event("gen_ai.evaluation.result", ours)
    assert (app.check().findings, app.check().evaluations) == ((), ())


@pytest.mark.parametrize("names_response", [False, True])
@pytest.mark.parametrize(("answer", "judge", "verdict"), [("41", "It is 42", "failed"), ("42", "Good", "passed")])
def test_the_judges_reply_is_not_the_answer(contract, names_response, answer, judge, verdict):
    app = App()
    with app.agent():
        judged = app.answer(answer, {"gen_ai.response.id": "r1"})
        with app.span("evaluate correctness", links=[] if names_response else [judged]):
            app.answer(judge)
            result = {"gen_ai.evaluation.name": "correctness", "gen_ai.evaluation.score.value": 0.5}
            app.event("gen_ai.evaluation.result", result | ({"gen_ai.response.id": "r1"} if names_response else {}))
    report = app.check(contract("match: {agent: '*'}\nchecks: [{id: a, at: answer, expect: 'mentions(output, 42)'}]"))
    assert (report.verdict, [grade.span_id for grade in report.evaluations]) == (verdict, [span_id(judged)])


@pytest.mark.parametrize(("label", "verdict"), [("rejected", "failed"), ("approved", "passed"), ("odd", "unknown")])
def test_a_reviewers_label_is_never_passed_over_for_the_graders_score(graded, label, verdict):
    assert graded({"score": 0.9}, {"label": label, "person": "reviewer-1"}).check("evaluator").verdict == verdict
