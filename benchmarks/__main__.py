"""Measure what firstfault costs, and print each figure beside its target. See docs/project/performance.md."""

import argparse
import os
import platform
import time
from pathlib import Path

from benchmarks import analysis, commands, kafka, long_traces, memory, serve, store, timing
from benchmarks.table import show
from firstfault.cli.main import collect_garbage_seldom


def main() -> None:
    parts = {
        "analysis": lambda: analysis.rows(options.peers),
        "long-traces": long_traces.rows,
        "commands": commands.rows,
        "serve": serve.beside_the_collector,
        "delay": timing.delay,
        "workers": timing.workers,
        "memory": memory.with_open_traces,
        "disk": memory.on_disk,
        "traffic": serve.other_traffic,
        "store": store.rows,
        "kafka": kafka.rows,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--peers", type=Path, metavar="DIR", help="the runners of other tools: see benchmarks/peers.py")
    parser.add_argument("--only", action="append", choices=parts, help="one part; may repeat")
    options = parser.parse_args()
    collect_garbage_seldom()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Our processes are to run as an installed package does.
    print(f"Python {platform.python_version()} on {platform.system()}, {os.cpu_count()} cores")
    for name in options.only or parts:
        started = time.monotonic()
        print(f"\n{name}", flush=True)
        show(parts[name]())
        print(f"({time.monotonic() - started:.0f} s)")


if __name__ == "__main__":
    main()
