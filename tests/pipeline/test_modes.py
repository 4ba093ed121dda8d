"""What each mode sends on, and what our own spans look like."""

import msgspec
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from firstfault import Trace
from firstfault.files.baselines import measure_baseline
from firstfault.otlp.envelope import items_of, pack_items, resource_and_scope
from firstfault.otlp.protobuf import decode_spans
from tests.pipeline.harness.traffic import facts, logs_request, one_run, request, span, spans_in, tool_span

TRACE = b"\x07" * 16
UNKNOWN_FIELD = b"\xfa\x7f\x03new"


def exported(backend):
    return [item for body in backend.taken["traces"] for item in items_of(body)]


def test_stream_mode_forwards_requests_byte_for_byte_before_the_trace_closes(serve, backend):
    service = serve()
    _, requests = one_run()
    service.send(*(body + UNKNOWN_FIELD for body in requests))
    service.drained()
    assert b"".join(backend.taken["traces"]) == UNKNOWN_FIELD.join([*requests, b""])


def test_hold_mode_sends_each_span_once_at_closing_with_the_fault_and_verdict_marked(serve, backend):
    service = serve(mode="hold")
    _, requests = one_run()
    service.send(*requests, *requests)
    service.wait(5)
    assert (backend.spans(), service.metric("held_spans")) == ([], 2 * len(requests))
    service.wait(1)
    (finding,), originals = backend.spans("fault: "), backend.originals()
    assert len(backend.taken["traces"]) == 1
    for sent, got in zip(spans_in(*requests), originals, strict=True):
        if got.span_id == finding.parent_span_id:
            event = got.events.pop()
            assert (event.name, facts(event)["firstfault.owner"]) == ("gen_ai.evaluation.result", "order-service")
        if not got.parent_span_id:
            assert facts(got)["firstfault.verdict"] == "failed"
            got.attributes.pop()
        assert got == sent
    assert (service.metric("held_spans"), service.unaccounted(backend.http_url)) == (0, 0)


def test_findings_mode_sends_only_our_spans(serve, backend):
    service = serve(mode="findings")
    service.send(*one_run()[1], request(span(TRACE, 1)))
    service.send(logs_request({"severity_text": "INFO"}), signal="logs")
    service.wait(6)
    assert [each.name for each in backend.spans()] == ["fault: order-is-the-customers", "verdict: failed"]
    assert (backend.taken["logs"], service.unaccounted(backend.http_url)) == ([], 0)


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_unknown_fields_and_text_that_is_not_utf8_survive_at_every_level(serve, backend, mode):
    service = serve(mode=mode)
    body = request(
        span(TRACE, 1),
        tool_span(TRACE, 2, 1, result="cut: ##", status={"code": 2}),
        span(TRACE, 3, 1, values={"k##": 1}),
    )
    items = [
        ((resource + UNKNOWN_FIELD, scope + UNKNOWN_FIELD), data.replace(b"##", b"\xe2\x82") + UNKNOWN_FIELD)
        for (resource, scope), data in items_of(body)
    ]
    service.send(pack_items(items))
    service.wait(6)
    *originals, finding, verdict = exported(backend)
    assert [(origin, data[: len(sent[1])]) for (origin, data), sent in zip(originals, items, strict=True)] == items
    assert (b"fault: failed_span" in finding[1], b"verdict: failed" in verdict[1]) == (True, True)


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_an_ordinary_trace_passes_untouched_and_never_reaches_a_worker(serve, backend, mode, monkeypatch):
    monkeypatch.setattr("firstfault.pipeline.judge.pool.COMMAND", ("false",))
    service = serve(mode=mode)
    body = request(span(TRACE, 1, status={"code": 2}), span(TRACE, 2, 1))
    service.send(body)
    service.wait(400)
    assert (exported(backend), service.metric("open_traces")) == (items_of(body), 0)


def test_a_trace_that_only_mentions_an_agent_attribute_gets_no_verdict(serve, backend):
    service = serve(mode="hold")
    body = request(span(TRACE, 1, values={"db.query.text": "SELECT 'gen_ai.operation.name'"}))
    service.send(body)
    service.wait(6)
    assert exported(backend) == items_of(body)


@pytest.mark.parametrize("mode", ["stream", "findings"])
def test_our_own_spans_are_not_judged_when_they_come_back(serve, backend, mode, tmp_path):
    service = serve(mode="findings")
    service.send(*one_run()[1])
    service.wait(6)
    (ours,) = backend.taken["traces"]
    for again in (service, serve(mode=mode, data_dir=tmp_path / "next")):
        again.send(ours)
        assert again.metric("open_traces") == 0
        again.wait(400)
    assert backend.taken["traces"] == [ours] * (2 if mode == "stream" else 1)


def test_another_instance_gives_the_same_bytes_for_the_same_trace(serve, backend, tmp_path):
    _, requests = one_run("two-faults")
    for name, order in (("a", requests), ("b", requests[::-1])):
        service = serve(mode="findings", data_dir=tmp_path / name)
        service.send(*order)
        service.wait(6)
    first, second = backend.taken["traces"]
    assert first == second
    assert len({each.span_id for each in spans_in(first)}) == 3


def test_one_check_id_in_two_files_and_for_two_items_gives_distinct_spans(serve, backend, contract):
    check = "checks: [{id: small, owner: %s, at: {tool: lookup}, for_each: output.rows, expect: item < 5}]"
    files = [str(contract(check % name, f"{name}.yaml")) for name in ("one", "two")]
    service = serve(contracts=files)
    service.send(request(tool_span(TRACE, 1, result='{"rows": [7, 8]}')))
    service.wait(6)
    places = {(facts(each)["firstfault.contract"], facts(each)["firstfault.item"]) for each in backend.spans("fault")}
    assert len({each.span_id for each in backend.spans("fault")}) == len(places) == 4


def test_a_finding_span_follows_the_rules_that_make_it_work_in_each_backend(serve, backend):
    service = serve(mode="findings")
    _, requests = one_run("wrong-argument")
    whole = ExportTraceServiceRequest.FromString(b"".join(requests))
    for group in whole.resource_spans:
        group.scope_spans[0].spans[0].trace_state = "ot=th:8"
    service.send(whole.SerializeToString())
    service.wait(6)
    (finding, verdict), values = backend.spans(), facts(backend.spans()[0])
    (target,) = [each for each in spans_in(*requests) if each.span_id == finding.parent_span_id]
    assert [link.span_id for link in finding.links] == [target.span_id] == [bytes.fromhex(values["firstfault.span_id"])]
    assert target.start_time_unix_nano <= finding.start_time_unix_nano <= finding.end_time_unix_nano
    assert finding.end_time_unix_nano <= target.end_time_unix_nano
    assert (finding.kind, finding.status.code, finding.trace_state, verdict.trace_state) == (1, 0, "ot=th:8", "ot=th:8")
    assert resource_and_scope(exported(backend)[0][0])[0] == resource_and_scope(items_of(requests[0])[0][0])[0]
    assert values.items() >= {
        ("firstfault.check", "order-id-mapped"),
        ("firstfault.agent", "support"),
        ("firstfault.owner", "request-adapter"),
        ("firstfault.category", "validation_failure"),
        ("firstfault.confidence", "confirmed"),
        ("firstfault.recovered", False),
        ("firstfault.severity", "block"),
        ("firstfault.contract", "support@1"),
        ("openinference.span.kind", "EVALUATOR"),
        ("langfuse.observation.level", "WARNING"),
    }
    assert values["firstfault.symptoms"] == [f"order-is-the-customers at {target.span_id.hex()}"]
    assert facts(finding.events[0])["gen_ai.evaluation.name"] == "order-id-mapped"
    keys = [*values, *facts(verdict)]
    assert not [key for key in keys for other in keys if other.startswith(f"{key}.")]
    # Token counts, model names or session ids would change a backend's totals.
    prefixes = {"firstfault", "_firstfault", "openinference", "langfuse", "evaluations", "output"}
    assert {key.split(".")[0] for key in keys} == prefixes


def test_a_verdict_says_what_was_unknown_and_which_conventions_were_read(serve, backend):
    service = serve()
    service.send(*one_run("nocontent-healthy")[1])
    service.wait(6)
    values = facts(backend.verdicts()[0])
    assert (values["firstfault.verdict"], values["firstfault.conventions"]) == ("unknown", ["genai"])
    assert any("content not recorded" in reason for reason in values["firstfault.unknown"])


def test_with_a_saved_baseline_the_verdict_lists_anomalies_and_stays_passed(serve, backend, tmp_path):
    def taking(number, milliseconds):
        call = tool_span(bytes([number]) * 16, 1)
        call.end_time_unix_nano = call.start_time_unix_nano + milliseconds * 10**6
        return request(call)

    usual = [Trace("", decode_spans(taking(number, 10))) for number in range(1, 6)]
    (saved := tmp_path / "baseline.json").write_bytes(msgspec.json.encode(measure_baseline(usual)))
    service = serve(baseline=str(saved), contracts=[])
    service.send(taking(9, 900))
    service.wait(6)
    (verdict,) = backend.spans("verdict: passed")
    assert "run: latency_ms 900, usually 10" in facts(verdict)["firstfault.anomalies"]


def test_a_check_that_is_never_decided_shows_in_the_log_the_metrics_and_the_verdict(serve, backend, contract, caplog):
    path = contract("checks: [{id: capped, at: {tool: lookup}, within: {input.discount: {max: 5}}}]")
    caplog.set_level("INFO")
    service = serve(contracts=[str(path)])
    service.send(request(tool_span(b"\x05" * 16, 1)))
    service.wait(6)
    assert facts(backend.verdicts()[0])["firstfault.not_applied"] == ["capped: input.discount has no value"]
    assert service.metric("check_outcomes", check="capped", outcome="not_applied") == 1
    assert "check capped was never decided, though its step ran in 1 trace" in caplog.text


def test_an_info_finding_is_exported_under_a_verdict_that_passed(serve, backend, contract):
    path = contract("checks: [{id: few, at: {tool: lookup}, expect: output.rows > 5, severity: info}]")
    service = serve(contracts=[str(path)])
    service.send(request(tool_span(b"\x05" * 16, 1)))
    service.wait(6)
    (verdict,), (noted,) = backend.verdicts(), backend.spans("info")
    assert (verdict.name, noted.name) == ("verdict: passed", "info: few")
    assert "firstfault.first_check" not in facts(verdict)
