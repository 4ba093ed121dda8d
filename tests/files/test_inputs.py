import os
import pty
import subprocess
import sys

from click.testing import CliRunner

from firstfault import read_traces
from firstfault.cli.main import main
from firstfault.files import progress
from tests.files.forms import FORMS, lines, request, span
from tests.support.corpus import SUPPORT_CONTRACT, TRACES

FAULTY = TRACES / "maf-latest" / "wrong-argument.jsonl.gz"


def test_a_file_named_twice_or_also_found_in_a_folder_is_read_once(tmp_path):
    (tmp_path / "a").write_bytes(lines([request(span())]))
    (tmp_path / "b").symlink_to(tmp_path / "a")
    (trace,) = read_traces([tmp_path / "a", str(tmp_path / "a"), tmp_path])
    assert len(trace.spans) == 1


def test_a_trace_split_over_files_of_different_formats_is_one_trace(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / "a").write_bytes(FORMS["protobuf"]([request(span())]))
    (tmp_path / "deeper" / "b").write_bytes(FORMS["gzip"]([request(span(spanId="22" * 8))]))
    assert [len(trace.spans) for trace in read_traces(tmp_path)] == [2]


def test_in_a_folder_other_files_are_passed_over_but_broken_traces_are_problems(tmp_path):
    files = {
        "good": lines([request(span())]),
        "notes.md": b"# Notes",
        ".hidden": b"x",
        "broken": b'{"resourceSpans": [5',
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    os.mkfifo(tmp_path / "pipe")
    problems, skipped = [], []
    assert len(list(read_traces(tmp_path, problems.append, on_skip=skipped.append))) == 1
    assert skipped == [str(tmp_path / "notes.md")]
    assert [str(problem).partition(":")[0] for problem in problems] == [str(tmp_path / "broken")]


def test_a_folder_without_traces_is_a_problem(tmp_path):
    problems = []
    list(read_traces(tmp_path, problems.append))
    (tmp_path / "notes.md").write_text("# Notes")
    list(read_traces(tmp_path, problems.append))
    assert ["holds no files" in str(problems[0]), "found no trace file" in str(problems[1])] == [True, True]


def test_log_records_alone_are_a_problem():
    problems = []
    assert not list(read_traces(TRACES / "maf-v136" / "tool-error.logs.jsonl.gz", problems.append))
    assert "log records but no spans" in str(problems[0])


def test_check_gives_the_same_for_standard_input_as_for_the_file():
    options = ["check", "--contracts", str(SUPPORT_CONTRACT), "--format", "json"]
    piped = CliRunner().invoke(main, [*options, "-"], input=FAULTY.read_bytes())
    assert (piped.exit_code, piped.stdout) == (4, CliRunner().invoke(main, [*options, str(FAULTY)]).stdout)


def test_check_judges_the_rest_and_exits_with_2_when_a_file_is_missing():
    result = CliRunner().invoke(main, ["check", "absent\x1b[2J", str(FAULTY), "--format", "json"])
    assert (result.exit_code, len(result.stdout.splitlines())) == (2, 2)
    assert result.stderr == "firstfault: absent\\x1b[2J: cannot be read: No such file or directory\n"


def test_no_progress_bar_is_drawn_without_a_terminal(monkeypatch, capfd):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    assert list(read_traces(FAULTY, progress=True))
    assert capfd.readouterr() == ("", "")


def test_a_progress_bar_is_drawn_on_a_terminal(monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    screen, device = pty.openpty()
    with (
        os.fdopen(screen, "rb", buffering=0) as shown,
        os.fdopen(device, "w") as terminal,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", terminal)
        assert list(read_traces(FAULTY, progress=True))
        assert b"Reading" in shown.read(10_000)


def test_reading_json_lines_loads_nothing_that_only_other_formats_need():
    script = (
        f"import sys, firstfault; list(firstfault.read_traces({str(FAULTY)!r}, progress=True)); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"rich", "zstandard", "sqlite3", "google.protobuf"}.isdisjoint(loaded)
