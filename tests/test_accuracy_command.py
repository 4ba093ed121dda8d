import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault.accuracy.model import Rate
from tests.support.commands import firstfault, scenario, trace_id_of, write_runs
from tests.support.corpus import SHARED, SUPPORT_CONTRACT, TRACES
from tests.support.runs import RunBuilder, source

FIRST, SECOND, FOURTH = (f"{number:016x}" for number in (3, 4, 6))


def failing(calls, context=None):
    """An agent with some unrelated failed calls, which rank in their order."""
    run = RunBuilder(context=context)
    with run.agent():
        for number in range(calls):
            run.tool(f"tool{number}", {}, error="OSError")
    return run


def write_labels(folder, *labels):
    lines = [json.dumps({"trace_id": trace_id_of(number)} | label) for number, label in enumerate(labels)]
    (folder / "labels.jsonl").write_text("\n".join(lines))


def fault(span_id, **more):
    return {"faults": [{"span_id": span_id, **more}]}


def measure(*arguments):
    result = firstfault("accuracy", *arguments, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def counts(report, *names):
    return [(report[name]["hits"], report[name]["total"]) for name in names]


@pytest.fixture
def mixed(tmp_path):
    write_runs(tmp_path / "runs.jsonl", *map(failing, [1, 2, 4, 0, 1, 0]))
    right = fault("f" * 16, also=[FIRST], agent="helper", category="tool_error")
    second = fault(SECOND, agent="other", kind="timeout")
    write_labels(tmp_path, right, second, fault(FOURTH), fault(FIRST), {"faults": []}, {"faults": []})
    return tmp_path


def test_each_measure_counts_the_runs_whose_labels_allow_it(mixed):
    report = measure(mixed)
    names = ("step_top1", "step_top3", "agent", "category", "false_alarms")
    assert counts(report, *names) == [(1, 4), (2, 4), (1, 2), (1, 2), (1, 2)]
    assert [miss["kind"] for miss in report["misses"]] == ["wrong_step", "wrong_step", "missed", "false_alarm"]
    assert report["calibration_gap"] == pytest.approx(report["mean_confidence"] - 1 / 3, abs=1e-3)


def test_text_gives_rates_with_intervals_and_lists_misses(mixed):
    lines = [" ".join(line.split()) for line in firstfault("accuracy", mixed, "--misses").stdout.splitlines()]
    assert "Step, top 1 1/4 25.0% 4.6% to 69.9%" in lines
    assert f"{trace_id_of(1)} wrong step expected {SECOND} blamed {FIRST} (failed_span)" in lines


@pytest.mark.parametrize(("minimum", "code"), [(0.25, 0), (0.26, 5), (90, 2)])
def test_accuracy_below_the_minimum_exits_with_5(mixed, minimum, code):
    assert firstfault("accuracy", mixed, "--min-step-accuracy", minimum).exit_code == code


def test_a_gate_with_no_faulty_run_does_not_pass():
    assert firstfault("accuracy", scenario("healthy-test"), "--min-step-accuracy", 0.5).exit_code == 2


def test_a_recovered_fault_is_not_the_answer_when_another_stands(tmp_path):
    write_runs(tmp_path / "runs.jsonl", failing(2))
    write_labels(tmp_path, {"faults": [{"span_id": FIRST, "recovered": True}, {"span_id": SECOND}]})
    assert counts(measure(tmp_path), "step_top1") == [(0, 1)]


def test_log_files_are_read_with_their_traces_and_unanswerable_runs_are_counted_apart():
    report = measure(TRACES / "maf-v136", "--contracts", SUPPORT_CONTRACT)
    assert counts(report, "step_top1", "false_alarms") == [(28, 28), (0, 23)]
    assert report["not_scored"] == {"spans were dropped": 2, "the fault is in content that was not recorded": 2}


def test_each_folder_has_its_own_labels_though_trace_ids_repeat(tmp_path):
    for name, span_id in (("a", FIRST), ("b", SECOND)):
        (folder := tmp_path / name / "day1").mkdir(parents=True)
        write_runs(folder / "runs.jsonl", failing(2))
        write_labels(folder.parent, fault(span_id))
        (folder / "NOTES.md").write_text("Not a trace.")
    assert counts(measure(tmp_path), "step_top1") == [(1, 2)]


def test_training_runs_are_not_test_data(tmp_path):
    shutil.copy(scenario("healthy-test"), tmp_path / "healthy-train.jsonl.gz")
    write_runs(tmp_path / "runs.jsonl", failing(1))
    write_labels(tmp_path, fault(FIRST), {"faults": [], "file": "healthy-train.jsonl.gz"})
    report = measure(tmp_path)
    assert (counts(report, "step_top1", "false_alarms"), report["not_scored"]) == ([(1, 1), (0, 0)], {})


def test_naming_only_a_training_file_says_why_nothing_is_scored(mixed):
    path = shutil.copy(scenario("healthy-test"), mixed / "healthy-train.jsonl.gz")
    (line,) = firstfault("accuracy", path).stderr.splitlines()
    assert line.endswith("healthy-train files are not test data")


def test_marks_in_a_run_are_its_label_only_without_a_label_file(tmp_path):
    chaos, on_resource = failing(1), failing(2)
    chaos.spans[-1].attributes.wire["chaos.injected"] = True
    on_resource.root.source = source()
    on_resource.root.source.resource["app.expected_faulty_span_id"] = SECOND
    expected = {"expected_faulty_span_id": FIRST, "expected_faulty_agent": "helper", "expected_category": "timeout"}
    write_runs(tmp_path / "runs.jsonl", chaos, failing(1, expected), on_resource, failing(0))
    report = measure(tmp_path)
    assert counts(report, "step_top1", "agent", "category", "false_alarms") == [(2, 3), (2, 2), (1, 2), (0, 0)]
    assert report["label_sources"] == {"attributes": 2, "chaos markers": 1}
    write_labels(tmp_path, fault(SECOND))
    report = measure(tmp_path)
    assert (counts(report, "step_top1"), report["not_scored"]) == ([(0, 1)], {"there is no label": 3})


def test_a_label_file_elsewhere_can_be_named(mixed, tmp_path_factory):
    elsewhere = shutil.move(mixed / "labels.jsonl", tmp_path_factory.mktemp("labels") / "truth.jsonl")
    assert counts(measure(mixed, "--labels", elsewhere), "step_top1") == [(1, 4)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"trace_id": "ab"}', "labels.jsonl:7: not a label: Object missing required field `faults`"),
        ('{"trace_id": "ab", "faults": []}', "found no trace for 1 label, such as ab"),
        (json.dumps({"trace_id": trace_id_of(0), "faults": []}), "already has another label"),
    ],
)
def test_a_bad_label_is_named_and_the_rest_are_scored(mixed, line, message):
    with (mixed / "labels.jsonl").open("a") as file:
        file.write(f"\n{line}")
    result = firstfault("accuracy", mixed)
    assert (result.exit_code, "1/4" in result.stdout) == (2, True)
    assert message in result.stderr


def test_runs_without_any_label_are_an_error_that_says_where_labels_come_from(tmp_path):
    result = firstfault("accuracy", write_runs(tmp_path / "runs.jsonl", failing(1)))
    assert (result.exit_code, "Labels come from labels.jsonl" in result.stderr) == (2, True)


@pytest.mark.parametrize(("hits", "total", "interval"), [(40, 40, (0.9124, 1)), (0, 10, (0, 0.2775))])
def test_wilson_intervals_have_their_known_values(hits, total, interval):
    rate = Rate.of(hits, total)
    assert (rate.low, rate.high) == interval


@given(st.integers(0, 500), st.integers(1, 500))
def test_an_interval_holds_its_rate_and_mirrors_that_of_the_misses(hits, misses):
    rate, mirror = Rate.of(hits, hits + misses), Rate.of(misses, hits + misses)
    assert 0 <= rate.low <= rate.rate <= rate.high <= 1
    assert rate.low == pytest.approx(1 - mirror.high, abs=2e-4)


def test_the_rules_alone_get_step_agent_and_category_of_all_40_public_cases():
    if not (folder := SHARED / "public" / "agenticlens-40").exists():
        pytest.skip("third-party data is absent")
    assert counts(measure(folder), "step_top1", "agent", "category") == [(40, 40)] * 3
