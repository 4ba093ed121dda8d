"""Run the real service: in this process with a clock that the test moves, or as the `firstfault serve` command."""

import asyncio
import http.client
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import grpc
import msgspec
import psutil
from prometheus_client.parser import text_string_to_metric_families

from firstfault.config.service import Config
from firstfault.otlp.transcode import to_json
from firstfault.pipeline.protocol import JSON, PROTOBUF, grpc_method
from firstfault.pipeline.service import Service
from firstfault.web.site import Pages
from tests.pipeline.harness.backend import PATIENCE, eventually

FIRSTFAULT = (sys.executable, "-c", "from firstfault.cli.main import main; main()")
ANY_PORT = "127.0.0.1:0"
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


def clean_environment(**more):
    """Without the user's own settings, and with no proxy between loopback and itself."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("FIRSTFAULT_", "OTEL_"))}
    return kept | {"no_proxy": "127.0.0.1,localhost", "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true"} | more


class Client:
    """Talks to a service at `self.addresses`."""

    addresses: dict

    def http(self, method, path, body=None, headers=None, tls=None, listener="http"):
        address = self.addresses[listener]
        if tls:
            connection = http.client.HTTPSConnection(address, timeout=PATIENCE, context=tls)
        else:
            connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def post(self, body, signal="traces", kind=PROTOBUF, headers=None, tls=None):
        return self.http("POST", f"/v1/{signal}", body, {"Content-Type": kind, **(headers or {})}, tls)

    def channel(self, credentials=None):
        if credentials:
            return grpc.secure_channel(self.addresses["grpc"], credentials, CHANNEL_OPTIONS)
        return grpc.insecure_channel(self.addresses["grpc"], CHANNEL_OPTIONS)

    def call(self, body, signal="traces", credentials=None, **options):
        with self.channel(credentials) as channel:
            return channel.unary_unary(grpc_method(signal))(body, timeout=PATIENCE, **options)

    def send(self, *requests, signal="traces", by="http"):
        """Protobuf requests, which must be accepted. `by` is grpc, http or json."""
        for body in requests:
            if by == "grpc":
                self.call(body, signal)
            elif by == "json":
                assert self.post(msgspec.json.encode(to_json(signal, body)), signal, JSON).status == 200
            else:
                assert self.post(body, signal).status == 200

    def metrics(self):
        """One scrape, as a function that sums the samples of a name that have some labels."""
        families = text_string_to_metric_families(self.http("GET", "/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        return lambda name, **labels: sum(
            s.value
            for s in samples
            if s.name.removesuffix("_total") == f"firstfault_{name}" and labels.items() <= s.labels.items()
        )

    def metric(self, name, **labels):
        return self.metrics()(name, **labels)

    def drained(self):
        """Wait until nothing that has closed is unjudged, and nothing is queued."""
        eventually(lambda: (value := self.metrics())("judge_backlog_traces") + value("queued_items") == 0)

    def emptied(self):
        """Wait until no trace is open either."""
        eventually(lambda: (value := self.metrics())("open_traces") + value("queued_items") == 0)

    def unaccounted(self, destination, signal="traces"):
        value, lane = self.metrics(), {"destination": destination, "signal": signal}
        came = value("accepted_items", signal=signal) + value("added_items", signal=signal)
        went = sum(value(f"{fate}_items", **lane) for fate in ("exported", "dropped", "queued"))
        held = value("held_spans") if signal == "traces" else 0
        return came + value("resumed_items", **lane) - went - value("withheld_items", signal=signal) - held


@cache
def _shared_loop():
    """gRPC's asyncio support works best with one loop for the life of a process."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class InProcess(Client):
    """Its time stands still, except in `wait`."""

    def __init__(self, data_dir, now=2e9, **settings):
        defaults = {"grpc": ANY_PORT, "http": ANY_PORT, "workers": 1, "max_backoff": 0.05}
        config = msgspec.convert(defaults | settings | {"data_dir": str(data_dir)}, Config)
        self.now, self.data_dir = now, Path(data_dir)
        self._stop, started = asyncio.Event(), threading.Event()

        async def run():
            self.service = Service(config, clock=lambda: self.now, site=Pages)
            async with self.service.running():
                self.addresses = self.service.addresses
                started.set()
                await self.service.until(self._stop)

        self._finished = asyncio.run_coroutine_threadsafe(run(), _shared_loop())
        eventually(lambda: started.is_set() or self._finished.done())
        if self._finished.done():
            self._finished.result()

    def wait(self, seconds, *, drain=True):
        """Let time pass, and the service do all that falls due."""
        self.now += seconds
        # Timers fire in order, so a longer sleep on the service's own loop outlasts one round of each of its tasks.
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.25), _shared_loop()).result()
        if drain:
            self.drained()

    def stop(self):
        _shared_loop().call_soon_threadsafe(self._stop.set)
        self._finished.result(PATIENCE)


class Process(Client):
    def __init__(self, folder, *arguments, environment=None):
        """The buffer is `folder/data`. Its output goes to pipes, which a limit on file size does not affect."""
        self.data_dir = Path(folder) / "data"
        command = [
            *FIRSTFAULT,
            "serve",
            "--grpc",
            ANY_PORT,
            "--http",
            ANY_PORT,
            "--data-dir",
            self.data_dir,
            *arguments,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = psutil.Popen([*map(str, command)], env=clean_environment(**environment or {}), **pipes)
        self.stdout, self.stderr = [], []
        self._readers = [
            threading.Thread(target=_collect, args=pair, daemon=True)
            for pair in ((self.process.stdout, self.stdout), (self.process.stderr, self.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def ready(self):
        eventually(lambda: self.logged("listening") or self.process.poll() is not None)
        assert self.process.poll() is None, self.stderr
        self.addresses = self.logged("listening")[0]
        return self

    def logged(self, words=""):
        records = [json.loads(line) for line in self.stderr if line.startswith("{")]
        return [record for record in records if words in record["message"]]

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self):
        """Of the service and its workers, living or dead."""
        return sum(sum(process.cpu_times()[:4]) for process in self.family())

    def resident_mib(self):
        return sum(process.memory_info().rss for process in self.family()) / 2**20

    def kill(self):
        """`kill -9` of the main process alone. Its workers end by themselves."""
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        return self.exit_code()

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            self.process.terminate()
        return self.exit_code()

    def exit_code(self):
        code = self.process.wait(PATIENCE)
        for reader in self._readers:  # The pipes close when the last worker has gone too.
            reader.join(PATIENCE)
            assert not reader.is_alive(), "a worker outlived the service"
        return code


def _collect(pipe, lines):
    with pipe:
        for line in pipe:
            lines.append(line)
