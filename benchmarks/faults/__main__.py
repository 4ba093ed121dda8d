"""uv run python -m benchmarks.faults [PART...]    Without a part, all but the 20-minute soak."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults import fuzz, giants, kills, memory

PARTS = {
    "kills": kills.run,
    "open-traces": memory.open_traces,
    "giants": giants.run,
    "fuzz-requests": fuzz.requests,
    "fuzz-files": fuzz.files,
    "soak": memory.soak,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
parser.add_argument("--small-disk", type=Path, help="a file system of under 1 GiB, which `kills` may fill")
arguments = parser.parse_args()
for name in arguments.parts or list(PARTS)[:-1]:
    options = {"fill_disk": True} if name == "kills" and arguments.small_disk else {}
    with TemporaryDirectory(dir=arguments.small_disk if options else None) as folder:
        print(name, json.dumps(PARTS[name](Path(folder), **options)), flush=True)
