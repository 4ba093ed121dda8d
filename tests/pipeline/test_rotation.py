"""The default export keeps as many whole runs as it can, and says when it deletes some."""

import gzip
import os

import pytest

from firstfault import read_traces
from firstfault.pipeline.export import destinations
from tests.pipeline.harness.traffic import request, span


@pytest.fixture
def small(serve, monkeypatch):
    monkeypatch.setattr(destinations, "DEFAULT_FILES_BYTES", 80_000)
    return lambda: serve(export=[], fsync=False)


def send_runs(service, count, text):
    """Each request has the end of one run and the beginning of the next, so every rotation cuts one."""
    for number in range(1, count + 2):
        parts = [span(number.to_bytes(16), 2, 1, text())] if number <= count else []
        parts += [span((number - 1).to_bytes(16), 1)] if number > 1 else []
        service.send(request(*parts))
        service.drained()


def test_rotated_files_are_compressed_so_more_than_the_limit_can_be_read_back(small):
    service = small()
    send_runs(service, 12, lambda: "a refund " * 1000)
    folder = service.data_dir / "export"
    assert {path.name for path in folder.iterdir()} == {"otlp.jsonl", *[f"otlp.{n}.jsonl.gz" for n in range(1, 6)]}
    assert [len(trace.spans) for trace in read_traces([folder])] == [2] * 12
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_the_oldest_runs_are_deleted_whole_counted_and_logged(small, caplog):
    service = small()
    send_runs(service, 24, lambda: os.urandom(4000).hex())
    folder = service.data_dir / "export"
    sizes = {int(trace.trace_id, 16): len(trace.spans) for trace in read_traces([folder])}
    assert sizes == dict.fromkeys(range(min(sizes), 25), 2)
    assert 1 < min(sizes) < 15
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 80_000
    assert service.metric("deleted_files", folder="export") > 0
    assert "the oldest exported runs were deleted" in caplog.text


def test_files_that_an_earlier_release_or_a_crash_left_uncompressed_are_kept_and_compressed(small):
    service = small()
    send_runs(service, 1, str)
    service.stop()
    folder = service.data_dir / "export"
    lines = (folder / "otlp.jsonl").replace(folder / "otlp.1.jsonl").read_bytes()
    (folder / ".otlp.jsonl.part").write_bytes(b"half")
    send_runs(small(), 1, str)
    assert {path.name for path in folder.iterdir()} == {"otlp.jsonl", "otlp.1.jsonl.gz"}
    assert gzip.decompress((folder / "otlp.1.jsonl.gz").read_bytes()) == lines
