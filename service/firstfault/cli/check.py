"""`firstfault check`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

import click
import msgspec

from firstfault.analysis import Analyser, Analysis
from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.main import EXIT_GATE_FAILED, complain
from firstfault.cli.outcome import Problems, write
from firstfault.doctor.unmatched import Unmatched
from firstfault.report import text
from firstfault.report.formats import FORMATS
from firstfault.report.model import Severity
from firstfault.report.redaction import count
from firstfault.report.terminal import printable


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_analyser
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", *FORMATS]),
    default="text",
    help="json prints one line for each trace; markdown and html, one document.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["block", "warn", "info", "never"]),
    default="block",
    show_default=True,
    help="Exit with 4 if a finding is at least this severe.",
)
def check(files: tuple[str, ...], analyser: Analyser, style: str, fail_on: Severity | Literal["never"]) -> None:
    """Find the first fault in each trace of some files.

    A FILE may be a folder, or - for standard input.
    """
    problems, unmatched = Problems(), Unmatched(analyser.contracts)
    gates: Counter[bool] = Counter()

    def analyses() -> Iterator[Analysis]:
        for analysis in map(analyser.analyse, problems.read(files)):
            unmatched.add(analysis)
            gates[fail_on != "never" and analysis.report.fails(fail_on)] += 1
            yield analysis

    if style == "text":
        _print_text(analyses())
    elif style == "json":
        for analysis in analyses():
            write(None, msgspec.json.encode(analysis.report) + b"\n")
    else:
        write(None, FORMATS[style](map(analyser.with_investigation, analyses())).encode())
    for problem in unmatched.problems() if gates else ():
        complain(printable(problem))
    problems.exit(EXIT_GATE_FAILED if gates[True] else 0)


def _print_text(analyses: Iterable[Analysis]) -> None:
    verdicts: Counter[str] = Counter()
    for analysis in analyses:
        report = analysis.report
        verdicts[report.verdict if report.judged else "not judged"] += 1
        if report.judged and (report.verdict != "passed" or report.notes or report.shadow or report.anomalies):
            click.echo(text.render(report, analysis.run) + "\n")
    tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
    click.echo(f"{count(verdicts.total(), 'trace')}{': ' * bool(tally)}{tally}")
