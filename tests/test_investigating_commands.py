"""`explain` and `show`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from firstfault.otlp.span import Attributes, Event
from tests.support.commands import firstfault, scenario, trace_id_of, write_runs
from tests.support.corpus import SUPPORT_CONTRACT
from tests.support.runs import RunBuilder, source

SECRET = "swordfish"
VIEWS = [["explain"], ["explain", "--format", "html"], ["show"], ["show", "--timeline"]]


def one_call(name="fetch", **fields):
    run = RunBuilder()
    with run.agent():
        run.tool(name, {}, {}, **fields)
    return run


@pytest.fixture
def three_runs(tmp_path):
    return write_runs(tmp_path / "runs.jsonl", one_call(), one_call(error="OSError"), one_call(error="KeyError"))


def test_by_default_the_first_failed_run_is_explained_and_stderr_says_so(three_runs):
    result = firstfault("explain", three_runs)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, f"# Failed: trace {trace_id_of(1)}")
    assert "of 3 runs" in result.stderr


@pytest.mark.parametrize("command", ["explain", "show"])
def test_a_prefix_picks_a_run(three_runs, command):
    result = firstfault(command, three_runs, "--trace", "01")
    assert (trace_id_of(0) in result.stdout, result.stderr) == (True, "")


def test_all_covers_every_run_and_saves_every_report(three_runs, tmp_path):
    result = firstfault("explain", three_runs, "--all", "--save", tmp_path / "saved")
    assert result.stdout.startswith("# 2 of 3 runs failed")
    assert firstfault("explain", tmp_path / "saved", "--all").stdout == result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trace", "0"], f"3 runs match; name one with --trace: {trace_id_of(0)}, "),
        (["--trace", "ff"], "found no run with a trace id that starts with ff"),
        (["--span", "ff"], "found no run with a span id that starts with ff"),
        (["--trace", "01", "--span", "0"], "3 spans start with 0: "),
        (["--span", "0", "--timeline"], "not both"),
    ],
)
def test_a_choice_that_names_no_single_thing_is_refused(three_runs, options, message):
    result = firstfault("show", three_runs, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_a_saved_report_renders_like_its_trace(tmp_path, view):
    trace = [scenario("two-faults"), "--contracts", SUPPORT_CONTRACT]
    firstfault("explain", *trace, "--save", tmp_path / "saved.json")
    assert "order-is-the-customers" in firstfault(*view, *trace).stdout
    assert firstfault(*view, tmp_path / "saved.json").stdout == firstfault(*view, *trace).stdout


def test_a_report_from_check_explains_through_a_pipe_and_says_what_needs_the_trace():
    reports = firstfault("check", scenario("tool-error"), "--format", "json").stdout
    command = [Path(sys.executable).with_name("firstfault"), "explain", "-"]
    page = subprocess.run(command, input=reports, capture_output=True, encoding="utf-8", check=True).stdout
    assert ("## First fault: failed_span" in page, "## Key events" in page) == (True, False)
    assert "timeline, cost and efficiency findings need the trace" in page


def test_show_says_that_a_report_from_check_has_no_steps(tmp_path):
    (path := tmp_path / "reports").write_text(firstfault("check", scenario("tool-error"), "--format", "json").stdout)
    result = firstfault("show", path)
    assert (result.exit_code, "explain --save" in result.stderr) == (2, True)


def test_a_bad_line_among_reports_is_named_and_loses_nothing_else(three_runs, tmp_path):
    first, *others = firstfault("check", three_runs, "--format", "json").stdout.splitlines()
    (path := tmp_path / "reports").write_text("\n".join([first, '{"schema_version": "1"}', *others]))
    result = firstfault("explain", path, "--all")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (2, "# 2 of 3 runs failed")
    assert "reports:2: not a firstfault report: Object missing required field `trace_id`" in result.stderr


@pytest.mark.parametrize("option", ["--output", "--save"])
def test_an_input_is_never_written_over_and_an_unwritable_path_is_named(three_runs, tmp_path, option):
    before = three_runs.read_bytes()
    assert (firstfault("explain", three_runs, option, three_runs).exit_code, three_runs.read_bytes()) == (2, before)
    assert "absent/x: cannot be written" in firstfault("explain", three_runs, option, tmp_path / "absent/x").stderr


def test_the_tree_has_ids_metrics_the_fault_and_totals():
    lines = firstfault("show", scenario("retry-exhausted")).stdout.splitlines()
    assert lines[4:6] == [
        "  aff461d70bbc5111     ├─ model gpt-4.1-mini  72 ms  413 + 49 tokens  $0.000244",
        "  1cb5e910f22efe6a     ├─ tool lookup_order  144 ms  error  <- [1] FIRST FAULT: failed_span",
    ]
    assert "  Wasted on failed and repeated calls: 593 ms, 1,590 tokens, cost $0.000812" in lines


def test_the_timeline_marks_the_cause():
    lines = firstfault("show", scenario("retry-exhausted"), "--timeline").stdout.splitlines()
    assert [line.split()[2] for line in lines if line.endswith("<- CAUSE")] == ["1cb5e910f22efe6a"]


def test_a_large_tree_is_cut_unless_all_is_asked_for(tmp_path):
    run = RunBuilder()
    for number in range(200):
        run.tool("read", {"n": number}, {})
    path = write_runs(tmp_path / "large.jsonl", run)
    assert "… and 141 more spans" in firstfault("show", path).stdout
    assert firstfault("show", path, "--all").stdout.count("tool read") == 200


def test_a_span_id_finds_its_run_and_shows_the_arguments_shape_under_its_declared_name():
    printed = firstfault("show", scenario("wrong-argument"), "--span", "0DCC").stdout
    assert ('input.order_id  "cus_#####"' in printed, "asked for by  model gpt-4.1-mini" in printed) == (True, True)


@pytest.fixture
def secretive(tmp_path):
    run = RunBuilder(SECRET, context={"user.name": SECRET})
    run.root.source = source()
    run.root.source.resource["host.owner"] = SECRET
    with run.agent():
        for _ in range(3):
            run.call("read", {SECRET: SECRET}, {SECRET: SECRET})
        failed = run.call("pay", {"card": SECRET}, error="OSError", message=SECRET)
        failed.events.append(Event(SECRET, failed.end, Attributes({"exception.message": SECRET})))
        run.answer(SECRET)
    return write_runs(tmp_path / "secret.jsonl", run), [span.span_id for span in run.spans]


def test_no_view_holds_content_unless_values_are_asked_for(secretive, tmp_path):
    path, span_ids = secretive
    views = [*VIEWS, ["explain", "--save", tmp_path / "saved"], *[["show", "--span", one] for one in span_ids]]
    results = [firstfault(*view, path) for view in views]
    assert {(result.exit_code, SECRET in result.output) for result in results} == {(0, False)}
    assert SECRET not in (tmp_path / "saved").read_text()
    assert all(SECRET in firstfault("show", path, "--span", one, "--show-values").stdout for one in span_ids)


def test_values_in_a_saved_report_show_only_when_asked_for_again(secretive, tmp_path, contract):
    checks = contract("""
        checks:
          - {id: key, at: {tool: read}, expect: 'int(output.swordfish) > 0'}
          - {id: who, at: answer, expect: 'context[output] == 1'}
    """)
    saved, again = tmp_path / "saved", tmp_path / "again"
    firstfault("explain", secretive[0], "--show-values", "--save", saved)
    assert SECRET in firstfault("explain", saved, "--show-values").stdout
    firstfault("explain", secretive[0], "--show-values", "--save", saved, "--contracts", checks)
    assert SECRET not in firstfault("explain", saved, "--save", again).stdout + again.read_text()
    assert json.loads(again.read_text())["shows_values"] is False


@pytest.mark.parametrize("view", [*VIEWS, ["show", "--span", "0000000000000003", "--show-values"]], ids=" ".join)
def test_control_characters_reach_no_output(tmp_path, view):
    path = write_runs(tmp_path / "run.jsonl", one_call("a\x1b]0;x\x07\r\u202e", error="OSError", message="\x9b\u202e"))
    printed = firstfault(*view, path).stdout
    assert "x1b" in printed
    assert all(line.isprintable() for line in printed.split("\n"))


def test_check_loads_nothing_that_only_investigations_need():
    program = "import sys, firstfault.cli.check, firstfault.render.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"jinja2", "genai_prices", "firstfault.investigation.assemble"}.isdisjoint(loaded)
