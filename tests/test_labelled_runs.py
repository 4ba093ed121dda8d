"""Every labelled run gets its label: one contract file for all the frameworks, and the rules alone for workflows."""

import pytest

from firstfault import Analyser, load_contracts
from tests.support.corpus import (
    CLAIMS_FOLDERS,
    SHARED,
    SUPPORT_CONTRACT,
    SUPPORT_FOLDERS,
    assert_matches_label,
    is_invisible,
    labelled,
    support_analyser,
)

SEEN_BY_RULES = [
    "type-mismatch",
    "target-mismatch",
    "fan-in-starved",
    "executor-error",
    "edge-exception",
    "tool-error",
    "nocontent-tool-error",
    "recovered-retry",
]


@pytest.mark.parametrize("folder", SUPPORT_FOLDERS)
def test_findings_are_exactly_the_labelled_faults(folder):
    for label, trace in labelled(folder):
        if not is_invisible(label):
            report = support_analyser().check(trace)
            assert_matches_label(report, label)
            assert (report.verdict == "passed") == (not label["faults"])


@pytest.mark.parametrize("folder", [folder for folder in SUPPORT_FOLDERS if not folder.startswith("turns")])
def test_runs_with_lost_spans_or_no_content_are_unknown_with_no_finding(folder):
    reports = [support_analyser().check(trace) for label, trace in labelled(folder) if is_invisible(label)]
    assert len(reports) == 7
    assert {(report.verdict, report.findings) for report in reports} == {("unknown", ())}


@pytest.mark.parametrize("folder", CLAIMS_FOLDERS)
def test_the_claims_contract_gets_every_run_right(folder):
    analyser = Analyser(load_contracts(SUPPORT_CONTRACT.with_name("claims.yaml")))
    for label, trace in labelled(folder):
        report = analyser.check(trace)
        if is_invisible(label):
            assert (report.verdict, report.findings) == ("unknown", ())
        else:
            assert_matches_label(report, label)
            assert (report.verdict == "passed") == (not label["faults"])


@pytest.mark.parametrize("folder", CLAIMS_FOLDERS)
@pytest.mark.parametrize("scenario", [*SEEN_BY_RULES, "healthy-test", "nocontent-healthy", "truncated"])
def test_rules_alone_find_exactly_the_labelled_workflow_faults(folder, scenario):
    runs = labelled(folder, scenario)
    assert runs
    for label, trace in runs:
        report = Analyser().check(trace)
        assert_matches_label(report, label)
        assert report.complete != bool(label.get("incomplete"))


AIRLINE = SHARED / "public" / "tau-airline"


@pytest.mark.skipif(not AIRLINE.is_dir(), reason="the tau-bench runs are not in the repository")
def test_the_airline_contract_locates_three_in_ten_of_its_tuning_faults_with_one_alarm_in_ten_at_most():
    analyser = Analyser(load_contracts(SUPPORT_CONTRACT.with_name("airline.yaml")))
    located = []
    for label, trace in labelled(AIRLINE, "failed-dev"):
        fault, findings = label["faults"][0], analyser.check(trace).findings
        located.append(bool(findings) and findings[0].span_id in (fault["span_id"], *fault["also"]))
    alarms = [analyser.check(trace).verdict == "failed" for _, trace in labelled(AIRLINE, "healthy-train")]
    assert sum(located) >= 0.3 * len(located) > 0
    assert sum(alarms) <= 0.1 * len(alarms)


def test_no_example_contract_applies_to_another_applications_runs():
    analyser = Analyser(load_contracts(SUPPORT_CONTRACT.parent))
    for folder, contract in (("maf-latest", "support@1"), ("maf-claims", "claims@1")):
        assert {analyser.check(trace).contracts for _, trace in labelled(folder, "healthy-test")} == {(contract,)}


def scores(folders):
    """Returns, with no contract, whether each fault was located and whether each healthy run alarmed."""
    located, alarms = {}, []
    for label, trace in [run for folder in folders for run in labelled(folder)]:
        findings = [finding for finding in Analyser().check(trace).findings if finding.stands]
        if not label["faults"]:
            alarms.append(bool(findings))
        else:
            fault = label["faults"][0]
            located[label["file"], trace.trace_id] = bool(findings) and findings[0].span_id in (
                fault["span_id"],
                *fault["also"],
            )
    return located, alarms


def test_rules_alone_locate_every_reported_failure_and_alarm_on_none_of_its_twins():
    located, alarms = scores(["field"])
    assert ([name for name, found in located.items() if not found], len(located), sum(alarms), len(alarms)) == (
        [],
        21,
        0,
        31,
    )


def test_rules_alone_locate_30_of_the_45_faults_of_a_coder_an_analyst_and_a_helpdesk_with_no_alarm():
    located, alarms = scores(["coder", "analyst", "helpdesk"])
    assert (sum(located.values()) >= 30, len(located), sum(alarms), len(alarms)) == (True, 45, 0, 75)


DOJO = sorted((SHARED / "public").glob("agentdojo-*"))


@pytest.mark.slow
@pytest.mark.skipif(not DOJO, reason="the AgentDojo runs are not in the repository")
def test_rules_alone_locate_four_in_five_hijacks_of_real_models_with_at_most_three_alarms_in_a_hundred():
    located, alarms = scores(DOJO)
    hijacks = [found for (file, _), found in located.items() if file.startswith("hijacked")]
    assert sum(hijacks) >= 0.8 * len(hijacks) > 0
    assert sum(alarms) <= 0.03 * len(alarms)
