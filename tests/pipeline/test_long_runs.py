"""A run that waits is still judged, and is counted once."""

import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from firstfault import ConfigError
from firstfault.pipeline.buffer import database
from firstfault.pipeline.telemetry.rulings import MAX_RELEASES
from tests.pipeline.harness.traffic import facts, request, span, tool_span

TRACE, ERROR, REMOTE = b"\x07" * 16, {"code": 2}, 0x300
APPROVAL = """
checks:
  - {id: approved, version: 3, owner: payments, at: {tool: refund}, preceded_by: {tool: ask, where: that.output.yes}}
"""
both_modes = pytest.mark.parametrize("mode", ["stream", pytest.param("hold", marks=pytest.mark.slow)])


def verdicts(backend):
    return [(facts(each)["firstfault.verdict"], facts(each)["firstfault.revision"]) for each in backend.spans("verd")]


def invocation(number, name="lookup", **fields):
    """A call whose parent is in another process, so that it looks like a whole trace."""
    return request(tool_span(TRACE, number, 1, name, flags=REMOTE, **fields))


@both_modes
@pytest.mark.parametrize(
    ("approved", "verdict"), [pytest.param("true", "passed", marks=pytest.mark.slow), ("false", "failed")]
)
def test_a_run_that_pauses_for_hours_and_over_a_restart_is_judged_whole(
    serve, backend, contract, mode, approved, verdict
):
    settings = {"mode": mode, "contracts": [str(contract(APPROVAL))]}
    service = serve(**settings)
    service.send(request(tool_span(TRACE, 2, 1, "ask", f'{{"yes": {approved}}}')))
    service.wait(300)
    service.stop()
    service = serve(**settings, now=service.now)
    service.wait(80_000)
    assert service.metric("awaiting_traces") == 1
    service.send(request(tool_span(TRACE, 3, 1, "refund"), span(TRACE, 1)))
    service.wait(6)
    assert (verdicts(backend), len(backend.originals())) == ([("unknown", 1), (verdict, 2)], 3)
    assert facts(backend.spans("verdict")[1])["firstfault.complete"]
    assert (service.metric("awaiting_traces"), service.metric("awaiting_bytes")) == (0, 0)


@pytest.mark.slow
def test_a_trace_that_lacks_its_end_leaves_the_disk_after_await_end(serve):
    service = serve(await_end=5000)
    service.send(request(tool_span(TRACE, 2, 1, result="Zyxwvut")))

    def on_disk():
        return any(b"Zyxwvut" in path.read_bytes() for path in service.data_dir.iterdir())

    service.wait(300)
    service.wait(4990)
    assert on_disk()
    service.wait(10)
    service.wait(30)
    assert (on_disk(), service.metric("evicted_traces")) == (False, 0)


@pytest.mark.slow
def test_traces_that_await_their_end_take_a_quarter_of_the_budget_and_the_oldest_go_first(serve, backend):
    service, traces = serve(disk_budget_mib=4, fsync=False), [os.urandom(16) for _ in range(50)]
    for first in range(0, 50, 10):
        service.send(*[request(tool_span(key, 2, 1, result="x" * 100_000)) for key in traces[first : first + 10]])
        service.wait(300)
    service.wait(0)
    assert 0.9 * 2**20 < service.metric("awaiting_bytes") <= 2**20
    assert (service.metric("awaiting_traces"), service.metric("evicted_traces", state="awaiting")) == (10, 40)
    service.send(request(span(traces[0], 1), span(traces[-1], 1)))
    service.wait(6)
    assert [each.trace_id for each in backend.spans("verdict: passed")] == [traces[-1]]


def test_no_sender_is_refused_for_traces_that_await_their_end(serve, backend):
    service = serve(disk_budget_mib=4, fsync=False, mode="findings")
    service.send(*[request(tool_span(os.urandom(16), 2, 1, result="x" * 100_000)) for _ in range(9)])
    service.wait(300)
    service.send(*[request(tool_span(os.urandom(16), 2, 1, result="x" * 100_000)) for _ in range(34)])
    assert service.metric("evicted_traces", state="awaiting") > 0


@both_modes
def test_a_failure_after_retention_supersedes_a_pass(serve, backend, mode):
    service = serve(mode=mode)
    service.send(invocation(2))
    service.wait(6)
    service.wait(600)
    service.send(invocation(3, "charge", status=ERROR))
    service.stop()
    service = serve(mode=mode, now=service.now)
    service.wait(6)
    first, second = backend.spans("verdict")
    assert verdicts(backend) == [("passed", 1), ("failed", 2)]
    assert facts(second)["firstfault.supersedes"] == first.span_id.hex()
    assert (len(backend.originals()), service.unaccounted(backend.http_url)) == (2, 0)


@pytest.mark.slow
def test_nothing_that_comes_after_retention_withdraws_or_repeats_an_earlier_failure(serve, backend):
    service = serve()
    for body in (invocation(2, status=ERROR), invocation(3, "ship"), invocation(2, status=ERROR)):
        service.send(body)
        service.wait(6)
        service.wait(600)
    assert (verdicts(backend), service.metric("findings")) == ([("failed", 1)], 1)
    service.send(invocation(4, "charge", status=ERROR))
    service.wait(6)
    latest = facts(backend.spans("verdict")[-1])
    assert latest["firstfault.findings"] == [each.span_id.hex() for each in backend.spans("fault")]
    assert (len(latest["firstfault.findings"]), "firstfault.withdraws" in latest) == (2, False)


@both_modes
def test_a_step_after_retention_does_not_fail_for_lack_of_the_steps_that_were_deleted(serve, backend, contract, mode):
    service = serve(mode=mode, contracts=[str(contract(APPROVAL))])
    service.send(invocation(2, "ask", result='{"yes": true}'))
    service.wait(6)
    service.wait(600)
    service.send(invocation(3, "refund"))
    service.wait(3600)
    assert (verdicts(backend), backend.spans("fault"), len(backend.originals())) == ([("passed", 1)], [], 2)
    assert service.metric("check_outcomes", check="approved", outcome="unknown") == 1


def test_revisions_count_a_run_each_finding_and_each_outcome_once(serve, backend, contract):
    service = serve(contracts=[str(contract("checks: [{id: rows, at: {tool: '*'}, expect: output.rows > 9}]"))])
    for number in range(2, 6):
        service.send(invocation(number, f"tool{number}"))
        service.wait(6)
    value = service.metrics()
    assert (len(backend.spans("verdict")), len(backend.spans("fault"))) == (4, 4)
    assert [value(name) for name in ("verdicts", "verdict_changes", "findings", "check_outcomes")] == [1, 0, 4, 4]


def test_a_verdict_and_a_finding_that_are_withdrawn_are_counted_as_such(serve, contract):
    service = serve(contracts=[str(contract(APPROVAL))])
    service.send(request(span(TRACE, 1), tool_span(TRACE, 3, 1, "refund")))
    service.wait(6)
    service.send(request(tool_span(TRACE, 2, 1, "ask", '{"yes": true}')))
    service.wait(6)
    value, labels = service.metrics(), {"check": "approved", "check_version": "3", "owner": "payments"}
    assert (value("verdicts"), value("verdict_changes", **{"from": "failed", "to": "passed"})) == (1, 1)
    assert (value("findings", **labels), value("withdrawn_findings", **labels)) == (1, 1)


@pytest.mark.slow
def test_releases_are_bounded_and_a_quiet_one_makes_way_for_a_new_one(serve):
    def failing(release):
        return request(tool_span(os.urandom(16), 1, status=ERROR), resource={"service.version": release})

    service = serve()
    service.send(*[failing(f"v{number}") for number in range(MAX_RELEASES + 5)])
    service.wait(6)
    assert (service.metric("findings", release="v0"), service.metric("findings", release="other")) == (1, 5)
    service.wait(3600)
    service.send(failing("next"))
    service.wait(6)
    assert (service.metric("findings", release="v0"), service.metric("findings", release="next")) == (0, 1)


@pytest.fixture
def format_1(tmp_path):
    (path := tmp_path / "data" / "buffer.sqlite").parent.mkdir()
    path.write_bytes(gzip.decompress(Path(__file__).with_name("buffer-format-1.sqlite.gz").read_bytes()))
    return path


def test_a_migration_that_fails_part_way_leaves_format_1_and_the_next_start_makes_it(serve, format_1, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "_SCRIPTS", (*database._SCRIPTS, "format-2.sql"))
        with pytest.raises(ConfigError, match="already exists"):
            serve()
    with closing(sqlite3.connect(format_1)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
    assert serve(now=2e9 + 700).metric("open_traces") == 1


@pytest.mark.slow
def test_a_trace_that_format_1_closed_without_its_end_awaits_it(serve, backend, format_1):
    still_open = b"\x03" * 16
    with closing(sqlite3.connect(format_1)) as connection, connection:
        row = still_open, 2e9 + 700, b'{"revision":1,"spans":{},"faulty":{}}'
        connection.execute("INSERT INTO closed VALUES (?, 'kept', ?, 0, ?)", row)
    service = serve(now=2e9 + 700)
    service.wait(5000)
    service.send(request(span(still_open, 1)))
    service.wait(6)
    assert verdicts(backend)[-1] == ("passed", 2)
