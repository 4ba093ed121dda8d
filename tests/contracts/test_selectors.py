import pytest

from firstfault import Analyser, load_contracts
from tests.support.corpus import CLAIMS_FOLDERS, labelled
from tests.support.runs import RunBuilder, judge, located


@pytest.fixture
def run():
    run = RunBuilder()
    with run.agent("front", "front-1") as run.front:
        run.first = run.call("get_user", {}, {})
        with run.inside(run.call("ask_back", {"task": "x"}, "done")) as run.delegation, run.agent("back") as run.back:
            run.second = run.call("get_order", {}, {})
            run.query = run.add("SELECT [orders]", {"db.system": "sql"})
            run.answer("done")
        run.last = run.answer("Bye")
    return run


@pytest.mark.parametrize(
    ("at", "names"),
    [
        ("{tool: get_user}", ["first"]),
        ("{tool: 'get_*'}", ["first", "second"]),
        ("{tool: [get_order, ask_back]}", ["delegation", "second"]),
        ("{tool: '*', agent: back}", ["second"]),
        ("{agent: front}", ["front"]),
        ("{agent: front-1}", ["front"]),
        ("{span: 'SELECT [*]'}", ["query"]),
        ("{attributes: {db.system: sql}}", ["query"]),
        ("{handoff: {from: front, to: back}}", ["delegation"]),
        ("{handoff: {from: back}}", []),
        ("answer", ["last"]),
    ],
)
def test_at_selects_exactly_these_steps(contract, run, at, names):
    path = contract(f"match: {{span: request}}\nchecks: [{{id: c, at: {at}, expect: false}}]")
    report = judge(run, path)
    failed = {f.span_id for f in report.findings} | {s.span_id for f in report.findings for s in f.symptoms}
    assert failed == {getattr(run, name).span_id for name in names}


def test_a_file_applies_only_to_a_trace_with_a_step_that_it_names_or_matches(contract, run):
    checks = "checks: [{id: a, at: answer, expect: false}, {id: b, at: {tool: %s}, expect: true}]"
    assert judge(run, contract(checks % "other")).contracts == ()
    assert judge(run, contract(checks % "get_user")).contracts == ("contract@1",)
    assert judge(run, contract("match: {span: elsewhere}\n" + checks % "get_user")).contracts == ()


def test_a_trace_with_no_agent_step_is_judged_only_if_a_contract_selects_it(contract):
    run = RunBuilder()
    run.add("GET", error="OSError")
    assert (judge(run).judged, judge(run).findings) == (False, ())
    assert judge(run, contract("checks: [{id: c, at: {span: GET}, expect: true}]")).verdict == "failed"


def test_a_handoff_with_no_span_is_checked_at_the_model_call_and_explains_the_receiver(contract):
    run = RunBuilder()
    with run.agent("front"):
        run.ask("transfer_to_Back_Office", {"topic": "bill"})
    asker = run.spans[-1]
    with run.agent("Back Office"):
        run.call("get_bill", {}, error="KeyError")
        run.answer("Sorry")
    path = contract("checks: [{id: sent, at: {handoff: {from: front, to: Back Office}}, expect: has(input.user_id)}]")
    report = judge(run, path)
    assert (located(report), report.complete) == ([("sent", asker.span_id)], True)
    assert [symptom.check for symptom in report.findings[0].symptoms] == ["failed_span"]


WORKFLOW = """
    match: {span: claims.request}
    checks:
      - {id: handed-over, at: {handoff: {from: triage, to: coverage}}, expect: has(input.policy_id)}
      - {id: routed, at: {route: {from: decide, to: pay}}, expect: input.route == "pay"}
      - {id: reported, at: {executor: triage}, expect: has(output.claim_id)}
"""


@pytest.mark.parametrize("folder", CLAIMS_FOLDERS)
@pytest.mark.parametrize("with_definition", [True, False])
@pytest.mark.parametrize("scenario", ["healthy-test", "wrong-route", "handoff-loses-field"])
def test_handoff_and_route_checks_find_the_labelled_workflow_faults(contract, folder, scenario, with_definition):
    analyser = Analyser(load_contracts(contract(WORKFLOW)))
    for label, trace in labelled(folder, scenario):
        trace.spans = [span for span in trace.spans if with_definition or span.name != "workflow.build"]
        report = analyser.check(trace)
        assert len(report.findings) == len(label["faults"])
        assert report.verdict == ("failed" if label["faults"] else "passed")
        for finding, fault in zip(report.findings, label["faults"], strict=True):
            assert finding.span_id in (fault["span_id"], *fault["also"])
