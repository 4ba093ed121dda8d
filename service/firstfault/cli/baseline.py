"""`firstfault baseline`."""

from pathlib import Path

import click
import msgspec

from firstfault.cli.analysis_options import with_config
from firstfault.cli.main import complain
from firstfault.cli.outcome import Problems, keep_apart, write
from firstfault.config.settings import Settings
from firstfault.files.baselines import measure_baseline
from firstfault.investigation.baseline import MIN_RUNS, WHOLE_RUN
from firstfault.model.phrases import count


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--output", type=click.Path(path_type=Path), metavar="FILE", help="Where to save it. By default, stdout.")
@with_config([])
def baseline(files: tuple[str, ...], output: Path | None, config: Settings) -> None:
    """Save what healthy runs usually take, for --baseline."""
    keep_apart([output], files)
    problems = Problems()
    measured = measure_baseline(problems.read(files), config)
    write(output, msgspec.json.format(msgspec.json.encode(measured)) + b"\n")
    for workflow, steps in measured.workflows.items():
        runs = steps[WHOLE_RUN]["latency_ms"].runs
        advice = f"; it takes {MIN_RUNS} to compare against" if runs < MIN_RUNS else ""
        complain(f"{workflow}: {count(runs, 'run')}{advice}")
    problems.exit()
