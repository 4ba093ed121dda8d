"""Who may send, and how a backend knows us."""

import ssl

import grpc
import pytest
import trustme

from firstfault import ConfigError
from tests.pipeline.harness.backend import Backend, eventually
from tests.pipeline.harness.traffic import request, span

GOOD = request(span(b"\x07" * 16, 1))


class Authority:
    def __init__(self, folder):
        authority = trustme.CA()
        leaf = authority.issue_cert("127.0.0.1")
        self.pem, self.cert, self.key = (
            p.bytes() for p in (authority.cert_pem, leaf.cert_chain_pems[0], leaf.private_key_pem)
        )
        folder.mkdir()
        self.files = {}
        for name, content in (("ca_file", self.pem), ("cert_file", self.cert), ("key_file", self.key)):
            (folder / name).write_bytes(content)
            self.files[name] = str(folder / name)

    def context(self, purpose=ssl.Purpose.SERVER_AUTH, identity=None):
        context = ssl.create_default_context(purpose, cafile=self.files["ca_file"])
        if identity:
            context.load_cert_chain(identity.files["cert_file"], identity.files["key_file"])
        return context

    def credentials(self, identity=None):
        return grpc.ssl_channel_credentials(self.pem, *((identity.key, identity.cert) if identity else ()))

    def server_settings(self):
        return {"tls_cert_file": self.files["cert_file"], "tls_key_file": self.files["key_file"]}


@pytest.fixture
def ours(tmp_path):
    return Authority(tmp_path / "ours")


@pytest.fixture
def stranger(tmp_path):
    return Authority(tmp_path / "stranger")


def answers(service, headers=None, tls=None, credentials=None):
    """Over HTTP and over gRPC."""
    try:
        status = service.post(GOOD, headers=headers, tls=tls).status
    except OSError:
        status = "no connection"
    try:
        service.call(GOOD, credentials=credentials, metadata=[*(headers or {}).items()])
    except grpc.RpcError as error:
        return status, error.code().name
    return status, "OK"


def test_with_tls_plain_connections_fail_and_the_admin_address_still_answers(serve, ours):
    service = serve(**ours.server_settings(), admin="127.0.0.1:0")
    assert answers(service, tls=ours.context(), credentials=ours.credentials()) == (200, "OK")
    assert answers(service) == ("no connection", "UNAVAILABLE")
    pages = [service.http("GET", path, listener="admin").status for path in ("/healthz", "/metrics", "/v1/traces")]
    assert pages == [200, 200, 404]


def test_with_mutual_tls_only_the_authoritys_clients_get_in(serve, ours, stranger):
    service = serve(**ours.server_settings(), tls_client_ca_file=ours.files["ca_file"])
    results = [
        answers(service, tls=ours.context(identity=who), credentials=ours.credentials(who))
        for who in (ours, stranger, None)
    ]
    assert results == [(200, "OK"), *[("no connection", "UNAVAILABLE")] * 2]


def test_with_a_token_only_its_bearers_get_in(serve, monkeypatch):
    monkeypatch.setenv("SENDER_TOKEN", "s3cret")
    service = serve(token="${env:SENDER_TOKEN}")
    for headers in (None, {"authorization": "Bearer s3cre"}, {"authorization": "Basic s3cret"}):
        assert answers(service, headers) == (401, "UNAUTHENTICATED")
    assert service.metric("accepted_items") == 0
    assert answers(service, {"authorization": "bearer s3cret"}) == (200, "OK")


@pytest.mark.parametrize("tenant", ["shop", None])
def test_another_tenants_request_is_refused(serve, tenant):
    service = serve(tenant=tenant)
    assert answers(service, {"x-scope-orgid": "bank"}) == (403, "PERMISSION_DENIED")
    assert service.metric("accepted_items") == 0
    assert answers(service, {"x-scope-orgid": tenant} if tenant else None) == (200, "OK")


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_export_presents_its_certificate_and_sends_nothing_to_a_backend_it_cannot_verify(
    serve, ours, stranger, transport
):
    tls = ours.context(ssl.Purpose.CLIENT_AUTH, ours)
    tls.verify_mode = ssl.CERT_REQUIRED
    credentials = grpc.ssl_server_credentials([(ours.key, ours.cert)], ours.pem, require_client_auth=True)
    with Backend(tls=tls, grpc_credentials=credentials) as backend:
        destination = {"url": backend.url(transport), **ours.files}
        service = serve(export=[destination | {"ca_file": stranger.files["ca_file"]}])
        service.send(GOOD)
        eventually(lambda: service.metric("export_retries"))
        service.stop()
        assert backend.attempts == 0
        serve(export=[destination]).drained()
        assert backend.taken["traces"] == [GOOD]


def test_a_missing_secret_or_a_wrong_key_stops_the_start(serve, ours, stranger):
    for settings, message in [
        ({"token": "${env:NOT_SET_ANYWHERE}"}, "NOT_SET_ANYWHERE} is empty or not set"),
        ({"token": ""}, "token: the value must be"),
        ({"token": "${TOKEN}"}, "write a reference as"),
        (ours.server_settings() | {"tls_key_file": stranger.files["key_file"]}, "matching, unencrypted key"),
        (ours.server_settings() | {"tls_key_file": "absent.key"}, "absent.key: No such file"),
    ]:
        with pytest.raises(ConfigError, match=message):
            serve(**settings)
