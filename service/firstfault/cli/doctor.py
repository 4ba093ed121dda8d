"""`firstfault doctor`."""

import sys

import click

from firstfault.analysis import Analyser
from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.check import TraceFiles
from firstfault.cli.main import EXIT_BAD_INPUT
from firstfault.doctor.survey import Survey
from firstfault.doctor.text import render


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_analyser
def doctor(files: tuple[str, ...], analyser: Analyser) -> None:
    """Say what some traces let us check, and how to record more.

    A FILE may be a folder, or - for standard input.
    """
    traces, survey = TraceFiles(files), Survey(analyser.contracts)
    for trace in traces:
        survey.add(analyser.analyse(trace))
    if survey.traces:
        click.echo(render(survey))
    sys.exit(EXIT_BAD_INPUT if traces.had_problems else 0)
