"""Time other tools, each in an environment of its own, through runners that are not part of this project.

For each tool the folder holds `requirements-NAME.txt` and `run_NAME.py`. Given `--time` and an OTLP/JSON file, a
runner prints a line for each trace, and ends stderr with `(N spans, S s)`: its CPU time, imports excluded.
"""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Peer(NamedTuple):
    name: str
    title: str
    options: tuple[str, ...]
    target: float
    """How many times as fast we aim to be."""


PEERS = (
    Peer("agenticlens", "AgenticLens as shipped, which reads no content", ("--raw",), 2.5),
    Peer("tracelint", "tracelint with its contract", ("--tools", "contracts/tracelint-support.json"), 20),
)


def seconds_for(peer: Peer, folder: Path, file: Path, *, spans: int, traces: int) -> float:
    command = [_python(peer, folder), f"run_{peer.name}.py", "--time", *peer.options, file.resolve()]
    offline = os.environ | {"AGENTICLENS_DISABLE_LIVE_PRICING": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, cwd=folder, env=offline, capture_output=True, text=True)
    timed = re.search(r"\((\d+) spans, ([\d.]+) s\)\s*$", done.stderr)
    assert timed, f"{peer.name}: {done.stderr}"
    assert (int(timed[1]), len(done.stdout.splitlines())) == (spans, traces), f"{peer.name} read other traffic"
    return float(timed[2])


def _python(peer: Peer, folder: Path) -> Path:
    """Installs the pinned tool on first use. It runs on our own interpreter, so its other pins may not fit."""
    pins = (folder / f"requirements-{peer.name}.txt").read_text().split()
    (pin,) = [line for line in pins if line.startswith(f"{peer.name}==")]
    key = hashlib.sha256(os.fsencode(pin + sys.base_prefix + sys.version)).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = cache / "firstfault" / "peers" / f"{peer.name}-{key}"
    python = home / "bin" / "python"
    if not (home / "installed").exists():
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", sys.executable, home], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", python, pin], check=True)
        (home / "installed").touch()
    return python
