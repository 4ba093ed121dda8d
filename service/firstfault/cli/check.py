"""`firstfault check`."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import click
import msgspec

from firstfault.analysis import Analyser
from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.main import EXIT_BAD_INPUT, EXIT_GATE_FAILED, complain
from firstfault.doctor.unmatched import Unmatched
from firstfault.errors import InputError
from firstfault.files.traces import read_traces
from firstfault.otlp.span import Trace
from firstfault.report import text
from firstfault.report.model import Severity
from firstfault.report.redaction import count
from firstfault.report.terminal import printable

MAX_SKIPPED_NAMES = 5


class TraceFiles:
    """The traces in the files on a command line. Problems go to stderr as they come, and the reading goes on."""

    def __init__(self, files: Sequence[str]) -> None:
        self._files = files
        self.had_problems = False

    def __iter__(self) -> Iterator[Trace]:
        skipped: list[str] = []
        yield from read_traces(self._files, self._report, on_skip=skipped.append, progress=True)
        if skipped:
            named = ", ".join(skipped[:MAX_SKIPPED_NAMES]) + ", …" * (len(skipped) > MAX_SKIPPED_NAMES)
            complain(printable(f"passed over {count(len(skipped), 'file')} with no traces: {named}"))

    def _report(self, error: InputError) -> None:
        self.had_problems = True
        complain(printable(str(error)))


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
    """Find the first fault in each trace of some files.

    A FILE may be a folder, or - for standard input.
    """
    traces, unmatched = TraceFiles(files), Unmatched(analyser.contracts)
    verdicts: Counter[str] = Counter()
    failed = False
    encode = msgspec.json.Encoder().encode
    for trace in traces:
        analysis = analyser.analyse(trace)
        report = analysis.report
        unmatched.add(analysis)
        verdicts[report.verdict if report.judged else "not judged"] += 1
        failed = failed or (fail_on != "never" and report.fails(fail_on))
        if style == "json":
            sys.stdout.buffer.write(encode(report) + b"\n")
        elif report.judged and (report.verdict != "passed" or report.notes):
            click.echo(text.render(report, analysis.run) + "\n")
    if style == "text":
        tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
        click.echo(f"{count(verdicts.total(), 'trace')}{': ' * bool(tally)}{tally}")
    for problem in unmatched.problems() if verdicts else ():
        complain(printable(problem))
    sys.exit(EXIT_BAD_INPUT if traces.had_problems else EXIT_GATE_FAILED if failed else 0)
