import re

import pytest
from click.testing import CliRunner

from firstfault.cli.main import main
from tests.files.forms import lines, request, span
from tests.support.corpus import SUPPORT_CONTRACT, TRACES

HEALTHY = TRACES / "maf-latest" / "healthy-test.jsonl.gz"


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), **options)


def said(result):
    return re.sub(" +", " ", result.stdout)


def with_checks(*checks):
    listed = "".join(f"  - {{id: c{number}, owner: team, {check}}}\n" for number, check in enumerate(checks))
    return f"workflow: demo\nversion: 1\nchecks:\n{listed}"


def test_doctor_names_the_framework_its_steps_and_each_checks_outcomes():
    result = run("doctor", HEALTHY, "--contracts", SUPPORT_CONTRACT)
    assert result.exit_code == 0
    for expected in (
        "20 traces",
        "Microsoft Agent Framework GenAI conventions v1.37 or later; scope agent_framework 1.23.0",
        "agent support (20)",
        "order-id-mapped 20 pass",
        "Gaps\n none",
    ):
        assert expected in said(result)
    assert "To record more" not in result.stdout


@pytest.mark.parametrize(
    ("file", "switch"),
    [
        ("maf-latest/nocontent-healthy", "ENABLE_SENSITIVE_DATA=true"),
        ("maf-v136/healthy-test", "content is in log records"),
        ("google-adk/nocontent-healthy", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ("google-adk-1/nocontent-healthy", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"),
        ("langgraph-openinference/nocontent-healthy", "OPENINFERENCE_HIDE_INPUTS"),
        ("langgraph-openllmetry/nocontent-healthy", "TRACELOOP_TRACE_CONTENT=true"),
        ("openai-agents-openinference/nocontent-healthy", "OPENINFERENCE_HIDE_INPUTS"),
        ("pydantic-ai/nocontent-healthy", "include_content=True"),
        ("strands/nocontent-healthy", "gen_ai_unredacted_attributes"),
        ("vercel-ai/nocontent-healthy", "call's `telemetry`"),
        ("vercel-ai-v6/nocontent-healthy", "call's `experimental_telemetry`"),
        ("setups/mastra-1", "hideInput"),
        ("setups/openllmetry-old", "TRACELOOP_TRACE_CONTENT=true"),
    ],
)
def test_doctor_gives_the_one_switch_that_turns_content_on(file, switch):
    (advice,) = run("doctor", TRACES / f"{file}.jsonl.gz").stdout.partition("To record more\n")[2].splitlines()
    assert switch in advice


def test_doctor_counts_the_traces_that_have_each_gap():
    result = run("doctor", TRACES / "strands" / "truncated.jsonl.gz")
    assert "2 traces at some span: its parent span is missing" in said(result)


def test_doctor_points_unknown_spans_to_the_steps_setting_and_prints_their_names_as_text():
    result = run("doctor", "-", input=lines([request(span(name="\x1b[2Jwork"))]), color=True)
    assert "\\x1b[2Jwork (1)" in result.stdout
    assert "`steps` setting" in result.stdout


def test_doctor_exits_with_2_for_a_file_that_it_cannot_read():
    result = run("doctor", "-", input=b"hello")
    assert (result.exit_code, result.stdout) == (2, "")


GOOD = "at: {tool: lookup_order}, expect: has(input.order_id)"


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        (
            [GOOD, "at: {tool: issueRefund}, expect: has(input.amount)"],
            "check c1 of demo@1 matched nothing: no step is tool issueRefund; "
            "the nearest name to 'issueRefund' is 'issue_refund'",
        ),
        (
            [GOOD, "at: {tool: lookup_order, agent: suport}, expect: has(input.order_id)"],
            "the nearest name to 'suport' is 'support'",
        ),
        ([GOOD, "at: {tool: zzz}, expect: has(input.a)"], "the traces have 4 tool names: issue_refund, lookup_order"),
        (
            [GOOD, """at: answer, for_each: 'results("issue_refnd")', expect: has(item.amount)"""],
            "refers to tool issue_refnd, which no trace has; the nearest name to 'issue_refnd' is 'issue_refund'",
        ),
        (
            ["at: {tool: lookup_ordr}, expect: has(input.order_id)"],
            "contract demo@1 applied to no trace: none has tool lookup_ordr; the nearest name",
        ),
    ],
)
def test_doctor_and_check_both_report_what_matched_nothing(contract, checks, expected):
    path = contract(with_checks(*checks))
    checked = run("check", HEALTHY, "--contracts", path, "--format", "json")
    assert expected in run("doctor", HEALTHY, "--contracts", path).stdout
    assert expected in checked.stderr
    assert (checked.exit_code, len(checked.stdout.splitlines())) == (4 if "no trace:" in expected else 0, 20)


def test_a_check_whose_condition_never_held_is_named_as_never_decided(contract):
    path = contract(with_checks("at: {tool: issue_refund}, when: input.amount < 0, expect: has(input.reason)"))
    assert "check c0 was never decided, though its step ran" in run("check", HEALTHY, "--contracts", path).stderr
    assert "c0 did not apply in" in said(run("doctor", HEALTHY, "--contracts", path))
