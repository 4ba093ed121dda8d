"""More frameworks, versions and modes, captured from the real packages. One contract file serves them all."""

from functools import cache

import pytest

from firstfault.run.step import HANDOFF, MODEL, TOOL
from tests.support.corpus import SETUPS, assert_matches_label, labelled, support_analyser

RUNS = [run for folder in (SETUPS, "google-adk", "google-adk-1") for run in labelled(folder)]
NAMES = sorted({label["file"].partition(".")[0] for label, _ in labelled(SETUPS)})
# Healthy runs whose traces cannot show that they are.
UNKNOWN = {
    ("maf-stored", "two-turns"): "the provider holds the turn in which the refund was approved",
    ("openai-agents-openinference", "paused"): "the instrumentation records nothing of a resumed run",
}


@cache
def analyses(scenario):
    return [support_analyser().analyse(trace) for label, trace in RUNS if label["scenario"] == scenario]


@pytest.mark.parametrize("name", NAMES)
def test_findings_are_exactly_the_labelled_faults_and_healthy_runs_pass(name):
    runs = labelled(SETUPS, name)
    for position, (label, trace) in enumerate(runs):
        report = support_analyser().check(trace)
        assert_matches_label(report, label)
        assert report.complete
        assert all(finding.confidence == "confirmed" for finding in report.findings)
        if not label["faults"]:
            later_turn = position > 0 and runs[position - 1][0]["scenario"] == label["scenario"]
            blind = not label["content"] or (later_turn and (name, label["scenario"]) in UNKNOWN)
            assert report.verdict == ("unknown" if blind else "passed"), label


def test_every_setup_shows_the_same_tool_calls_and_one_model_step_for_each_reply():
    for label, trace in RUNS:
        if label["scenario"] == "healthy":
            run = support_analyser().analyse(trace).run
            names = sorted(step.name for step in run.all(TOOL))
            assert names == ["issue_refund", "lookup_order", "request_approval", "search_policy"], label
            assert len(run.all(MODEL)) in (4, 5), label  # The first two calls are asked for together, or in turn.
            assert {step.agent.name for step in run.all(TOOL)} == {"support"}, label


def test_every_transfer_is_one_handoff_from_sender_to_receiver():
    assert len(analyses("transfer")) == 9
    for analysis in analyses("transfer"):
        steps = [*analysis.run.all(HANDOFF), *analysis.run.all(TOOL)]
        transfers = [(step.sender, [agent.name for agent in step.receivers]) for step in steps if step.targets]
        assert transfers == [("support", ["refunds"])], analysis.report.conventions


def test_a_run_that_waits_for_a_person_is_paused_and_its_resumption_is_not():
    assert [analysis.run.paused for analysis in analyses("paused")] == [True, False] * 7


def test_what_adk_retells_of_another_agent_is_not_the_users_request():
    for analysis in analyses("transfer"):
        request = analysis.run.request(analysis.run.steps[-1])
        assert request.startswith("Please refund")
        assert "\n" not in request
