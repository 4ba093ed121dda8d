"""`firstfault show`."""

import click

from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.outcome import Problems
from firstfault.cli.runs import Runs, trace_option
from firstfault.engine.analysis import Analyser
from firstfault.errors import InputError
from firstfault.model.investigation import Investigation
from firstfault.otlp.span import Trace
from firstfault.render import span_detail, text
from firstfault.render.wording import some


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@trace_option
@click.option("--span", "span_prefix", default="", metavar="ID", help="Show the span whose id starts with this.")
@click.option("--timeline", is_flag=True, help="Show the run's events in order, with the cause marked.")
@click.option("--all", "whole", is_flag=True, help="List every span of a large run, not just those near its findings.")
@with_analyser
def show(
    files: tuple[str, ...], trace_prefix: str, span_prefix: str, timeline: bool, whole: bool, analyser: Analyser
) -> None:
    """Show a run's tree, its timeline, or one of its spans."""
    if span_prefix and timeline:
        raise click.UsageError("give --span or --timeline, not both")
    problems = Problems()
    runs = Runs(files, analyser, problems)
    chosen = runs.choose(trace_prefix, span_prefix)
    report = runs.report(chosen)
    investigation = report.investigation
    if investigation is None:
        raise InputError(
            f"there are no steps to show for trace {report.trace_id}; "
            "name its trace file, or a report from `firstfault explain --save`"
        )
    if span_prefix:
        run = analyser.read(chosen) if isinstance(chosen, Trace) else None
        span_id = _span_id(investigation, span_prefix)
        lines = [*span_detail.render(report, span_id, run, show_values=analyser.settings.show_values)]
    elif timeline:
        lines = [text.headline(report), "", *text.timeline(investigation)]
    else:
        tree = text.tree(report, investigation.steps, whole=whole, ids=True)
        lines = [text.headline(report), "", *tree, "", *text.totals(investigation)]
    click.echo("\n".join(lines))
    problems.exit()


def _span_id(investigation: Investigation, prefix: str) -> str:
    found = [step.span_id for step in investigation.steps if step.span_id.startswith(prefix.lower())]
    if not found:
        raise InputError(f"span {prefix} is not a step of the run: it repeats another, or a guardrail left it out")
    if len(found) > 1:
        raise InputError(f"{len(found)} spans start with {prefix}: {', '.join(some(found))}")
    return found[0]
