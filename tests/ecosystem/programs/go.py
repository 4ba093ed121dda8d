"""Build a Go program that lies beside this file. Its go.mod and go.sum pin every module."""

import shutil
import subprocess
from pathlib import Path

from tests.ecosystem.programs.cache import cached


def built(name):
    source = Path(__file__).parent / name

    def build(folder):
        assert shutil.which("go"), f"the ecosystem suite builds {name} with Go, which is not on the PATH"
        command = ["go", "build", "-mod=readonly", "-buildvcs=false", "-ldflags=-s -w", "-o", folder / name]
        result = subprocess.run(command, cwd=source, capture_output=True, text=True)
        assert result.returncode == 0, f"{name} did not build:\n{result.stderr[-4000:]}"

    return cached(name, "".join(path.read_text() for path in sorted(source.iterdir())), build) / name
