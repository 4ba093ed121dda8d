"""`firstfault check`."""

import sys
from collections import Counter
from typing import Literal

import click
import msgspec

from firstfault.analysis import Analyser
from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.main import EXIT_BAD_INPUT, EXIT_GATE_FAILED, complain
from firstfault.errors import InputError
from firstfault.files.traces import read_traces
from firstfault.report import text
from firstfault.report.model import Severity
from firstfault.report.redaction import count


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_analyser
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"]),
    default="text",
    help="json prints one line for each trace.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["block", "warn", "info", "never"]),
    default="block",
    show_default=True,
    help="Exit with 4 if a finding is at least this severe.",
)
def check(files: tuple[str, ...], analyser: Analyser, style: str, fail_on: Severity | Literal["never"]) -> None:
    """Find the first fault in each trace of some files."""
    problems = 0

    def report_problem(error: InputError) -> None:
        nonlocal problems
        problems += 1
        complain(str(error))

    verdicts: Counter[str] = Counter()
    failed = False
    encode = msgspec.json.Encoder().encode
    for trace in read_traces(files, report_problem):
        analysis = analyser.analyse(trace)
        report = analysis.report
        verdicts[report.verdict if report.judged else "not judged"] += 1
        failed = failed or (fail_on != "never" and report.fails(fail_on))
        if style == "json":
            sys.stdout.buffer.write(encode(report) + b"\n")
        elif report.judged and (report.verdict != "passed" or report.notes):
            click.echo(text.render(report, analysis.run) + "\n")
    if style == "text":
        tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
        click.echo(f"{count(verdicts.total(), 'trace')}{': ' * bool(tally)}{tally}")
    sys.exit(EXIT_BAD_INPUT if problems else EXIT_GATE_FAILED if failed else 0)
