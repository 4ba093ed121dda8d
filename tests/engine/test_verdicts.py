"""What a verdict needs before it is `passed`, and what an `info` finding does to it."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import Analyser, Settings, Trace, load_contracts
from firstfault.dialects import registry
from firstfault.otlp.protobuf import decode_span
from firstfault.otlp.span import Emitter
from tests.pipeline.harness.traffic import span
from tests.support.commands import firstfault, trace_id_of, write_runs
from tests.support.runs import RunBuilder, judge, located, text


def test_a_run_with_no_content_and_no_decided_check_is_unknown(contract):
    run = RunBuilder()
    with run.agent():
        run.tool("pay")
    report = judge(run)
    assert (report.verdict, [one.check for one in report.unknown]) == ("unknown", ["content-recorded"])
    assert judge(run, contract("checks: [{id: c, at: {tool: pay}, expect: step.duration_ms > 0}]")).verdict == "passed"


@pytest.mark.parametrize("where", ["gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "message"])
@pytest.mark.parametrize(
    ("reason", "verdict"),
    [
        *[(one, "failed") for one in ("length", "error", "model_context_window_exceeded", "MALFORMED_FUNCTION_CALL")],
        *[(one, "failed") for one in ("RECITATION", "refusal", "FinishReason.LENGTH")],
        *[(one, "passed") for one in ("stop", "end_turn", "STOP", "stop_sequence", "completed")],
    ],
)
def test_a_reply_that_did_not_finish_fails_wherever_the_reason_is_recorded(where, reason, verdict):
    run, reply = RunBuilder(), text("assistant", "Here it is")
    if where == "message":
        run.model(reply | {"finish_reason": reason})
    else:
        run.model(reply, attributes={where: [reason] if where.endswith("s") else reason})
    assert judge(run).verdict == verdict


NOTED = "checks:\n- {id: noted, at: {tool: get_order}, expect: output.fresh, severity: info}\n"
PAID = "- {id: paid, at: {tool: pay}, expect: input.amount < 10}"


def stale_lookup():
    run = RunBuilder()
    with run.agent():
        run.lookup = run.call("get_order", {}, {"id": "ord_1001", "fresh": False})
        run.payment = run.call("pay", {"id": "ord_1001", "amount": 50}, {})
    return run


@pytest.mark.parametrize("file", [NOTED, NOTED.replace(", severity: info", "") + "policy: [{id: p, severity: info}]"])
def test_an_info_finding_is_listed_and_leaves_the_verdict_alone(contract, file):
    report = judge(stale_lookup(), contract(file))
    assert (report.verdict, report.attribution.status, report.status.behaviour) == ("passed", "no_failure", "unchecked")
    assert (len(report.findings), report.fails("warn"), report.fails("info")) == (1, False, True)


def test_an_info_finding_hides_no_fault_that_depends_on_its_step(contract):
    run = stale_lookup()
    assert located(judge(run, contract(NOTED + PAID))) == [("paid", run.payment.span_id), ("noted", run.lookup.span_id)]


@pytest.mark.parametrize("style", ["text", "markdown", "html", "junit"])
def test_no_format_calls_an_info_finding_a_fault(contract, tmp_path, style):
    runs = write_runs(tmp_path / "runs.jsonl", stale_lookup())
    result = firstfault("check", runs, "--contracts", contract(NOTED), "--format", style)
    assert (result.exit_code, "noted" in result.stdout, "FIRST FAULT" in result.stdout) == (0, True, False)


def test_accuracy_counts_an_info_finding_as_neither_a_hit_nor_an_alarm(contract, tmp_path):
    (folder := tmp_path / "runs").mkdir()
    write_runs(folder / "runs.jsonl", run := stale_lookup(), stale_lookup())
    labels = [
        {"trace_id": trace_id_of(0), "faults": [{"span_id": run.lookup.span_id}]},
        {"trace_id": trace_id_of(1), "faults": []},
    ]
    (folder / "labels.jsonl").write_text("\n".join(map(json.dumps, labels)))
    scored = json.loads(firstfault("accuracy", folder, "--contracts", contract(NOTED), "--format", "json").stdout)
    assert [miss["kind"] for miss in scored["misses"]] == ["missed"]


def test_contracts_in_subfolders_are_loaded_and_hidden_ones_are_not(contract, tmp_path):
    for folder in ("payments/eu", "orders", ".git"):
        (tmp_path / folder).mkdir(parents=True)
        contract(NOTED, f"{folder}/checks.yaml")
    (tmp_path / "orders" / "loop").symlink_to(tmp_path)
    assert [one.label for one in load_contracts(tmp_path)] == ["orders/checks@1", "payments/eu/checks@1"]


KEYS = [
    *[key for key, _ in registry._BY_KEY],
    *("mcp.method.name", "gen_ai.tool.name", "gen_ai.agent.name", "gen_ai.request.model", "gen_ai.system"),
    *("agent_name", "agent.name", "tool.name", "tool_name", "executor.id", "workflow.id", "message.type", "acme.step"),
    *("gcp.vertex.agent.tool_call_args", "gen_ai.handoff.to_agent", "llm.model_name", "edge_group.id", "http.route"),
]
NAMES = [
    *("work", "running tool", "agent run", "call_llm", "agent_run [a]", "execute_tool t", "invoke_agent a", "chat m"),
    *("executor.process e", "edge_group.process", "message.send", "workflow.run", "claude_code.tool", "Agent.run"),
    *("handoff to b", "pay order", "acme tool"),
]
VALUES = ["execute_tool", "chat", "invoke_agent", "TOOL", "LLM", "tool", "tools/call", "ai.toolCall", "tool_call", "x"]


@pytest.fixture(scope="module")
def analyser(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefilter") / "spans.yaml"
    path.write_text("checks: [{id: c, at: {span: 'pay *'}, expect: 'true'}]")
    steps = {"steps": [{"kind": "tool", "span": "acme *"}, {"kind": "agent", "attributes": {"acme.step": "x"}}]}
    return Analyser(load_contracts(path), msgspec.convert(steps, Settings))


@pytest.mark.parametrize("scope", ["app", *registry._BY_SCOPE])
def test_the_prefilter_passes_every_span_with_one_telling_key_that_would_be_judged(analyser, scope):
    judged = 0
    for name in NAMES:
        for key in KEYS:
            data = span(b"\x01" * 16, 1, name=name, values={key: "x"}).SerializeToString()
            if not analyser.may_concern(data):
                assert not is_judged(analyser, data, scope), (name, key)
            judged += name == "work" and is_judged(analyser, data, scope)
    assert judged


@settings(max_examples=400)
@given(
    st.sampled_from(["app", *registry._BY_SCOPE]),
    st.sampled_from(NAMES),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3),
)
def test_the_prefilter_never_rejects_a_span_that_would_be_judged(analyser, scope, name, values):
    data = span(b"\x01" * 16, 1, name=name, values=values).SerializeToString()
    assert analyser.may_concern(data) or not is_judged(analyser, data, scope)


def is_judged(analyser, data, scope):
    return analyser.check(Trace("01" * 16, [decode_span(data, Emitter.of({}, scope))])).judged
