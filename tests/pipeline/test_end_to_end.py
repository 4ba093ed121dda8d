"""The main job: OTLP in, and the same trace out with its first fault."""

import random
import shutil
import subprocess
import sys
import zipfile

import pytest

from firstfault import read_traces
from firstfault.otlp.envelope import items_of, pack_items
from firstfault.otlp.transcode import to_protobuf
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.services import FIRSTFAULT, clean_environment
from tests.pipeline.harness.traffic import facts, lines, one_run, spans_in
from tests.support.corpus import ROOT, SUPPORT_CONTRACT, labelled, support_analyser


def run(*command, cwd=None, **environment):
    done = subprocess.run(command, env=clean_environment(**environment), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_real_agents_spans_arrive_unchanged_with_the_finding_under_the_faulty_span_and_one_verdict(serve, backend):
    service = serve(export=[backend.grpc_url])
    with Backend() as tap:  # Between the agent's stock exporter and the service, to see what was really sent.
        tap.respond = lambda signal, body: (service.call(body, signal), backend.respond(signal, body))[1]
        endpoint = tap.grpc_url.replace("grpc", "http")
        run(sys.executable, ROOT / "examples" / "refund_agent.py", OTEL_EXPORTER_OTLP_ENDPOINT=endpoint)
    service.wait(6)

    sent = [item for body in tap.taken["traces"] for item in items_of(body)]
    assert [item for body in backend.taken["traces"] for item in items_of(body)][: len(sent)] == sent
    assert len(backend.spans()) == len(sent) + 2
    (finding,), (verdict,) = backend.spans("fault: "), backend.spans("verdict: ")
    assert (finding.name, verdict.name) == ("fault: order-is-the-customers", "verdict: failed")
    assert finding.parent_span_id == backend.spans("execute_tool lookup_order")[0].span_id
    assert verdict.parent_span_id == backend.spans("support.request")[0].span_id
    assert not any(span.status.code == 2 for span in backend.spans())


def test_a_healthy_agent_whose_stock_exporter_points_at_the_service_passes(serve, backend):
    service = serve()
    endpoint = f"http://{service.addresses['grpc']}"
    run(sys.executable, ROOT / "examples" / "refund_agent.py", "--healthy", OTEL_EXPORTER_OTLP_ENDPOINT=endpoint)
    service.wait(6)
    assert [span.name for span in backend.verdicts()] == ["verdict: passed"]


@pytest.mark.parametrize(
    ("folder", "by", "mode"),
    [
        ("maf-latest", "grpc", "stream"),
        ("maf-latest", "http", "stream"),
        ("maf-latest", "json", "stream"),
        ("maf-v136", "grpc", "stream"),
        ("maf-v136", "json", "hold"),
        ("turns-maf", "http", "findings"),
        ("maf-claims", "http", "hold"),
        ("vercel-ai", "json", "stream"),
    ],
)
def test_shuffled_and_duplicated_runs_give_the_findings_that_check_gives(serve, backend, folder, by, mode):
    service, dice = serve(mode=mode), random.Random(7)
    requests = []
    for signal in ("traces", "logs"):
        items = [item for line in lines(folder, signal=signal) for item in items_of(to_protobuf(signal, line))]
        items += dice.sample(items, len(items) // 4)
        dice.shuffle(items)
        requests += [(signal, pack_items(items[start : start + 23])) for start in range(0, len(items), 23)]
    dice.shuffle(requests)
    for signal, body in requests:
        service.send(body, signal=signal, by=by)
    service.wait(300)

    reports = [report for _, trace in labelled(folder) if (report := support_analyser().check(trace)).judged]
    assert sorted((span.trace_id.hex(), span.name) for span in backend.verdicts()) == sorted(
        (report.trace_id, f"verdict: {report.verdict}") for report in reports
    )
    keys = ("check", "span_id", "confidence", "recovered", "evidence")
    found = [(span.trace_id.hex(), facts(span)) for span in backend.spans(("fault: ", "recovered: "))]
    assert sorted((trace_id, *(values[f"firstfault.{key}"] for key in keys)) for trace_id, values in found) == sorted(
        (report.trace_id, *(getattr(finding, key) for key in keys)) for report in reports for finding in report.findings
    )
    assert found
    assert service.unaccounted(backend.http_url) == service.unaccounted(backend.http_url, "logs") == 0


def test_with_no_export_verdicts_are_printed_and_check_can_read_the_files(command):
    service = command("--contracts", SUPPORT_CONTRACT, "--settle", "0").ready()
    trace_id, requests = one_run()
    service.send(b"".join(requests))
    eventually(lambda: "FIRST FAULT: order-is-the-customers" in "".join(service.stdout))
    assert service.stop() == 0
    (notice,) = service.logged("no export is set")
    (trace,) = read_traces([notice["file"]])
    assert (trace.trace_id, len(trace.spans)) == (trace_id.hex(), len(spans_in(*requests)) + 2)
    assert [finding.check for finding in support_analyser().check(trace).findings] == ["order-is-the-customers"]


def test_the_demo_finds_the_first_faults_from_a_wheel_outside_the_checkout(tmp_path):
    if not (uv := shutil.which("uv")):
        pytest.skip("building a wheel needs uv")
    run(uv, "build", "--wheel", "--quiet", "--out-dir", tmp_path, ROOT)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    demo = run(*FIRSTFAULT, "demo", cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert str(tmp_path / "site") in demo.stdout
    with_no_set_up = demo.stdout.partition("with a contract")[0]
    assert "FIRST FAULT: altered_result" in with_no_set_up
    assert "FIRST FAULT: false_test_claim" in with_no_set_up
    for words in ("PASSED", "FIRST FAULT: order-id-mapped", "FIRST FAULT: refund-approved"):
        assert words in demo.stdout
    assert "FIRST FAULT: answer-is-grounded" in demo.stdout.partition("`learn` has made")[2]
    assert demo.stderr == ""


def test_the_demos_contract_is_the_documented_one():
    assert (ROOT / "service" / "firstfault" / "demo" / "support.yaml").read_bytes() == SUPPORT_CONTRACT.read_bytes()
