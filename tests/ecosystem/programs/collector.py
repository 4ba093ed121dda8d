"""A real OpenTelemetry Collector. `otelcol/main.go` lists its components."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.ecosystem.programs import go
from tests.ecosystem.programs.running import running

CONFIGS = Path(__file__).parents[3] / "deploy" / "collector"
NO_OWN_METRICS = "service::telemetry::metrics::level: none"  # They would be served on a fixed port.


def binary():
    return go.built("otelcol")


@contextmanager
def collector(config, folder, *overrides, gates="", **environment):
    """Runs the file `config`, and yields the process once it takes data. Its `log` is a file in `folder`.

    Each override is YAML that is merged over the file, such as `exporters::otlp_http::compression: zstd`.
    `environment` fills in the file's `${env:NAME}`, and `gates` names feature gates to switch on.
    """
    log = Path(tempfile.mkdtemp(prefix="collector-", dir=folder)) / "log"
    sources = [f"file:{config}", *(f"yaml:{text}" for text in (NO_OWN_METRICS, *overrides))]
    command = [binary(), *(f"--config={source}" for source in sources), f"--feature-gates={gates}"]
    settings = {name: str(value) for name, value in environment.items()}
    with running(command, log, lambda: b"Everything is ready" in log.read_bytes(), **settings) as process:
        process.log = log
        yield process
