"""What was acknowledged survives kills, power cuts and full disks, and a buffer that cannot be used is left alone."""

import gzip
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.faults import fuzz, giants, kills, memory
from firstfault import ConfigError
from tests.pipeline.harness.backend import DOWN, Reply
from tests.pipeline.harness.traffic import facts, one_run, request, span, spans_in, tool_span
from tests.support.corpus import SUPPORT_CONTRACT

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")


@pytest.mark.parametrize(("how", "code"), [("kill", -9), ("stop", 0)])
def test_a_trace_that_is_open_when_the_process_ends_is_judged_after_the_next_start(command, backend, how, code):
    options = ("--contracts", SUPPORT_CONTRACT, "--export", backend.grpc_url, "--mode", "hold", "--settle", "0")
    _, (*early, root) = one_run()
    service = command(*options).ready()
    service.send(*early, by="grpc")
    assert getattr(service, how)() == code
    service = command(*options).ready()
    service.send(root)
    assert [each.name for each in backend.verdicts()] == ["verdict: failed"]
    assert [each.span_id for each in backend.originals()] == [each.span_id for each in spans_in(*early, root)]
    assert service.unaccounted(backend.grpc_url) == 0


@linux_only
@pytest.mark.slow
def test_kills_outages_and_a_full_disk_under_load_lose_no_span_and_change_no_finding(tmp_path):
    figures = kills.run(tmp_path, kills=5)
    assert min(figures["findings"], figures["outages"], figures["full disks that caused refusals"]) > 0


@pytest.mark.slow
def test_giant_traces_pass_while_others_keep_closing(tmp_path):
    assert giants.run(tmp_path, wide=10_000, deep=4000)["other traces"] > 0


@pytest.mark.slow
def test_open_traces_cost_little_memory_and_resume_after_a_kill(tmp_path):
    assert memory.open_traces(tmp_path, 2000)["open traces"] == 2000


def test_mutated_requests_get_the_specified_status(tmp_path):
    figures = fuzz.requests(tmp_path, 2000)
    assert min(figures[200], figures[400], figures["verdicts"]) > 100


def test_mutated_files_are_read_or_refused(tmp_path):
    assert min(fuzz.files(tmp_path, 1000).values()) > 50


def test_what_was_on_disk_at_the_last_sync_holds_every_acknowledged_span(serve, backend, tmp_path, monkeypatch):
    """A power cut, simulated: all that was written after the last sync is lost, or is garbage."""
    backend.respond = lambda *_: DOWN
    service, real_fsync, survivor = serve(), os.fsync, tmp_path / "after-the-cut"

    def fsync(descriptor):
        assert os.path.samestat(os.fstat(descriptor), (service.data_dir / "buffer.sqlite-wal").stat())
        shutil.copytree(service.data_dir, survivor, dirs_exist_ok=True)
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    _, requests = one_run()
    service.send(*requests)
    monkeypatch.undo()
    service.stop()
    with (survivor / "buffer.sqlite-wal").open("ab") as log:
        log.write(os.urandom(50_000))
    backend.respond = lambda *_: Reply()
    serve(data_dir=survivor).wait(6)
    assert (backend.originals(), len(backend.spans("fault: "))) == (spans_in(*requests), 1)


def test_a_request_is_refused_if_the_disk_does_not_confirm_it(serve, monkeypatch):
    service = serve()
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    assert service.post(request(span(os.urandom(16), 1))).status == 503


def test_a_second_process_on_one_directory_is_refused_and_the_first_goes_on(command, backend):
    first = command("--export", backend.http_url).ready()
    second = command()
    assert second.exit_code() == 2
    assert "is in use by another process" in "".join(second.stderr)
    first.send(request(span(os.urandom(16), 1)))
    first.drained()
    assert len(backend.spans()) == 1


def _sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)

    return change


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(os.urandom(100_000)), "is damaged .* Nothing was deleted"),
        (lambda path: path.write_bytes(path.read_bytes()[:40_000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:32_768].ljust(path.stat().st_size, b"x")), "is damaged"),
        (_sql("PRAGMA user_version = 4"), "has buffer format 4, and this release reads up to format 3"),
        (_sql("PRAGMA application_id = 5"), "is not a firstfault buffer"),
    ],
)
def test_a_buffer_that_cannot_be_used_gets_a_clear_error_and_is_not_changed(serve, harm, message):
    service = serve()
    service.send(*one_run()[1])
    service.stop()
    harm(path := service.data_dir / "buffer.sqlite")
    before = path.read_bytes()
    with pytest.raises(ConfigError, match=message):
        serve()
    assert path.read_bytes() == before


def test_a_buffer_written_in_format_1_still_opens(serve, backend, tmp_path):
    """It has a queued request and an expired, a closed, an open and an ordinary trace. Never regenerate it."""
    (tmp_path / "data").mkdir()
    saved = Path(__file__).with_name("buffer-format-1.sqlite.gz")
    (tmp_path / "data" / "buffer.sqlite").write_bytes(gzip.decompress(saved.read_bytes()))
    service = serve(now=2e9 + 700)
    expired, closed, still_open, ordinary = (bytes([number]) * 16 for number in (1, 2, 3, 4))
    late = [tool_span(trace_id, 5, 1, status={"code": 2}) for trace_id in (expired, closed, ordinary)]
    service.send(request(*late, span(still_open, 1)))
    service.wait(300)
    revisions = {each.trace_id: (each.name, facts(each)["firstfault.revision"]) for each in backend.spans("verdict")}
    failed, passed = "verdict: failed", "verdict: passed"
    assert revisions == {expired: (failed, 2), closed: (failed, 2), still_open: (passed, 1), ordinary: (failed, 1)}
    assert len(backend.originals()) == 4 + 2
