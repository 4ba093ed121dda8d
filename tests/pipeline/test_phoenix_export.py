"""`phoenix+http://` against a backend that misbehaves on request. tests/ecosystem has the real Phoenix."""

import json
import ssl
from collections import Counter

import pytest
import trustme

from firstfault.pipeline.export.phoenix_annotations import annotations_in
from tests.pipeline.harness.backend import DOWN, Backend, Reply, eventually
from tests.pipeline.harness.destinations import verdicts
from tests.pipeline.harness.traffic import one_run, request, span, spans_in, tool_span

TRACE, ERROR = b"\x07" * 16, {"code": 2}
NOT_YET = Reply(404, body=b"Spans with IDs 02 do not exist.")


class Phoenix(Backend):
    def __init__(self, **options):
        super().__init__(**options)
        self.taken |= {"span_annotations": [], "trace_annotations": []}
        self.calls = Counter()
        self.stored = self.queued = Reply()
        """Its answers to annotations that are to be stored at once, and to those for its queue."""
        self.respond = self._respond

    def _respond(self, route, _):
        if not route.endswith("_annotations"):
            return Reply() if route == "traces" else Reply(405)
        way = "stored" if "sync=true" in self.headers["path"] else "queued"
        reply = getattr(self, way)
        self.calls[way] += 1
        return reply

    def posted(self):
        bodies = self.taken["trace_annotations"] + self.taken["span_annotations"]
        return [each for body in bodies for each in json.loads(body)["data"]]

    def labels(self):
        """What stands, after each has replaced any with its target, name and identifier."""
        latest = {(each.get("span_id"), each["name"], each["identifier"]): each for each in self.posted()}
        return {(int(at or "0", 16), name): each["result"]["label"] for (at, name, _), each in latest.items()}


@pytest.fixture
def phoenix():
    with Phoenix() as running:
        yield running


def to(phoenix, **settings):
    return [{"url": f"phoenix+{phoenix.http_url}", "name": "phoenix", "timeout": 3600} | settings]


def failed_run(trace_id=TRACE):
    return request(span(trace_id, 1), tool_span(trace_id, 2, 1, status=ERROR))


def test_the_spans_arrive_unchanged_and_the_verdict_and_finding_become_annotations(serve, phoenix):
    service = serve(export=[f"phoenix+{phoenix.http_url}"])
    trace_id, requests = one_run("wrong-argument")
    service.send(*requests)
    service.wait(6)
    (finding,) = phoenix.spans("fault: ")
    faulty = finding.parent_span_id.hex()
    assert phoenix.originals() == spans_in(*requests)
    assert [(a.get("trace_id") or a["span_id"], a["name"], a["result"]["label"]) for a in phoenix.posted()] == [
        (trace_id.hex(), "verdict", "failed"),
        (trace_id.hex(), "verdict_cause", "order-id-mapped"),
        (faulty, "fault", "order-id-mapped"),
        (faulty, "owner", "request-adapter"),
    ]
    assert all('input.order_id is "cus_#####"' in each["result"]["explanation"] for each in phoenix.posted()[:3])
    assert service.unaccounted(f"phoenix+{phoenix.http_url}") == 0


@pytest.mark.parametrize("reply", [NOT_YET, Reply(500), DOWN, Reply(401)], ids=lambda reply: reply.http)
def test_annotations_that_are_not_taken_outlast_a_restart_and_hold_up_no_other_destination(
    serve, phoenix, backend, reply
):
    phoenix.stored, export = reply, [*to(phoenix), backend.http_url]
    service = serve(export=export)
    service.send(failed_run())
    service.wait(6, drain=False)
    eventually(lambda: phoenix.calls["stored"] >= 3)
    service.send(request(span(b"\x08" * 16, 9, name="later")))
    eventually(lambda: backend.spans("later"))
    service.stop()
    assert phoenix.posted() == []
    phoenix.stored = Reply()
    serve(export=export, now=service.now).drained()
    assert phoenix.labels().items() >= {((0, "verdict"), "failed"), ((2, "fault"), "failed_span")}
    assert phoenix.calls["queued"] == 0


def test_a_span_that_never_comes_costs_one_wait_and_its_annotations_go_to_phoenixs_queue(serve, phoenix):
    phoenix.stored = NOT_YET
    service = serve(export=to(phoenix, timeout=2))
    service.send(failed_run())
    service.wait(6)
    waits = phoenix.calls["stored"]
    service.send(failed_run(b"\x08" * 16))
    service.wait(6)
    assert phoenix.calls["stored"] == waits > 0
    assert {each.get("trace_id") for each in phoenix.posted()} == {None, TRACE.hex(), "08" * 16}
    assert service.metric("dropped_items") == 0


def test_a_backend_with_no_annotations_is_an_outage_and_nothing_is_dropped(serve, phoenix):
    phoenix.stored = phoenix.queued = Reply(404)
    service = serve(export=to(phoenix, timeout=2))
    service.send(failed_run())
    service.wait(6, drain=False)
    eventually(lambda: phoenix.calls["queued"] >= 3)
    value = service.metrics()
    assert (value("queued_items") > 0, value("dropped_items")) == (True, 0)


@pytest.mark.parametrize("reply", [Reply(403), Reply(422), NOT_YET, DOWN], ids=lambda reply: reply.http)
def test_annotations_that_are_not_taken_hold_up_no_span_and_have_none_sent_twice(serve, phoenix, reply):
    phoenix.stored = reply
    service = serve(export=to(phoenix))
    service.send(verdicts([1]))
    eventually(lambda: phoenix.calls["stored"] >= 3)
    service.send(verdicts([2]))
    eventually(lambda: service.metric("queued_items", signal="traces") == 0)
    assert (len(phoenix.spans()), service.metric("queued_items", signal="annotations")) == (2, 2)
    phoenix.stored = Reply()
    service.drained()
    assert {int(each["trace_id"], 16) for each in phoenix.posted()} == {1, 2}


def test_a_backlog_of_annotations_never_refuses_a_sender(serve, phoenix):
    phoenix.stored = Reply(403)
    service = serve(export=to(phoenix), disk_budget_mib=2, fsync=False)
    for number in range(1, 31):
        service.send(verdicts([number], "x" * 100_000))
        eventually(lambda: service.metric("queued_items", signal="traces") == 0)
    assert len(phoenix.spans()) == 30
    assert service.metric("dropped_items") == service.metric("dropped_items", signal="annotations", reason="shed") > 0


def test_no_annotation_is_sent_before_its_span(serve, phoenix):
    phoenix.respond = lambda route, _: DOWN if route == "traces" else Reply()
    service = serve(export=to(phoenix))
    service.send(verdicts([1]))
    eventually(lambda: service.metric("export_retries") >= 3)
    assert phoenix.posted() == []


@pytest.mark.parametrize("in_one_request", [False, True])
def test_a_later_revision_replaces_the_earlier_and_withdraws_what_no_longer_holds(serve, phoenix, in_one_request):
    service = serve(export=to(phoenix))
    service.send(failed_run())
    service.wait(6)
    service.send(request(tool_span(TRACE, 3, 2, "inner", status=ERROR)))
    service.wait(6)
    labels = phoenix.labels()
    if in_one_request:
        newest_first = annotations_in(b"".join(reversed(phoenix.taken["traces"])))
        labels = {(int(a.span_id or "0", 16), a.name): a.result.label for kind in newest_first.values() for a in kind}
    assert labels == {
        (0, "verdict"): "failed",
        (0, "verdict_cause"): "failed_span",
        (2, "fault"): "withdrawn",
        (2, "owner"): "withdrawn",
        (3, "fault"): "failed_span",
        (3, "owner"): "unassigned",
    }


def test_a_run_that_recovers_in_a_later_revision_has_no_cause_any_more(serve, phoenix):
    service = serve(export=to(phoenix))
    service.send(failed_run())
    service.wait(6)
    retry = tool_span(TRACE, 2, 1)
    retry.MergeFrom(span(TRACE, 3, 1, retry.name))
    service.send(request(retry))
    service.wait(6)
    assert [phoenix.labels()[key] for key in ((0, "verdict"), (0, "verdict_cause"), (2, "fault"))] == [
        "recovered",
        "none",
        "failed_span (recovered)",
    ]


@pytest.mark.parametrize("path", ["/px", "/px/", "/px/v1/traces"])
def test_annotations_go_under_the_same_path_with_the_same_credentials_and_uncompressed(
    serve, phoenix, monkeypatch, path
):
    monkeypatch.setenv("KEY", "secret")
    headers = {"Authorization": "Bearer ${env:KEY}"}
    service = serve(
        export=to(phoenix, url=f"phoenix+{phoenix.http_url}{path}?a=b", headers=headers, compression="gzip")
    )
    service.send(failed_run())
    service.wait(6)
    assert [phoenix.headers.get(name) for name in ("path", "authorization", "content-type", "content-encoding")] == [
        "/px/v1/span_annotations?a=b&sync=true",
        "Bearer secret",
        "application/json",
        None,
    ]


def test_annotations_go_over_tls_with_the_destinations_authority(serve, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Phoenix(tls=tls) as phoenix:
        service = serve(export=to(phoenix, ca_file=str(tmp_path / "ca.pem")))
        service.send(failed_run())
        service.wait(6)
        assert phoenix.labels()[2, "fault"] == "failed_span"


@pytest.mark.parametrize("odd", ["", "text", 7, 1.5, True, ["a", 1], {"a": "b"}])
@pytest.mark.parametrize("key", ["revision", "verdict", "check", "key", "withdrawn_keys", "owner", "first_check"])
def test_an_odd_span_under_our_scope_does_not_spoil_the_annotations_of_others(key, odd):
    verdict = {"firstfault.verdict": "failed", "firstfault.revision": 1}
    finding = {"firstfault.check": "small", "firstfault.key": f"{2:016x}/a"}
    odd_ones = [span(TRACE, 2, values=values | {f"firstfault.{key}": odd}) for values in (verdict, finding)]
    found = annotations_in(request(*odd_ones, span(b"\x08" * 16, 1, values=verdict), scope="firstfault"))
    assert "08" * 16 in [each.trace_id for each in found["trace"]]
    assert {each.span_id for each in found["span"]} <= {f"{2:016x}"}


def test_a_verdict_attribute_on_an_applications_span_is_no_annotation():
    marked_root = span(TRACE, 1, values={"firstfault.verdict": "failed"})
    assert annotations_in(request(marked_root)) == {"trace": [], "span": []}
