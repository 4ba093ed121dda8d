"""`firstfault check`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import click
import msgspec

from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.main import EXIT_GATE_FAILED, complain
from firstfault.cli.outcome import Problems, write
from firstfault.config.service import OFF
from firstfault.doctor.unmatched import Unmatched
from firstfault.engine.analysis import Analyser, Analysis
from firstfault.engine.gate import Coverage
from firstfault.errors import InputError
from firstfault.files.reports import read_reports
from firstfault.model.phrases import count, joined
from firstfault.model.report import Report, Severity
from firstfault.render import text
from firstfault.render.digest import verdict_of
from firstfault.render.formats import FORMATS
from firstfault.render.junit import Suite
from firstfault.render.terminal import printable

_NO_FILE_APPLIED = "nothing was checked against the contracts: no file applied to any trace"
_UNREAD = "some input could not be read; see stderr"


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_analyser
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", *FORMATS, "junit"]),
    default="text",
    help="json prints one line for each trace; the others after it, one document.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["block", "warn", "info", "never"]),
    help=(
        "Exit with 4 if a finding is at least this severe, or if no contract file applied. "
        "When given, also if nothing was checked.  [default: block]"
    ),
)
@click.option(
    "--compare-to",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    help="The JSON output of an earlier run. Exit with 4 if less was checked than then.",
)
@click.option("--store", metavar="PATH|URL", help="Also keep the runs, and their issues, in this store.")
def check(
    files: tuple[str, ...],
    analyser: Analyser,
    style: str,
    fail_on: Severity | Literal["never"] | None,
    compare_to: str | None,
    store: str | None,
) -> None:
    """Find the first fault in each trace of some files.

    A FILE may be a folder, or - for standard input.
    """
    problems, unmatched = Problems(), Unmatched(analyser.contracts)
    saved = _saved_coverage(compare_to) if compare_to else None
    is_gate = fail_on != "never" and bool(fail_on or compare_to or style == "junit")
    coverage, suite = Coverage(), Suite()
    gates: Counter[bool] = Counter()

    judged: Iterable[Analysis] = map(analyser.analyse, problems.read(files))
    if store and store != OFF:
        from firstfault.cli.storing import stored  # SQLAlchemy is slow to import.

        judged = stored(problems.read(files), analyser, store, problems)

    def fails(report: Report) -> bool:
        return fail_on != "never" and report.fails(fail_on or "block")

    def analyses() -> Iterator[Analysis]:
        for analysis in judged:
            unmatched.add(analysis)
            gates[fails(analysis.report)] += 1
            if is_gate or saved:
                coverage.add(analysis.report)
            yield analysis

    _print(analyses(), style, analyser, suite, fails)
    shortfalls = list(coverage.emptiness(analyser.contracts)) if is_gate else []
    if not shortfalls and fail_on != "never" and unmatched.none_applied:
        shortfalls.append(_NO_FILE_APPLIED)
    if saved:
        shortfalls += coverage.losses(saved)
    if style == "junit":
        suite.add_problems([*shortfalls, _UNREAD] if problems.count else shortfalls)
        write(None, suite.document())
    for problem in [*unmatched.problems(), *shortfalls] if gates else shortfalls:
        complain(printable(problem))
    problems.exit(EXIT_GATE_FAILED if gates[True] or shortfalls else 0)


def _print(
    analyses: Iterable[Analysis], style: str, analyser: Analyser, suite: Suite, fails: Callable[[Report], bool]
) -> None:
    """JUnit's cases only go into `suite`, which is written once the gate's own problems are known."""
    if style == "text":
        _print_text(analyses)
    elif style == "json":
        for analysis in analyses:
            write(None, msgspec.json.encode(analysis.report) + b"\n")
    elif style == "junit":
        for analysis in analyses:
            suite.add(analysis.report, fails=fails(analysis.report))
    else:
        write(None, FORMATS[style](map(analyser.draft, analyses)).encode())


def _saved_coverage(path: str) -> Coverage:
    saved = Coverage(read_reports(path))
    if not saved.judged:
        raise InputError(f"{path}: holds no judged run to compare with; save one with --format json")
    return saved


def _has_remarks(report: Report) -> bool:
    return bool(report.findings or report.notes or report.shadow or report.anomalies)


def _print_text(analyses: Iterable[Analysis]) -> None:
    verdicts: Counter[str] = Counter()
    for analysis in analyses:
        report = analysis.report
        verdicts[verdict_of(report)] += 1
        if report.judged and (report.verdict != "passed" or _has_remarks(report)):
            click.echo(text.render(report, analysis.run) + "\n")
    tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
    click.echo(joined(": ", count(verdicts.total(), "trace"), tally))
