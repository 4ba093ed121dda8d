"""Each destination gets everything, in batches that it can take, whatever it does in the meantime."""

import json
import os
import time
from email.utils import formatdate

import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from firstfault import ConfigError, read_traces
from firstfault.otlp import views
from firstfault.pipeline.export.http import retry_delay
from tests.pipeline.harness.backend import DOWN, Backend, Reply, eventually
from tests.pipeline.harness.destinations import dead_letters
from tests.pipeline.harness.traffic import one_run, request, span, spans_in

TRACE = b"\x07" * 16
both = pytest.mark.parametrize("transport", ["grpc", "http"])


def numbers(backend):
    return sorted(int.from_bytes(each.span_id) for each in backend.spans())


@both
def test_nothing_is_lost_to_an_hour_of_outages_wrong_credentials_and_a_wrong_url(serve, backend, transport):
    backend.respond = lambda *_: DOWN
    service = serve(export=[backend.url(transport)])
    _, requests = one_run()
    service.send(*requests)
    for reply in (
        Reply(500, "INTERNAL"),
        DOWN,
        Reply(429, "ABORTED"),
        Reply(401, "UNAUTHENTICATED"),
        Reply(403, "PERMISSION_DENIED"),
        Reply(404, "UNIMPLEMENTED"),
        Reply(302, "NOT_FOUND", headers=(("location", "/login"),)),
    ):
        backend.respond, enough = lambda *_, reply=reply: reply, backend.attempts + 3
        service.wait(600, drain=False)
        eventually(lambda enough=enough: backend.attempts >= enough)
    assert service.metric("queue_age_seconds", signal="traces") == 4200
    backend.respond = lambda *_: Reply()
    backend.verdicts()
    assert backend.originals() == spans_in(*requests)
    assert (len(backend.spans("fault: ")), service.metric("dropped_items")) == (1, 0)


@both
def test_a_backends_delay_is_respected(serve, backend, transport):
    status, times = Status(code=8), []
    status.details.add().Pack(RetryInfo(retry_delay={"seconds": 1}))
    header = ("retry-after", "1") if transport == "http" else ("grpc-status-details-bin", status.SerializeToString())

    def respond(*_):
        times.append(time.monotonic())
        return Reply(429, "RESOURCE_EXHAUSTED", headers=(header,)) if len(times) == 1 else Reply()

    backend.respond = respond
    serve(export=[backend.url(transport)]).send(request(span(TRACE, 1)))
    eventually(backend.spans)
    assert times[1] - times[0] >= 0.99  # A busy machine can only make this longer.


def test_retry_after_may_be_a_date_or_nonsense():
    assert 3000 < retry_delay(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert retry_delay("soon") == retry_delay("") == 0


@both
def test_a_partial_success_is_counted_and_not_sent_again(serve, backend, transport):
    backend.respond = lambda *_: Reply(body=views.Response(partial_success={"rejected": 1}).SerializeToString())
    service = serve(export=[backend.url(transport)])
    service.send(request(span(TRACE, 1), span(TRACE, 2), span(TRACE, 3)))
    service.drained()
    assert (backend.attempts, service.metric("exported_items"), service.metric("dropped_items")) == (1, 2, 1)


@both
@pytest.mark.parametrize("refusal", [Reply(400, "INVALID_ARGUMENT", b"bad span"), Reply(500, "UNKNOWN", b"bad span")])
def test_a_span_refused_for_good_is_isolated_counted_and_kept(serve, backend, transport, refusal):
    backend.respond = lambda _, body: refusal if b"poison" in body else Reply()
    service = serve(export=[backend.url(transport)])
    service.send(request(*(span(TRACE, n, name="poison" if n == 13 else "fine") for n in range(1, 41))))
    service.drained()
    assert numbers(backend) == [n for n in range(1, 41) if n != 13]
    assert (service.metric("dropped_items", reason="refused"), service.unaccounted(backend.url(transport))) == (1, 0)
    (letter,) = dead_letters(service)
    assert letter["explanation"] == "bad span"
    assert [each.name for trace in read_traces([service.data_dir / "dead-letters"]) for each in trace.spans] == [
        "poison"
    ]


def test_one_span_of_10_mib_among_500_costs_only_itself_at_a_4_mib_backend(serve, backend):
    service = serve(export=[backend.grpc_url])
    spans = [span(TRACE, n, values={"page": "x" * (10 << 20 if n == 250 else 20_000)}) for n in range(1, 501)]
    service.send(request(*spans), by="grpc")
    service.drained()
    assert numbers(backend) == [n for n in range(1, 501) if n != 250]
    assert max(map(len, backend.taken["traces"])) <= 3.5 * 2**20
    assert service.metric("dropped_items", reason="refused") == len(dead_letters(service)) == 1


def test_a_batch_is_split_for_a_backend_with_a_lower_limit_than_ours(serve, backend):
    backend.respond = lambda _, body: Reply(413) if len(body) > 5000 else Reply()
    service = serve()
    service.send(request(*(span(TRACE, n, name="x" * 1000) for n in range(1, 51))))
    service.drained()
    assert numbers(backend) == list(range(1, 51))


def test_the_dead_letters_stay_within_their_limit_and_keep_the_newest(serve, backend):
    backend.respond = lambda _, body: Reply(400) if b"xxx" in body else Reply()
    service = serve(dead_letter_mib=0.05, fsync=False)
    service.send(request(span(TRACE, 101)))
    service.send(request(*(span(TRACE, n, name=f"{n}:" + "x" * 2000) for n in range(1, 101))))
    service.drained()
    assert sum(path.stat().st_size for path in (service.data_dir / "dead-letters").iterdir()) <= 0.05 * 2**20
    assert '"100:x' in json.dumps(dead_letters(service))
    assert service.metric("deleted_files", folder="dead-letters") > 0


def test_one_destinations_outage_does_not_delay_another(serve, backend):
    with Backend() as other:
        other.respond = lambda *_: DOWN
        service = serve(export=[backend.http_url, other.grpc_url])
        service.send(request(span(TRACE, 1)))
        eventually(backend.spans)
        other.respond = lambda *_: Reply()
        service.drained()
        assert numbers(other) == numbers(backend) == [1]


def test_an_optional_destinations_outage_never_refuses_a_sender(serve, backend):
    with Backend() as other:
        other.respond = lambda *_: DOWN
        optional = {"url": other.http_url, "name": "extra", "optional": True}
        service = serve(export=[backend.http_url, optional], disk_budget_mib=2, settle=0)
        for number in range(1, 61):
            service.send(request(span(os.urandom(16), number, name="x" * 100_000)))
            eventually(lambda: service.metric("queued_items", destination=backend.http_url) == 0)
        assert numbers(backend) == list(range(1, 61))
        service.wait(0, drain=False)  # Upkeep frees what it can while the destination is still down.
        other.respond = lambda *_: Reply()
        service.drained()
        assert len(other.spans()) == 60 - service.metric("dropped_items", destination="extra", reason="shed") < 60
        assert (numbers(other)[-1], service.unaccounted("extra")) == (60, 0)


def test_the_backlog_of_a_wrong_url_goes_to_the_corrected_one(serve, backend):
    with Backend() as wrong:
        wrong.respond = lambda *_: Reply(404)
        service = serve(export=[wrong.http_url])
        service.send(request(span(TRACE, 1)))
        service.stop()
    service = serve()
    service.drained()
    assert (numbers(backend), service.metric("resumed_items"), service.unaccounted(backend.http_url)) == ([1], 1, 0)


@both
def test_headers_and_compression_are_applied(serve, backend, transport, tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", "from-env")
    (tmp_path / "key").write_text("from-file\n")
    headers = {"Authorization": "Bearer ${env:VENDOR_KEY}", "X-Key": f"${{file:{tmp_path / 'key'}}}"}
    service = serve(export=[{"url": backend.url(transport), "headers": headers, "compression": "gzip"}], tenant="shop")
    service.send(request(span(TRACE, 1)))
    eventually(backend.spans)
    sent = [backend.headers[name] for name in ("authorization", "x-key", "x-scope-orgid")]
    assert sent == ["Bearer from-env", "from-file", "shop"]


def test_a_url_with_a_path_is_used_as_it_is_and_gives_the_paths_of_the_other_signals(serve, backend):
    service = serve(export=[f"{backend.http_url}/api/otel/v1/traces"])
    for signal in ("traces", "logs"):
        service.send(request(span(TRACE, 1)) if signal == "traces" else b"\x0a\x04\x12\x02\x12\x00", signal=signal)
        service.drained()
        assert backend.headers["path"] == f"/api/otel/v1/{signal}"


def test_a_file_that_a_kill_left_with_half_a_line_is_whole_after_the_next_write(serve, tmp_path):
    path = tmp_path / "out.jsonl"
    service = serve(export=[f"file:{path}"])
    service.send(request(span(TRACE, 1)))
    service.drained()
    path.write_bytes(path.read_bytes() + path.read_bytes()[:40])
    service.send(request(span(TRACE, 2)))
    service.drained()
    assert [len(trace.spans) for trace in read_traces([path])] == [2]


@pytest.mark.parametrize(
    ("listen", "url"),
    [("127.0.0.1", "http://localhost"), ("0.0.0.0", "grpc://127.0.0.1"), ("localhost", "http://0.0.0.0")],
)
def test_exporting_to_our_own_address_is_refused_before_anything_listens(serve, listen, url):
    with pytest.raises(ConfigError, match="own address"):
        serve(grpc=f"{listen}:45317", export=[f"{url}:45317"])


def test_a_request_of_our_own_that_a_proxy_leads_back_is_refused(serve, backend):
    service, statuses = serve(), []

    def proxy(_, body):
        headers = {"x-firstfault-instance": backend.headers["x-firstfault-instance"]}
        statuses.append(service.post(body, headers=headers).status)
        return Reply(statuses[-1])

    backend.respond = proxy
    service.send(request(span(TRACE, 1)))
    assert eventually(lambda: statuses)[0] == 403
    assert service.metric("accepted_items") == service.metric("queued_items") == 1
    backend.respond = lambda *_: Reply()


@both
@pytest.mark.parametrize("failures", [1, 40])
def test_server_errors_on_every_request_with_data_are_an_outage(serve, backend, transport, failures):
    service = serve(export=[backend.url(transport)])
    service.send(request(span(TRACE, 1)))
    service.drained()
    left = iter(range(failures))
    backend.respond = lambda _, body: Reply(500, "INTERNAL") if body and next(left, None) is not None else Reply()
    service.send(request(span(TRACE, 2)), request(*(span(TRACE, n) for n in range(3, 20))))
    service.drained()
    assert ({*numbers(backend)}, service.metric("dropped_items")) == ({*range(1, 20)}, 0)


@pytest.mark.parametrize("others", [True, False])
def test_it_will_not_start_without_a_destination_that_has_a_backlog_unless_that_is_abandoned(serve, backend, others):
    with Backend() as down:
        down.respond = lambda *_: DOWN
        rest = [backend.http_url] * others
        service = serve(export=[down.http_url, *rest])
        service.send(request(span(TRACE, 1)))
        service.stop()
        with pytest.raises(ConfigError, match=f"holds 1 item for {down.http_url}.*--abandon"):
            serve(export=rest)
        serve(export=rest, abandon=[down.http_url]).stop()
        assert serve(export=rest).http("GET", "/readyz").status == 200


@both
def test_a_credential_that_the_backend_echoes_is_masked_in_the_dead_letters(serve, backend, transport):
    echo = Reply(400, "INVALID_ARGUMENT", b"got Bearer s3cr3t-key")
    backend.respond = lambda _, body: echo if b"poison" in body else Reply()
    service = serve(export=[{"url": backend.url(transport), "headers": {"Authorization": "Bearer s3cr3t-key"}}])
    service.send(request(span(TRACE, 1, name="poison"), span(TRACE, 2)))
    service.drained()
    assert [letter["explanation"] for letter in dead_letters(service)] == ["got Bearer ***"]


def test_an_http_url_for_a_grpc_port_is_logged_with_that_advice(serve, backend, caplog):
    serve(export=[backend.grpc_url.replace("grpc://", "http://")]).send(request(span(TRACE, 1)))
    eventually(lambda: any("gRPC" in str(getattr(record, "facts", "")) for record in caplog.records))
