"""Run one step of a build, and say plainly why it failed."""

import shutil
import subprocess


def step(tool, *arguments, **options):
    """What it printed."""
    assert shutil.which(tool), f"the ecosystem suite needs `{tool}`, which is not on the PATH"
    result = subprocess.run([tool, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{tool} failed:\n{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
    return result.stdout


def recipe_of(folder):
    return "".join(path.read_text() for path in sorted(folder.iterdir()) if path.is_file())
