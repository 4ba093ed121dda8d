import pytest
from click.testing import CliRunner

from firstfault import Analyser, Baseline, ConfigError, load_baseline
from firstfault.cli.main import main
from tests.support.corpus import TRACES
from tests.support.runs import RunBuilder


def taking(*milliseconds, agent="clerk"):
    run = RunBuilder()
    with run.agent(agent):
        for number, took in enumerate(milliseconds):
            span = run.tool("fetch", {"id": number}, {})
            span.end = span.start + took * 10**6
    return run.trace()


def compared(usual, trace):
    baseline = Baseline.of(Analyser().read(taking(took)) for took in usual)
    return Analyser(baseline=baseline).check(trace)


@pytest.mark.parametrize(
    ("usual", "took", "scores"),
    [
        ([8, 9, 10, 11, 12], [15], []),
        ([8, 9, 10, 11, 12], [16], [4.05]),
        ([8, 9, 10, 11, 12], [8, 8], [4.05]),
        ([8, 9, 10, 11, 12], [4], [-4.05]),
        ([10, 10, 10, 10, 20], [18], []),
        ([10, 10, 10, 10, 20], [20], [3.99]),
        ([100] * 5, [125], []),
        ([100] * 5, [126], [None]),
    ],
)
def test_a_total_is_an_anomaly_past_the_threshold_and_never_a_failure(usual, took, scores):
    report = compared(usual, taking(*took))
    assert ([a.score for a in report.anomalies if a.step == "tool fetch"], report.verdict) == (scores, "passed")


def test_fewer_than_five_runs_or_another_workflow_give_a_note_and_no_anomaly():
    scarce, foreign = compared([10] * 4, taking(900)), compared([10] * 5, taking(900, agent="other"))
    assert (scarce.anomalies, scarce.notes) == ((), ("the baseline has fewer than 5 runs of: agent clerk",))
    assert (foreign.anomalies, foreign.notes) == ((), ("the baseline has fewer than 5 runs of: agent other",))


def test_a_saved_baseline_equals_the_one_from_its_traces_and_holds_no_content(tmp_path):
    healthy, saved = TRACES / "maf-latest" / "healthy-test.jsonl.gz", tmp_path / "baseline.json"
    assert CliRunner().invoke(main, ["baseline", str(healthy), "--output", str(saved)]).exit_code == 0
    assert load_baseline(saved) == load_baseline(healthy)
    assert load_baseline(saved).workflows["agent support"]["run"].keys() == {"latency_ms", "tokens", "cost_usd"}
    assert "ord_" not in saved.read_text()


def test_a_baseline_of_a_later_format_is_refused(tmp_path):
    (saved := tmp_path / "baseline.json").write_text('{"baseline_format": 2, "workflows": {}}')
    with pytest.raises(ConfigError, match="not a baseline that this release can read"):
        load_baseline(saved)
