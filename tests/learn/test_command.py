"""`firstfault learn`, on the traces of real frameworks."""

import gzip
import json
import shutil

import pytest

from firstfault import Analyser, load_baseline, load_contracts, read_traces
from firstfault.learn import sampling
from firstfault.otlp.transcode import to_protobuf
from tests.pipeline.harness.services import InProcess
from tests.support.commands import firstfault, scenario
from tests.support.corpus import ROOT, SHARED, TRACES, labelled

YESTERDAY = ROOT / "service" / "firstfault" / "demo" / "yesterday.jsonl.gz"
# Silent faults located at least, and false alarms at most. docs/project/accuracy.md has the figures.
APPLICATIONS = {
    TRACES / "clinic": (22, 1),
    TRACES / "oncall": (28, 1),
    TRACES / "banking": (23, 0),
    TRACES / "warehouse": (20, 1),
    TRACES / "payroll": (28, 0),
    TRACES / "catering": (26, 0),
    SHARED / "traces" / "travel-pydantic-ai": (32, 1),
    SHARED / "traces" / "travel-openai-agents-otel": (32, 1),
    SHARED / "traces" / "maf-claims": (10, 0),
    SHARED / "traces" / "turns-maf": (12, 0),
}


@pytest.fixture
def output(tmp_path):
    return tmp_path / "contracts.yaml"


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "bounds"), APPLICATIONS.items(), ids=[folder.name for folder in APPLICATIONS])
def test_a_short_file_locates_silent_faults_with_few_alarms(output, folder, bounds):
    if not folder.exists():
        pytest.skip("needs the larger data")
    assert firstfault("learn", folder / "healthy-train.jsonl.gz", "--output", output).exit_code == 0
    analyser = Analyser(load_contracts(output))
    located = alarms = 0
    for label, trace in labelled(folder):
        findings = [finding for finding in analyser.check(trace).findings if finding.severity != "info"]
        faults = label["faults"]
        if label["file"] == "healthy-test.jsonl.gz":
            alarms += any(not finding.recovered for finding in findings)
        elif faults and faults[0]["silent"] and findings:
            located += any(findings[0].span_id in (fault["span_id"], *fault["also"]) for fault in faults)
    assert (min(located, bounds[0]), max(alarms, bounds[1])) == bounds
    assert len(output.read_text().splitlines()) < (800 if "travel" in folder.name else 1000)


@pytest.mark.parametrize("folder", ["maf-latest", "maf-v136"])
def test_a_contract_learned_from_one_recording_mode_locates_the_faults_of_both(output, folder):
    firstfault("learn", YESTERDAY, "--output", output)
    analyser = Analyser(load_contracts(output))
    for label, trace in labelled(folder):
        if label["content"] and not label.get("incomplete"):
            found = analyser.check(trace).findings
            assert len(found) == len(label["faults"]), label["file"]
            for fault in label["faults"]:
                assert any(one.span_id in (fault["span_id"], *fault["also"]) for one in found), label["file"]


def test_it_prints_the_expected_alarms_and_the_outliers_and_saves_a_baseline(output):
    result = firstfault("learn", YESTERDAY, scenario("stale-state"), scenario("tool-error"), "--output", output)
    assert "expected false alarms: 0.0%" in result.stdout
    assert "4 runs (9.1%) broke the pattern" in result.stdout
    for _, trace in [*labelled("maf-latest", "stale-state"), *labelled("maf-latest", "tool-error")]:
        assert trace.trace_id in result.stdout
    assert "held in 42 of 44 runs" in output.read_text()
    (workflow,) = load_baseline(output.with_suffix(".baseline.json")).workflows.values()
    assert workflow["run"]["latency_ms"].runs == 40


def test_it_says_when_there_are_too_few_runs(output):
    assert (
        "too few runs"
        in firstfault("learn", scenario("tool-loop"), scenario("approval-mismatch"), "--output", output).stdout
    )


def test_runs_without_content_are_refused_with_the_reason(output):
    result = firstfault("learn", scenario("nocontent-healthy"), "--output", output)
    assert (result.exit_code, output.exists()) == (2, False)
    assert "3 without content); switch content capture on" in result.stderr


def test_a_dry_run_prints_the_difference_and_writes_nothing(output):
    result = firstfault("learn", YESTERDAY, "--output", output, "--dry-run")
    assert "+  - id: issue-refund-once" in result.stdout
    assert list(output.parent.iterdir()) == []


def test_it_does_not_write_over_its_input(tmp_path):
    copy = shutil.copy(YESTERDAY, tmp_path)
    assert firstfault("learn", copy, "--output", copy).exit_code == 2
    assert len(list(read_traces(copy))) == 40


@pytest.mark.parametrize("memory", [1 << 30, 1 << 10], ids=["in memory", "on disk"])
def test_support_is_counted_in_all_runs_when_only_some_are_sampled(output, monkeypatch, memory):
    monkeypatch.setattr("firstfault.files.limits.MEMORY_BYTES", memory)
    monkeypatch.setattr(sampling, "RUNS_FOR_EACH_TOOL", 12)
    firstfault("learn", YESTERDAY, "--output", output)
    assert "lookup_order are not made up: held in 40 of 40 runs" in output.read_text()


def test_what_serve_exported_can_be_learned_from(tmp_path, output):
    service = InProcess(tmp_path / "data", export=[f"file:{tmp_path / 'traces.jsonl'}"])
    try:
        service.send(*[to_protobuf("traces", line) for line in gzip.decompress(YESTERDAY.read_bytes()).splitlines()])
        service.wait(60)
    finally:
        service.stop()
    assert "verdict: passed" in (tmp_path / "traces.jsonl").read_text()
    firstfault("learn", tmp_path / "traces.jsonl", "--output", output)
    report = firstfault("check", scenario("duplicate-refund"), "--contracts", output, "--format", "json")
    assert [json.loads(line)["findings"][0]["check"] for line in report.stdout.splitlines()] == [
        "issue-refund-once"
    ] * 2
