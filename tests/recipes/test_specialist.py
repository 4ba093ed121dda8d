"""One symptom, an answer that lacks an exclusion, and the part that each run shows to be at fault."""

import subprocess
import sys

import pytest

from firstfault import Analyser, Status, load_contracts, read_traces
from tests.support.corpus import ROOT
from tests.support.sdk import PASSED, RECIPES, UNKNOWN, summary


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    path = tmp_path_factory.mktemp("claims") / "runs.pb"
    program = [sys.executable, "-m", "tests.recipes.maf_claims"]
    path.write_bytes(subprocess.run(program, cwd=ROOT, capture_output=True, check=True).stdout)
    analyser = Analyser(load_contracts(RECIPES / "specialist.yaml"))
    return {
        span.attributes["fault"]: analyser.check(trace)
        for trace in read_traces([path])
        for span in trace.spans
        if "fault" in span.attributes
    }


@pytest.mark.parametrize(
    ("fault", "check", "step"),
    [
        ("type", "undelivered_message", "route from intake"),
        ("lookup", "failed_span", "tool read_policy"),
        ("ignored", "decision-states-each-exclusion", "agent decision"),
        ("wrong branch", "merge-keeps-the-specialists-report", "executor merge"),
    ],
)
def test_the_incomplete_answer_is_a_symptom_of_the_part_that_broke(reports, fault, check, step):
    assert summary(reports[fault]) == ("failed", {check: ["task-is-complete"]})
    assert (reports[fault].findings[0].step, reports[fault].findings[0].confidence) == (step, "confirmed")


def test_the_specialist_passes_its_own_contract_while_the_task_fails(reports):
    outcomes = reports["lookup"].outcomes
    assert (outcomes["specialist-admits-a-failed-lookup"], outcomes["task-is-complete"]) == ({"pass": 1}, {"fail": 1})


def test_hiding_the_failed_lookup_is_a_second_finding(reports):
    assert set(summary(reports["lookup hidden"])[1]) == {"failed_span", "specialist-admits-a-failed-lookup"}


def test_the_same_workflow_without_the_one_fault_passes(reports):
    assert summary(reports["none"]) == PASSED


def test_the_merge_is_unknown_when_it_records_nothing(reports):
    assert summary(reports["unrecorded"]) == UNKNOWN


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("none", Status(execution="passed", behaviour="passed", workflow="passed")),
        ("type", Status(execution="failed", behaviour="unchecked", workflow="failed")),
        ("lookup", Status(execution="failed", behaviour="passed", workflow="failed")),
        ("ignored", Status(execution="passed", behaviour="failed", workflow="failed")),
    ],
)
def test_execution_behaviour_and_workflow_are_reported_apart(reports, fault, status):
    assert reports[fault].status == status
