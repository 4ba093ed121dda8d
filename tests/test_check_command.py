import json

import pytest
from click import unstyle
from click.testing import CliRunner

import firstfault
from firstfault.cli.main import main
from firstfault.render.text import render
from proto.compile import TARGET, compile_views
from tests.support.commands import write_runs
from tests.support.corpus import SUPPORT_CONTRACT, TRACES
from tests.support.long_runs import SHAPES
from tests.support.runs import RunBuilder


def check(scenario, *options):
    path = TRACES / "maf-latest" / f"{scenario}.jsonl.gz"
    return CliRunner().invoke(main, ["check", str(path), "--contracts", str(SUPPORT_CONTRACT), *options])


def test_text_shows_the_tree_the_fault_its_owner_evidence_symptoms_and_limits():
    assert check("wrong-argument").stdout.startswith("""\
FAILED  trace 05e27242d38a4f2ae58ad2c62fc0d1a7  (5 spans, against support@1)

  support.request  151 ms
  └─ agent support  151 ms
     ├─ model gpt-4.1-mini  71 ms
     ├─ tool lookup_order  20 ms  <- [1] FIRST FAULT: order-id-mapped
     └─ model gpt-4.1-mini  58 ms

  [1] FIRST FAULT: order-id-mapped  (confirmed, block, validation_failure)
      at        tool lookup_order (span 0dcc1e03dd07fc5f), in support
      owner     request-adapter
      evidence  input.order_id is "cus_#####", expected "ord_#####" from context["app.order_id"]; \
it is the value of another field, app.customer_id
      symptoms  order-is-the-customers at tool lookup_order (span 0dcc1e03dd07fc5f)

  Not established
    - Why it broke.""")


def test_json_is_one_line_for_each_trace_with_the_documented_fields():
    reports = [json.loads(line) for line in check("wrong-argument", "--format", "json").stdout.splitlines()]
    assert [(r["schema_version"], r["verdict"], r["complete"], r["unknown"]) for r in reports] == [
        ("1", "failed", True, [])
    ] * 2
    assert reports[0]["conventions"] == ["genai"]
    assert (
        reports[0]["findings"][0].items()
        >= {
            "check": "order-id-mapped",
            "span_id": "0dcc1e03dd07fc5f",
            "agent": "support",
            "agent_id": "support-agent",
            "owner": "request-adapter",
            "category": "validation_failure",
            "confidence": "confirmed",
            "recovered": False,
            "severity": "block",
            "symptoms": [{"check": "order-is-the-customers", "span_id": "0dcc1e03dd07fc5f"}],
        }.items()
    )


@pytest.mark.parametrize(
    ("scenario", "options", "code"),
    [
        ("healthy-test", [], 0),
        ("truncated", [], 0),
        ("tool-error", [], 4),
        ("tool-error", ["--fail-on", "never"], 0),
        ("recovered-retry", [], 0),
        ("recovered-retry", ["--fail-on", "warn"], 4),
        ("absent", [], 2),
        ("healthy-test", ["--contracts", "absent.yaml"], 2),
    ],
)
def test_the_exit_code_tells_a_failed_gate_from_bad_input(scenario, options, code):
    assert check(scenario, *options).exit_code == code


def text_of(trace):
    analysis = firstfault.Analyser().analyse(trace)
    return render(analysis.report, analysis.run)


def test_control_characters_in_a_trace_are_spelled_out():
    run = RunBuilder()
    with run.agent("a\x1b]0;title\x07"):
        run.tool("x\nPASSED\u202e", {}, error="OSError")
    text = unstyle(text_of(run.trace()))
    assert all(line.isprintable() for line in text.split("\n"))
    assert "tool x\\nPASSED\\u202e" in text


@pytest.mark.parametrize("shape", ["nested", "retries", "workflow"])
def test_the_text_of_a_huge_run_stays_short(shape):
    assert len(text_of(SHAPES[shape](6000)[0]).splitlines()) < 200


def test_every_exported_name_resolves():
    assert [getattr(firstfault, name).__name__ for name in firstfault.__all__] == firstfault.__all__


def test_the_shipped_descriptors_are_those_of_the_proto_files(tmp_path):
    compile_views(tmp_path / "views.binpb")
    assert (tmp_path / "views.binpb").read_bytes() == TARGET.read_bytes()


@pytest.mark.parametrize(("style", "opening"), [("markdown", "# "), ("html", "<!doctype html>")])
def test_a_document_format_names_the_fault_and_still_fails_the_gate(style, opening):
    result = check("wrong-argument", "--format", style)
    assert result.stdout.lower().startswith(opening)
    assert (result.exit_code, "request-adapter" in result.stdout) == (4, True)


@pytest.mark.parametrize("command", ["check", "show", "doctor"])
def test_redirected_output_is_whole_in_an_encoding_that_lacks_its_characters(tmp_path, command):
    run = RunBuilder()
    run.tool("支払い", {"a": 1}, error="Declined")
    arguments = [command, str(write_runs(tmp_path / "runs.jsonl", run))]
    result = CliRunner(charset="cp1252").invoke(main, arguments, catch_exceptions=False)
    assert r"\u652f\u6255\u3044" in result.stdout
    assert command == "doctor" or "`- tool" in result.stdout
