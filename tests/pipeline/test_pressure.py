"""Neither large requests nor a stalled reader may take the service down."""

import gzip
import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from firstfault.pipeline.receive import intake
from firstfault.pipeline.receive.batch import read_batch
from tests.pipeline.harness.backend import PATIENCE, eventually
from tests.pipeline.harness.services import FIRSTFAULT, Client, clean_environment
from tests.pipeline.harness.traffic import request, span, tool_span

TRACE = b"\x07" * 16


def test_while_two_large_requests_are_stored_a_third_is_told_to_retry_and_a_small_one_is_taken(serve, monkeypatch):
    reading, go_on = [], threading.Event()

    def slowly(signal, body):
        if len(body) > intake.LARGE_BYTES:
            reading.append(signal)
            go_on.wait()
        return read_batch(signal, body)

    monkeypatch.setattr(intake, "read_batch", slowly)
    service = serve()
    packed = gzip.compress(request(span(TRACE, 1, values={"page": "x" * (5 << 20)})))

    def post():
        return service.post(packed, headers={"Content-Encoding": "gzip"}).status

    with ThreadPoolExecutor(2) as pool:
        try:
            first = [pool.submit(post) for _ in range(2)]
            eventually(lambda: len(reading) == 2)
            assert (post(), service.post(request(span(TRACE, 2))).status) == (503, 200)
        finally:
            go_on.set()
    assert ([future.result() for future in first], post()) == ([200, 200], 200)


def test_with_nobody_reading_stdout_every_trace_is_judged_and_sigterm_ends_the_service(tmp_path):
    options = ["--grpc", "off", "--http", "127.0.0.1:0", "--settle", "0", "--data-dir", str(tmp_path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*FIRSTFAULT, "serve", *options], env=clean_environment(), **pipes) as process:
        try:
            service = Client()
            service.addresses = json.loads(process.stderr.readline())
            failing = [tool_span(number.to_bytes(16), 1, status={"code": 2}) for number in range(1, 1501)]
            service.send(request(*failing))
            eventually(lambda: service.metric("open_traces") == 0)
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("listener", "said"),
    [
        ("http", b""),
        ("http", b"POST /v1/traces HTTP/1.1\r\nHost: x\r\n"),
        ("http", b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"),
        ("admin", b""),
        ("grpc", b""),
    ],
)
def test_a_connection_that_falls_silent_is_closed(serve, monkeypatch, listener, said):
    for transport in ("http", "grpc"):
        monkeypatch.setattr(f"firstfault.pipeline.receive.{transport}.IDLE_SECONDS", 0.3)
    host, port = serve(admin="127.0.0.1:0").addresses[listener].split(":")
    with socket.create_connection((host, int(port)), timeout=PATIENCE) as connection:
        connection.sendall(said)
        assert eventually(lambda: connection.recv(65536) == b"")


@pytest.mark.slow
def test_more_silent_connections_than_the_soft_limit_on_files_leave_the_service_up(command):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        service = command()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    host, port = service.ready().addresses["http"].split(":")
    with ExitStack() as held:
        for _ in range(300):
            held.enter_context(socket.create_connection((host, int(port))))
        assert (service.http("GET", "/healthz").status, service.process.num_fds() > 300) == (200, True)
