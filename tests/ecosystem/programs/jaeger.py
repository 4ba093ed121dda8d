"""Jaeger's all-in-one program, built from its Go module, with memory as its store."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from tests.ecosystem.programs.cache import cached
from tests.ecosystem.programs.running import free_ports, running
from tests.ecosystem.programs.web import answers, fetch

MODULE = "github.com/jaegertracing/jaeger@v1.75.0"
FLAGS = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]  # Unoptimised code compiles sooner.
PAGES_FROM = "jaeger-query=1.31.0"
"""The Go module lacks the UI's files. This conda-forge package has them, but is too old to take OTLP."""


class Jaeger(NamedTuple):
    url: str
    otlp_grpc: str
    otlp_http: str


def has_pages():
    return bool(shutil.which("micromamba"))


def _build(folder):
    download = subprocess.run(
        ["go", "mod", "download", "-json", MODULE], cwd=folder, check=True, stdout=subprocess.PIPE
    )
    # In the module's own folder, its go.sum pins every dependency.
    subprocess.run(
        ["go", "build", *FLAGS, "-o", folder / "jaeger", "./cmd/all-in-one"],
        cwd=json.loads(download.stdout)["Dir"],
        env=os.environ | {"CGO_ENABLED": "0"},
        check=True,
    )


def _copy_pages(folder):
    """The files are inside the program, so it is asked for them."""
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", "--quiet", "--yes", "-p", folder / "env", *channel, PAGES_FROM], check=True)
    ports = free_ports(3)
    url = f"http://127.0.0.1:{ports[0]}"
    command = [folder / "env" / "bin" / "jaeger-query", *_listeners(_QUERY, ports)]
    with running(command, folder / "log", lambda: answers(url), SPAN_STORAGE_TYPE="memory", JAEGER_DISABLED="true"):
        wanted = ["index.html"]
        for name in wanted:
            content = fetch(f"{url}/{name}")
            (path := folder / "pages" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            named = re.findall(rb"static/(?:js|css|media)/[\w.-]+\.(?:js|css|svg|png)\b", content)
            wanted += sorted({each.decode() for each in named} - {*wanted})
    shutil.rmtree(folder / "env")


_QUERY = ["query.http-server", "query.grpc-server", "admin.http"]
_COLLECTOR = ["collector.otlp.grpc", "collector.otlp.http", "collector.grpc-server", "collector.http-server"]


def _listeners(names, ports):
    return [f"--{name}.host-port=127.0.0.1:{port}" for name, port in zip(names, ports, strict=True)]


@contextmanager
def jaeger(folder):
    ports = free_ports(7)
    command = [cached("jaeger", f"{MODULE} {FLAGS}", _build) / "jaeger", *_listeners(_QUERY + _COLLECTOR, ports)]
    if has_pages():
        command.append(f"--query.static-files={cached('jaeger-pages', PAGES_FROM, _copy_pages) / 'pages'}")
    url, health = (f"http://127.0.0.1:{ports[position]}" for position in (0, 2))
    # By default it traces itself, to localhost:4317.
    with running(command, folder / "jaeger.log", lambda: answers(health), OTEL_TRACES_SAMPLER="always_off"):
        yield Jaeger(url, f"grpc://127.0.0.1:{ports[3]}", f"http://127.0.0.1:{ports[4]}")
