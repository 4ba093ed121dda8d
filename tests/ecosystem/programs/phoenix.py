"""Arize Phoenix, in a Python environment of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.ecosystem.programs.cache import cached
from tests.ecosystem.programs.running import free_ports, running
from tests.ecosystem.programs.web import answers

VERSIONS = Path(__file__).with_name("phoenix-versions.txt")
QUIET = {
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
}


def _install(folder):
    uv = os.environ.get("UV", "uv")
    subprocess.run([uv, "venv", "--quiet", "--no-project", "--python", sys.executable, folder / "env"], check=True)
    wanted = ["--constraints", VERSIONS, "arize-phoenix"]
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder / "env", *wanted], check=True, cwd=folder)


@contextmanager
def phoenix(folder, port=None, **settings):
    """Yields its URL. Its gRPC port binds every interface, so it runs in a network namespace, with HTTP relayed."""
    program = cached("phoenix", VERSIONS.read_text() + sys.version, _install) / "env" / "bin" / "phoenix"
    port = port or free_ports(1)[0]
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, Path(__file__).with_name("isolated.py"), port, program, "serve"]
    place = {"PHOENIX_HOST": "127.0.0.1", "PHOENIX_PORT": str(port), "PHOENIX_WORKING_DIR": str(folder / "phoenix")}
    with running(command, folder / "phoenix.log", lambda: answers(f"{url}/healthz"), 900, **QUIET, **place, **settings):
        yield url
