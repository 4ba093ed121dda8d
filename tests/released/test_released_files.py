"""What a release stored must open whole in every later one. Never regenerate these files.

`findings.json` holds what that release found with each contract file.
"""

import gzip
import json
from pathlib import Path

import msgspec
import pytest

from firstfault import Analyser, load_baseline, load_contracts, read_reports, read_traces
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.services import InProcess
from tests.support.commands import firstfault, scenario
from tests.support.corpus import SUPPORT_CONTRACT, TRACES

RELEASED = Path(__file__).parent / "0.1.0"


@pytest.mark.parametrize(
    ("name", "traces"), [("learned-support.yaml", TRACES / "maf-latest"), ("learned-travel.yaml", RELEASED / "travel")]
)
def test_a_learned_file_gives_the_findings_that_it_gave(name, traces):
    reports = map(Analyser(load_contracts(RELEASED / name)).check, read_traces([traces]))
    found = {one.trace_id: [f"{f.check} at {f.span_id}" for f in one.findings] for one in reports if one.findings}
    assert found == json.loads((RELEASED / "findings.json").read_text())[name]


def test_learning_onto_a_released_file_keeps_its_checks(tmp_path):
    (path := tmp_path / "learned.yaml").write_bytes((RELEASED / "learned-support.yaml").read_bytes())
    before = {clause.check.id for clause in load_contracts(path)[0].clauses}
    assert firstfault("learn", scenario("healthy-test"), "--output", path).exit_code == 0
    assert before <= {clause.check.id for clause in load_contracts(path)[0].clauses}


def test_saved_reports_open_with_every_field_as_it_was():
    saved = [json.loads(line) for line in (RELEASED / "reports.jsonl").read_text().splitlines()]
    opened = [json.loads(msgspec.json.encode(report)) for report in read_reports(RELEASED / "reports.jsonl")]
    for finding in [finding for report in opened for finding in report["findings"]]:
        assert finding.pop("mismatch") == ""  # It was added since.
    assert [{key: report[key] for key in saved[0]} for report in opened] == saved
    assert "order-id-mapped" in firstfault("explain", RELEASED / "reports.jsonl", "--trace", "05e2").stdout


def test_a_saved_baseline_still_tells_a_looping_run_from_a_healthy_one():
    path = RELEASED / "learned-support.baseline.json"
    baseline = load_baseline(path)
    assert json.loads(msgspec.json.encode(baseline)) == json.loads(path.read_text())
    assert all(Analyser(baseline=baseline).check(trace).anomalies for trace in read_traces([scenario("tool-loop")]))


def test_a_buffer_delivers_every_span_that_it_held_with_a_verdict_for_each_trace(tmp_path):
    (tmp_path / "buffer.sqlite").write_bytes(gzip.decompress((RELEASED / "buffer.sqlite.gz").read_bytes()))
    held = json.loads((RELEASED / "buffer.json").read_text())
    with Backend() as backend:
        service = InProcess(tmp_path, now=1_798_913_610, export=[backend.http_url], contracts=[str(SUPPORT_CONTRACT)])
        try:
            service.wait(120)
        finally:
            service.stop()
        assert len({span.span_id for span in backend.originals()}) == held["spans"]
        assert len({span.trace_id for span in backend.verdicts()}) == held["traces"]
