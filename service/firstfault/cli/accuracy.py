"""`firstfault accuracy`."""

from pathlib import Path

import click
import msgspec

from firstfault.accuracy import text
from firstfault.accuracy.labelled import TRAINING, read_labelled
from firstfault.accuracy.labels import LABEL_FILE, label_within
from firstfault.accuracy.scoring import Scorer
from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.main import EXIT_INACCURATE, complain
from firstfault.cli.outcome import Problems
from firstfault.engine.analysis import Analyser
from firstfault.errors import InputError


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--labels",
    "label_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"The labels, if they are not in a {LABEL_FILE} beside the traces.",
)
@click.option(
    "--min-step-accuracy",
    type=click.FloatRange(0, 1),
    metavar="FRACTION",
    help="Exit with 5 if top-1 accuracy is lower.",
)
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--misses", is_flag=True, help="List the runs that went wrong. JSON always does.")
@with_analyser
def accuracy(
    paths: tuple[str, ...],
    label_file: Path | None,
    min_step_accuracy: float | None,
    style: str,
    misses: bool,
    analyser: Analyser,
) -> None:
    """Measure how often the right step is blamed, on runs whose faults are known."""
    problems, scorer = Problems(), Scorer()
    for trace, labels in read_labelled(paths, problems, label_file):
        if labels is None:
            analysis = analyser.analyse(trace)
            if analysis.run and (carried := label_within(analysis.run)):
                scorer.add(analysis.report, *carried)
                continue
        elif label := labels.get(trace.trace_id):
            scorer.add(analyser.check(trace), label, LABEL_FILE)
            continue
        scorer.not_scored["there is no label"] += 1
    report = scorer.result()
    if not report.label_sources:
        reasons = "".join(f"; {number} left out, as {reason}" for reason, number in report.not_scored.items())
        raise InputError(
            f"found no run to score{reasons}. Labels come from {LABEL_FILE}, expected_faulty_span_id attributes "
            f"or chaos markers, and {TRAINING} files are not test data"
        )
    click.echo(msgspec.json.encode(report) if style == "json" else text.render(report, misses=misses))
    top = report.step_top1
    if min_step_accuracy is not None and not top.total:
        raise InputError("--min-step-accuracy needs a run with a labelled fault, and all of these are healthy")
    too_low = min_step_accuracy is not None and top.hits / top.total < min_step_accuracy
    if too_low:
        complain(f"top-1 accuracy is {top.hits}/{top.total}, below the minimum of {min_step_accuracy:g}")
    problems.exit(EXIT_INACCURATE if too_low else 0)
