"""Programs are built once for each recipe, and kept in the user's cache folder."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firstfault-tests"


def cached(name, recipe, build):
    """The folder that `build(folder)` filled. It is built again when the text of `recipe` changes."""
    folder = ROOT / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    ROOT.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / ".built").touch()
    return folder
