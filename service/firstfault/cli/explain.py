"""`firstfault explain`."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.outcome import Problems, keep_apart, write
from firstfault.cli.runs import Runs, trace_option
from firstfault.engine.analysis import Analyser
from firstfault.model.report import Draft, Report
from firstfault.otlp.span import Trace
from firstfault.render.formats import FORMATS

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@trace_option
@click.option("--all", "every_run", is_flag=True, help="Cover every run, with findings grouped by check and owner.")
@click.option("--format", "style", type=click.Choice(list(FORMATS)), default="markdown", show_default=True)
@click.option("--output", type=_FILE, metavar="FILE", help="Where to write it. By default, stdout.")
@click.option("--save", type=_FILE, metavar="FILE", help="Also save the full JSON report, which explain and show read.")
@with_analyser
def explain(
    files: tuple[str, ...],
    trace_prefix: str,
    every_run: bool,
    style: str,
    output: Path | None,
    save: Path | None,
    analyser: Analyser,
) -> None:
    """Write up the investigation of a run, from its trace or a saved report."""
    keep_apart([output, save], files)
    problems = Problems()
    runs = Runs(files, analyser, problems)
    saved = bytearray()

    def reports() -> Iterator[Report | Draft]:
        for run in runs.matching(trace_prefix) if every_run else [runs.choose(trace_prefix)]:
            if isinstance(run, Trace) and not save:
                yield analyser.draft(analyser.analyse(run))
                continue
            report = runs.report(run)
            if save:
                saved.extend(msgspec.json.encode(report) + b"\n")
            yield report

    write(output, FORMATS[style](reports()).encode())
    if save:
        write(save, saved)
    problems.exit()
