"""The cost of one trace as it grows, with every form of check and every rule. It should stay flat for each span."""

import tempfile
import time
from pathlib import Path

from firstfault import Analyser, load_contracts
from tests.support.long_runs import CONTRACT, SHAPES

SIZES = (100, 1_000, 10_000, 50_000)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.yaml")
        path.write_text(CONTRACT)
        analyser = Analyser(load_contracts(path))
    print(f"{'µs of CPU a span':24}" + "".join(f"{size:>10,}" for size in SIZES))
    for name, build in SHAPES.items():
        costs = []
        for size in SIZES:
            trace, verdict = build(size)
            repeats = max(10_000 // size, 1)
            started = time.process_time()
            reports = [analyser.check(trace) for _ in range(repeats)]
            costs.append((time.process_time() - started) / repeats / len(trace.spans) * 1e6)
            assert reports[0].verdict == verdict, (name, size, reports[0].verdict)
        print(f"{name:24}" + "".join(f"{cost:10.0f}" for cost in costs))


if __name__ == "__main__":
    main()
