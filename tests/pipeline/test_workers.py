"""No trace can stop the judging of others, and contracts change under a running service."""

import signal
import sys

import pytest

from firstfault.pipeline.judge import pool
from tests.pipeline.harness.backend import eventually
from tests.pipeline.harness.traffic import facts, request, tool_span

# The real worker, with an analysis that misbehaves on a trace whose id starts with ff.
SABOTAGED = """
import os, time
from firstfault.engine.analysis import Analyser
from firstfault.pipeline.judge.worker import main
analyse = Analyser.analyse
Analyser.analyse = lambda self, trace: {} if trace.trace_id.startswith("ff") else analyse(self, trace)
main()
"""
CONTRACT = "workflow: w\nversion: {}\nchecks: [{{id: rows, at: {{tool: {}}}, expect: output.rows > {}}}]"
BAD = b"\xff" * 16


def verdicts(backend):
    return {each.trace_id[0]: facts(each)["firstfault.verdict"] for each in backend.spans("verdict")}


@pytest.mark.parametrize(
    ("sabotage", "reason", "seconds"),
    [("1 / 0", "error", 60), ("os.kill(os.getpid(), 9)", "crash", 60), ("time.sleep(600)", "timeout", 2)],
)
def test_a_trace_that_breaks_the_analysis_is_forwarded_as_unknown_and_its_neighbours_are_judged(
    serve, backend, monkeypatch, sabotage, reason, seconds
):
    monkeypatch.setattr(pool, "COMMAND", (sys.executable, "-c", SABOTAGED.format(sabotage)))
    service = serve(mode="hold", judge_timeout=seconds)
    service.send(
        request(tool_span(b"\x01" * 16, 1), tool_span(BAD, 2, 1), tool_span(BAD, 1), tool_span(b"\x02" * 16, 1))
    )
    service.wait(6)
    assert verdicts(backend) == {1: "passed", 2: "passed", 255: "unknown"}
    assert [each.parent_span_id[-1] for each in backend.spans("verdict: unknown")] == [1]
    assert (len(backend.originals()), service.metric("judge_failures", reason=reason)) == (4, 1)


def test_while_one_worker_is_stuck_intake_and_the_other_go_on_and_the_oldest_trace_shows(serve, backend, monkeypatch):
    monkeypatch.setattr(pool, "COMMAND", (sys.executable, "-c", SABOTAGED.format("time.sleep(600)")))
    service = serve(workers=2, judge_timeout=600)
    service.send(request(tool_span(BAD, 1)))
    service.wait(6, drain=False)
    service.send(request(tool_span(b"\x01" * 16, 1)))
    service.wait(6, drain=False)
    assert eventually(lambda: verdicts(backend)) == {1: "passed"}
    assert (service.metric("oldest_open_trace_age_seconds"), service.metric("judge_backlog_traces")) == (12, 1)


def test_traces_wait_for_a_worker_that_cannot_start(serve, backend, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(pool, "COMMAND", (sys.executable, "-c", "pass"))
        service = serve()
        service.send(request(tool_span(b"\x01" * 16, 1)))
        service.wait(6, drain=False)
        eventually(lambda: "did not start" in caplog.text)
    assert eventually(lambda: verdicts(backend)) == {1: "passed"}


def test_contracts_reload_on_change_or_sighup_and_a_bad_file_keeps_the_old_ones(command, backend, contract):
    path = contract(CONTRACT.format(1, "lookup", 0))
    service = command("--contracts", path, "--export", backend.http_url, "--settle", "0").ready()

    def verdict_of(number):
        service.send(request(tool_span(bytes([number]) * 16, 1)))
        return eventually(lambda: verdicts(backend).get(number))

    assert verdict_of(1) == "passed"
    path.write_text(CONTRACT.format(2, "lookup", 10))
    eventually(lambda: service.logged("contracts reloaded"))
    assert verdict_of(2) == "failed"

    path.write_text("checks: [{id: rows, att: {tool: lookup}}]")
    assert f"{path}:1: unknown key 'att'" in eventually(lambda: service.logged("not reloaded"))[0]["problem"]
    for worker in service.family()[1:]:  # Its successor must not read the bad file either.
        worker.kill()
    assert verdict_of(3) == "failed"

    service.process.send_signal(signal.SIGHUP)
    eventually(lambda: service.metric("contract_reloads", result="failed") == 2)
    assert service.metric("check_outcomes", check="rows", contract="w@1", outcome="pass") == 1
    assert service.metric("check_outcomes", check="rows", contract="w@2", outcome="fail") == 2


def test_a_check_that_matches_nothing_shows_at_zero_in_the_metrics(serve, contract):
    service = serve(contracts=[str(contract(CONTRACT.format(1, "lokup", 0)))])
    service.send(request(tool_span(b"\x01" * 16, 1)))
    service.wait(6)
    page = service.http("GET", "/metrics").body.decode()
    for outcome in ("pass", "fail", "unknown"):
        assert (
            f'firstfault_check_outcomes_total{{check="rows",check_version="1",contract="w@1",outcome="{outcome}"}} 0.0'
            in page
        )
