"""When a trace closes, and what a late span does to it."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault.config.service import Config
from firstfault.pipeline.buffer import bystanders
from firstfault.pipeline.buffer.closing import OpenTrace, OpenTraces
from firstfault.pipeline.receive.batch import read_batch
from tests.pipeline.harness.backend import DOWN, Reply, eventually
from tests.pipeline.harness.traffic import attributes, facts, logs_request, one_run, request, span, spans_in, tool_span

TRACE = b"\x07" * 16
ERROR = {"code": 2}


def said(backend):
    return [(each.name, facts(each)["firstfault.revision"]) for each in backend.spans(("verdict", "fault", "recov"))]


@pytest.mark.parametrize("minutes", [0, 20])
def test_a_short_run_and_one_with_4_minute_silences_both_close_one_settle_after_the_root(serve, backend, minutes):
    service = serve()
    for number in range(2, 3 + minutes // 4):
        service.send(request(tool_span(TRACE, number, 1)))
        service.wait(240 if minutes else 1)
    service.send(request(span(TRACE, 1)))
    service.wait(5.9)
    assert not backend.spans("verdict")
    service.wait(0.2)
    (verdict,) = backend.spans("verdict")
    assert (verdict.name, facts(verdict)["firstfault.close_reason"]) == ("verdict: passed", "settled")


def test_a_root_that_ends_before_its_work_does_not_close_the_trace(serve, backend):
    service = serve()
    service.send(request(span(TRACE, 1), tool_span(TRACE, 3, 2)))
    service.wait(240)
    assert not backend.spans("verdict")
    service.send(request(span(TRACE, 2, 1)))
    service.wait(6)
    assert said(backend) == [("verdict: passed", 1)]


def test_a_span_with_a_remote_parent_is_a_root_and_the_sampled_flag_is_not_needed(serve, backend):
    service = serve()
    service.send(request(tool_span(TRACE, 2, 1, flags=0x300)))
    service.wait(6)
    assert said(backend) == [("verdict: passed", 1)]


def test_half_a_trace_at_each_of_two_instances_loses_nothing_and_confirms_nothing(serve, backend, tmp_path):
    _, requests = one_run("healthy-test")
    for half in (0, 1):
        service = serve(data_dir=tmp_path / str(half))
        service.send(*requests[half::2])
        service.wait(300)
    assert sorted(each.span_id for each in backend.originals()) == sorted(each.span_id for each in spans_in(*requests))
    assert said(backend) == [("verdict: unknown", 1)] * 2
    assert service.metric("closed_traces", reason="idle") + service.metric("closed_traces", reason="settled") == 1


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_ordinary_spans_that_came_minutes_before_any_agent_span_are_part_of_its_trace(
    serve, backend, mode, monkeypatch
):
    monkeypatch.setattr(bystanders, "GENERATION_TRACES", 3)
    service = serve(mode=mode)
    service.send(request(span(TRACE, 1), *(span(os.urandom(16), 1) for _ in range(3))))
    service.wait(100)
    service.send(request(span(TRACE, 2, 1, status=ERROR)))
    service.wait(100)
    service.stop()
    service = serve(mode=mode, now=service.now)
    service.send(request(tool_span(TRACE, 3, 1)))
    service.wait(6)
    (verdict,) = backend.spans("verdict")
    assert (facts(verdict)["firstfault.span_count"], facts(verdict)["firstfault.complete"]) == (3, True)
    assert len(backend.originals()) == 6


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_a_late_span_reopens_the_trace_even_after_a_restart_and_only_what_changed_is_exported(serve, backend, mode):
    service = serve(mode=mode)
    service.send(request(span(TRACE, 1), tool_span(TRACE, 2, 1, "pay", status=ERROR)))
    service.wait(6)
    service.send(request(span(TRACE, 5, 1)))
    service.wait(500)
    assert said(backend) == [("fault: failed_span", 1), ("verdict: failed", 1)]
    service.stop()
    service = serve(mode=mode, now=service.now)
    service.send(request(tool_span(TRACE, 3, 1, "ship", status=ERROR)))
    service.wait(6)
    assert said(backend)[2:] == [("fault: failed_span", 2), ("verdict: failed", 2)]
    first, second = backend.spans("verdict")
    assert facts(second)["firstfault.supersedes"] == first.span_id.hex()
    assert facts(second)["firstfault.findings"] == [each.span_id.hex() for each in backend.spans("fault")]
    assert sorted(int.from_bytes(each.span_id) for each in backend.originals()) == [1, 2, 3, 5]


def test_a_finding_that_a_late_span_disproves_is_withdrawn(serve, backend):
    service = serve()
    service.send(request(span(TRACE, 1), tool_span(TRACE, 2, 1, status=ERROR)))
    service.wait(6)
    service.send(request(tool_span(TRACE, 3, 2, "inner", status=ERROR)))
    service.wait(6)
    (wrong, right), verdict = backend.spans("fault"), backend.spans("verdict")[-1]
    assert (wrong.parent_span_id[-1], right.parent_span_id[-1]) == (2, 3)
    assert facts(verdict)["firstfault.withdraws"] == [wrong.span_id.hex()]


def test_late_log_records_are_forwarded_and_revise_the_verdict(serve, backend):
    service = serve()
    service.send(request(span(TRACE, 1), tool_span(TRACE, 2, 1, status=ERROR)))
    service.wait(6)
    record = {"trace_id": TRACE, "span_id": (2).to_bytes(8), "attributes": attributes({"exception.type": "Timeout"})}
    service.send(logs_request(record), signal="logs")
    service.wait(6)
    before, after = backend.spans("fault")
    assert "Timeout" in facts(after)["firstfault.evidence"]
    assert facts(after)["firstfault.supersedes"] == before.span_id.hex()
    assert backend.taken["logs"] == [logs_request(record)]


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_after_retention_a_span_that_is_not_an_agents_is_forwarded_and_not_judged(serve, backend, mode):
    service = serve(mode=mode)
    service.send(request(tool_span(TRACE, 1)))
    service.wait(6)
    service.wait(600)
    service.stop()
    service = serve(mode=mode, now=service.now)
    service.send(request(span(TRACE, 9, 1, flags=0x300, status=ERROR)))
    service.wait(3600)
    assert (said(backend), len(backend.originals())) == ([("verdict: passed", 1)], 2)


def test_a_trace_that_never_goes_quiet_is_judged_at_its_age_limit_and_others_close_on_time(serve, backend):
    service = serve(max_age=12)
    other = b"\x08" * 16
    service.send(request(span(TRACE, 1), tool_span(other, 1)))
    for number in range(2, 6):
        service.send(request(tool_span(TRACE, number, 1)))
        service.wait(5)
        assert any(each.trace_id == other for each in backend.spans("verdict")) == (number > 2)
    verdict = backend.spans("verdict")[-1]
    assert (verdict.name, facts(verdict)["firstfault.close_reason"]) == ("verdict: unknown", "max_age")
    service.wait(6)
    assert said(backend)[-1] == ("verdict: passed", 2)


@pytest.mark.parametrize("mode", ["stream", "hold"])
@pytest.mark.parametrize(
    ("limit", "reason"), [({"max_trace_spans": 4}, "span_limit"), ({"max_trace_mib": 0.006}, "byte_limit")]
)
def test_a_trace_over_a_limit_is_forwarded_whole_and_nothing_is_concluded_from_absence(
    serve, backend, mode, limit, reason
):
    service = serve(mode=mode, **limit)
    _, requests = one_run("approval-mismatch")
    first = [body for body in requests if spans_in(body)[0].name.endswith(("request", "support", "issue_refund"))]
    service.send(b"".join([*reversed(first), *(body for body in requests[:4] if body not in first)]))
    service.send(*(body for body in requests[4:] if body not in first))
    service.wait(300)
    (verdict,) = backend.spans("verdict")
    assert (verdict.name, facts(verdict)["firstfault.close_reason"]) == ("verdict: unknown", reason)
    assert "only partly checked" in facts(verdict)["firstfault.gaps"][0]
    assert (len(backend.originals()), service.unaccounted(backend.http_url)) == (len(requests), 0)


def test_a_trace_does_not_go_idle_while_an_outage_makes_us_refuse_its_other_spans(serve, backend):
    backend.respond = lambda *_: DOWN
    service = serve(disk_budget_mib=1, mode="stream")
    service.send(request(tool_span(TRACE, 2, 1)))
    eventually(lambda: service.metric("export_retries"))
    service.send(request(span(os.urandom(16), 1, name="x" * 2_000_000)))
    for _ in range(4):
        assert service.post(request(span(TRACE, 1))).status == 503
        service.wait(200, drain=False)
    backend.respond = lambda *_: Reply()
    eventually(lambda: service.post(request(span(TRACE, 1))).status == 200)
    service.wait(6)
    assert said(backend) == [("verdict: passed", 1)]


STEPS = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 4), st.sampled_from([0, 1, 5, 7, 299, 301])), max_size=30)


@given(STEPS)
def test_a_trace_is_due_exactly_when_it_has_been_quiet_for_long_enough(steps):
    config = Config(max_age=1e6)
    traces, now = OpenTraces(config), 1e9
    heard, spans = {}, {}
    for trace_number, number, pause in steps:
        trace_id = trace_number.to_bytes(16)
        trace = traces.by_id.get(trace_id) or OpenTrace(now)
        trace.absorb(read_batch("traces", request(span(trace_id, number, number - 1))).traces[trace_id], config)
        traces.heard(trace_id, trace, now)
        heard[trace_id] = now
        spans.setdefault(trace_id, set()).add(number)
        now += pause
        traces.advance(now)
        whole = {key: len(numbers) == max(numbers) for key, numbers in spans.items()}
        due = {
            key: "settled" if whole[key] else "idle" for key in spans if now - heard[key] >= (6 if whole[key] else 300)
        }
        assert dict(traces.take(10, 10**9)) == due
        for key in due:
            traces.finish(key)
            del spans[key]
        assert traces.by_id.keys() == spans.keys()


def test_a_span_that_comes_while_its_trace_is_being_judged_has_it_judged_again_afterwards():
    traces = OpenTraces(Config())
    traces.heard(TRACE, OpenTrace(1e9, rooted=True), 1e9)
    traces.advance(1e9 + 6)
    assert traces.take(10, 10) == [(TRACE, "settled")]
    traces.heard(TRACE, traces.by_id[TRACE], 1e9 + 7)
    traces.advance(1e9 + 13)
    assert traces.take(10, 10) == []
    traces.finish(TRACE)
    assert traces.take(10, 10) == [(TRACE, "settled")]
