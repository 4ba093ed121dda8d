"""A backend on loopback that speaks OTLP over gRPC and HTTP, keeps what it takes, and misbehaves on request."""

import gzip
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import grpc

from firstfault.pipeline.protocol import GRPC_SERVICES
from tests.pipeline.harness.traffic import facts, spans_in

PATIENCE = 90


def eventually(condition, seconds=PATIENCE):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Reply(NamedTuple):
    http: int = 200
    grpc: str = "OK"
    body: bytes = b""
    headers: tuple = ()


DOWN = Reply(503, "UNAVAILABLE")


class Backend:
    def __init__(self, *, grpc_credentials=None, tls=None, keep=None):
        """`keep(signal, body)` takes the place of the lists, for runs too long to hold."""
        self.respond = lambda signal, body: Reply()
        self.taken = {signal: [] for signal in GRPC_SERVICES}
        self.attempts = 0
        self.headers = {}
        self._keep = keep or (lambda signal, body: self.taken[signal].append(body))
        self._exit = ExitStack()
        self.grpc_url, self.http_url = self._serve_grpc(grpc_credentials), self._serve_http(tls)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._exit.close()

    def url(self, transport):
        return self.grpc_url if transport == "grpc" else self.http_url

    def spans(self, prefix=""):
        return [span for span in spans_in(*self.taken["traces"]) if span.name.startswith(prefix)]

    def originals(self):
        return [span for span in self.spans() if "firstfault.revision" not in facts(span)]

    def verdicts(self, at_least=1):
        return eventually(lambda: len(found := self.spans("verdict: ")) >= at_least and found)

    def _receive(self, signal, body, headers):
        self.attempts += 1
        self.headers = {name.lower(): value for name, value in headers}
        reply = self.respond(signal, body)
        if reply.http == 200 and body:
            self._keep(signal, body)
        return reply

    def _serve_grpc(self, credentials):
        def export(signal, body, context):
            reply = self._receive(signal, body, context.invocation_metadata())
            if reply.grpc != "OK":
                context.set_trailing_metadata(reply.headers)
                context.abort(grpc.StatusCode[reply.grpc], reply.body.decode())
            return reply.body

        server = grpc.server(ThreadPoolExecutor(4))  # With gRPC's usual limit of 4 MiB.
        for signal, service in GRPC_SERVICES.items():
            methods = {"Export": grpc.unary_unary_rpc_method_handler(partial(export, signal))}
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, methods)])
        address = "127.0.0.1:0"
        port = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        server.start()
        self._exit.callback(lambda: server.stop(0).wait())
        return f"grpc{'s' * bool(credentials)}://127.0.0.1:{port}"

    def _serve_http(self, tls):
        receive = self._receive

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                if len(body := self.rfile.read(length)) < length:
                    return
                if self.headers["Content-Encoding"] == "gzip":
                    body = gzip.decompress(body)
                reply = receive(
                    self.path.partition("?")[0].rpartition("/")[2], body, [*self.headers.items(), ("path", self.path)]
                )
                self.send_response(reply.http)
                for name, value in (*reply.headers, ("Content-Length", len(reply.body))):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None  # The service is often killed in mid-request.
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._exit.callback(server.server_close)
        self._exit.callback(server.shutdown)
        return f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
