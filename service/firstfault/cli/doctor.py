"""`firstfault doctor`."""

import click

from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.outcome import Problems
from firstfault.doctor.survey import Survey
from firstfault.doctor.text import render
from firstfault.engine.analysis import Analyser


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_analyser
def doctor(files: tuple[str, ...], analyser: Analyser) -> None:
    """Say what some traces let us check, and how to record more.

    A FILE may be a folder, or - for standard input.
    """
    problems, survey = Problems(), Survey(analyser.contracts)
    for trace in problems.read(files):
        survey.add(analyser.analyse(trace))
    if survey.traces:
        click.echo(render(survey))
    problems.exit()
