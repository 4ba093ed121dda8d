import subprocess
import sys
from pathlib import Path

import pytest

from firstfault import Analyser, Trace, load_contracts
from firstfault.otlp.protobuf import decode_spans
from tests.support.corpus import labelled
from tests.support.runs import RunBuilder, judge, located


@pytest.fixture(scope="module")
def real():
    """Traces from the real framework, by the name of their root span."""
    program = Path(__file__).with_name("maf_workflows.py")
    spans = decode_spans(subprocess.run([sys.executable, program], stdout=subprocess.PIPE, check=True).stdout)
    return {
        root.name: Trace(root.trace_id, [span for span in spans if span.trace_id == root.trace_id])
        for root in spans
        if not root.parent_id
    }


@pytest.mark.parametrize("name", ["directed", "routed by type", "turned down", "joined", "reviewed, resumed"])
def test_a_drop_beside_an_edge_that_took_or_declined_the_message_is_healthy(real, name):
    report = Analyser().check(real[name])
    assert (report.findings, report.status.execution, report.gaps) == ((), "passed", ())


@pytest.mark.parametrize(
    ("name", "evidence", "symptoms"),
    [
        (
            "misdirected",
            "a message from start reached nobody: dropped for target mismatch; no edge leads to nowhere",
            [],
        ),
        (
            "directed to the wrong type",
            "a message from start reached nobody: dropped for type mismatch; no receiver takes str",
            [],
        ),
        ("branch skipped", "the fan-in never fired: a branch sent it nothing", []),
        (
            "branch misdirected",
            "a message from right reached nobody: dropped for target mismatch; no edge leads to nowhere",
            ["starved_fan_in"],
        ),
    ],
)
def test_a_lost_message_is_one_confirmed_finding(real, name, evidence, symptoms):
    (finding,) = Analyser().check(real[name]).findings
    assert (finding.evidence, [s.check for s in finding.symptoms], finding.confidence) == (
        evidence,
        symptoms,
        "confirmed",
    )


def test_a_branch_that_waits_for_a_person_is_only_an_uncertain_finding_which_allow_removes(real, contract):
    assert [(f.check, f.agent, f.confidence) for f in Analyser().check(real["reviewed"]).findings] == [
        ("starved_fan_in", "right", "uncertain")
    ]
    allowing = Analyser(load_contracts(contract("allow: [{rule: starved_fan_in, executor: right}]")))
    assert allowing.check(real["reviewed"]).findings == ()


def test_a_step_from_before_the_pause_is_unknown_in_the_resumed_trace(real, contract):
    analyser = Analyser(
        load_contracts(contract("checks: [{id: c, at: {executor: join}, preceded_by: {executor: start}}]"))
    )
    assert [analyser.check(real[name]).verdict for name in ("joined", "reviewed, resumed")] == ["passed", "unknown"]


@pytest.mark.parametrize("scenario", ["fan-in-starved", "type-mismatch", "target-mismatch"])
def test_routing_faults_are_located_without_the_workflows_definition(scenario):
    for label, trace in labelled("maf-claims", scenario):
        trace.spans = [span for span in trace.spans if span.name != "workflow.build"]
        assert [f.span_id for f in Analyser().check(trace).findings] == [label["faults"][0]["span_id"]]


def dotnet(*statuses):
    """As the .NET SDK records a workflow: other span names, recorded payloads, and edges that link to nothing."""
    run = RunBuilder()
    workflow = {"workflow.id": "1"}
    with run.inside(run.add("workflow.session", workflow)), run.inside(run.add("workflow_invoke", workflow)):
        with run.executor("start"):
            send = run.add("message.send", {"message.source_id": "start", "message.content": '{"amount": 9}'})
        edges = [
            {"message.source_id": "start", "message.target_id": f"to{number}", "edge_group.delivery_status": status}
            for number, status in enumerate(statuses)
        ]
        run.edges = [run.add("edge_group.process", edge) for edge in edges]
        for edge in edges:
            if edge["edge_group.delivery_status"] == "delivered":
                with run.executor(edge["message.target_id"], links=[send]):
                    pass
    return run


@pytest.mark.parametrize(
    ("statuses", "check"),
    [
        (["dropped type mismatch", "delivered"], None),
        (["dropped condition false", "dropped target mismatch"], None),
        (["dropped type mismatch", "dropped target mismatch"], "undelivered_message"),
        (["exception"], "failed_span"),
        (["buffered"], "starved_fan_in"),
    ],
)
def test_each_delivery_status_has_its_meaning_in_dotnet_spans(statuses, check):
    run = dotnet(*statuses)
    report = judge(run)
    assert (report.complete, located(report)) == (True, [(check, run.edges[0].span_id)] if check else [])


def test_a_route_check_reads_the_payload_that_dotnet_records(contract):
    run = dotnet("delivered", "delivered")
    path = contract("checks: [{id: small, at: {route: {from: start, to: to1}}, expect: input.amount < 5}]")
    assert located(judge(run, path)) == [("small", run.edges[1].span_id)]
