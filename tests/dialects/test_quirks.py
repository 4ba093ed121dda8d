"""Quirks that the captured traces do not show, in spans written after each framework's source or documentation."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import Analyser, Settings, StepMapping, Trace
from firstfault.dialects.messages import unwrap_blocks
from firstfault.doctor.survey import Survey
from firstfault.otlp.span import Attributes, Event
from firstfault.run.step import TOOL
from firstfault.values.content import NOT_RECORDED, UNNAMED
from tests.support.corpus import SETUPS, labelled, support_analyser
from tests.support.runs import RunBuilder, judge, located, source, text

ADK = source(scope="gcp.vertex.agent")
CAPTURED = [trace for label, trace in labelled(SETUPS) if label["scenario"] in ("healthy", "transfer", "paused")]
KEYS = "role parts content type text name id result response toolCalls message args kwargs update graph goto".split()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 1) | st.sampled_from(["", "user", "text", "tool_call", "{"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)


def tools(run, **options):
    return Analyser(settings=Settings(**options)).analyse(run.trace()).run.all(TOOL)


@pytest.mark.parametrize(
    ("arguments", "result", "expected"),
    [
        ("{}", "{}", (NOT_RECORDED, NOT_RECORDED)),
        ("{}", '{"result": [1]}', ({}, [1])),
        ('{"a": 1}', "{}", ({"a": 1}, {})),
        ('{"a": 1}', '{"result": "<not specified>"}', ({"a": 1}, NOT_RECORDED)),
    ],
)
def test_adk_placeholders_are_told_from_empty_values(arguments, result, expected):
    run = RunBuilder()
    recorded = {"gcp.vertex.agent.tool_call_args": arguments, "gcp.vertex.agent.tool_response": result}
    run.add("execute_tool list", {"gen_ai.operation.name": "execute_tool", **recorded}, origin=ADK)
    assert [(tool.input, tool.output) for tool in tools(run)] == [expected]


def test_an_adk_call_that_a_person_rejects_is_no_fault():
    run = RunBuilder()
    run.tool("pay", {}, {"error": "This tool call is rejected."}, origin=ADK)
    assert (judge(run).verdict, tools(run)[0].succeeded) == ("passed", False)


def test_calls_that_adk_retells_from_an_earlier_turn_make_the_history_unrecorded():
    run = RunBuilder("Yes", history=[text("user", "Refund it"), text("user", "For context: [a] called tool `approve`")])
    run.answer("Done", origin=ADK)
    assert Analyser().analyse(run.trace()).run.history.unrecorded


@pytest.mark.parametrize(
    ("child", "attributes", "blamed"),
    [
        ("execution", {"success": True}, False),
        ("execution", {"success": False}, True),
        ("blocked_on_user", {"decision": "reject"}, False),
    ],
)
def test_a_claude_code_tool_fails_only_when_its_execution_does(child, attributes, blamed):
    run = RunBuilder()
    with (
        run.inside(run.add("claude_code.interaction")),
        run.inside(run.add("claude_code.tool", {"tool_name": "Bash"})) as tool,
    ):
        tool.events = [Event("tool.output", 1, Attributes({"output": "done"}))]
        run.add(f"claude_code.tool.{child}", attributes)
    assert located(judge(run)) == [("failed_span", tool.span_id)] * blamed
    assert [(step.name, step.output) for step in tools(run)] == [("Bash", "done")]


def test_mcp_spans_merge_with_a_tool_that_has_the_servers_name_in_front():
    run = RunBuilder()
    call = {"mcp.method.name": "tools/call"}
    with run.inside(run.tool("shop_lookup", {"id": 1}, "found")), run.inside(run.add("MCP send tools/call", call)):
        run.add("tools/call lookup", call | {"error.type": "tool_error"}, origin=source("server"))
    assert [(tool.name, tool.error) for tool in tools(run)] == [("shop_lookup", "tool_error")]


def test_an_mcp_server_that_lacks_an_optional_method_is_no_fault():
    run = RunBuilder()
    with run.agent():
        run.add("prompts/list", {"mcp.method.name": "prompts/list", "error.type": "-32601"}, failed=True)
        run.answer("Hello")
    assert judge(run).verdict == "passed"


@pytest.mark.parametrize(("shown", "expected"), [("5", 5), ('{"result": 5}', {"result": 5})])
def test_mcp_structured_content_loses_only_a_wrapper_that_the_server_added(shown, expected):
    assert unwrap_blocks({"content": [{"type": "text", "text": shown}], "structuredContent": {"result": 5}}) == expected


def test_positional_arguments_of_a_decorated_function_are_unnamed_not_wrong():
    run = RunBuilder()
    run.add("pay.tool", {"traceloop.span.kind": "tool", "traceloop.entity.input": '{"args": [1], "kwargs": {"b": 2}}'})
    assert tools(run)[0].input is UNNAMED


def test_a_pydantic_output_tool_is_the_answer_under_any_name():
    run = RunBuilder()
    offered = json.dumps({"output_tools": [{"name": "give", "outer_typed_dict_key": "response"}]})
    reply = {"role": "assistant", "parts": [{"type": "tool_call", "name": "give", "arguments": {"response": [1, 2]}}]}
    run.model(reply, attributes={"model_request_parameters": offered}, origin=source(scope="pydantic-ai"))
    analysis = Analyser().analyse(run.trace())
    assert (analysis.run.answer[0].output, analysis.report.complete) == ([1, 2], True)


def test_a_workflow_that_resumes_on_a_response_has_an_unrecorded_history():
    run = RunBuilder()
    run.add("executor.process review", {"executor.id": "review", "message.type": "MessageType.RESPONSE"})
    assert Analyser().analyse(run.trace()).run.history.unrecorded


def test_mapped_spans_become_steps():
    run = RunBuilder()
    run.add("action.run", {"action": "pay", "sent": '{"amount": 5}', "got": "ok"})
    mapping = StepMapping(kind="tool", span="action.*", name_from="action", input_from="sent", output_from="got")
    assert [(tool.name, tool.input, tool.output) for tool in tools(run, steps=(mapping,))] == [
        ("pay", {"amount": 5}, "ok")
    ]


@pytest.mark.parametrize("trace", CAPTURED, ids=range(len(CAPTURED)))
def test_losing_any_one_span_of_a_healthy_run_confirms_nothing(trace):
    for lost in trace.spans:
        report = support_analyser().check(Trace(trace.trace_id, [s for s in trace.spans if s is not lost], trace.logs))
        assert not [finding for finding in report.findings if finding.confidence == "confirmed"], lost.name


@settings(max_examples=300)
@given(st.integers(0, len(CAPTURED) - 1), st.randoms(use_true_random=False), JSON, st.booleans())
def test_no_value_in_any_attribute_crashes_a_dialect(number, random, value, as_text):
    trace, wrong = CAPTURED[number], json.dumps(value) if as_text else value
    spared = random.randrange(3)
    spans = [
        msgspec.structs.replace(
            span,
            attributes=Attributes({k: wrong if (len(k) + n) % 3 == spared else v for k, v in span.attributes.items()}),
        )
        for n, span in enumerate(trace.spans)
    ]
    survey = Survey(())
    survey.add(support_analyser().analyse(Trace(trace.trace_id, spans, trace.logs)))  # This reads all the content.
    assert survey.spans == len(spans)


@pytest.mark.parametrize("key", ["error.type", "agenticlens.error_type"])
def test_a_declared_error_counts_without_a_status_or_an_event(key):
    run = RunBuilder()
    run.add("execute_tool lookup", {"gen_ai.operation.name": "execute_tool", key: "TimeoutError"})
    assert [tool.error for tool in tools(run)] == ["TimeoutError"]
