"""`firstfault replay`."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from firstfault.cli.analysis_options import with_analyser
from firstfault.cli.main import EXIT_GATE_FAILED, complain
from firstfault.cli.outcome import Problems, keep_apart, write
from firstfault.cli.runs import Runs, trace_option
from firstfault.engine.analysis import Analyser, Analysis
from firstfault.errors import InputError
from firstfault.otlp.span import Trace
from firstfault.render.terminal import printable
from firstfault.render.wording import some
from firstfault.replay import calling, comparison
from firstfault.replay.changes import Change
from firstfault.replay.fixture import context_of, fixture
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.content import Missing

_FILE = click.Path(path_type=Path, dir_okay=False)
_HEADINGS = {
    "cleared": "Cleared, with what was wrong before",
    "not_run": "No longer applies, so it did not run",
    "still_fails": "Still fails at the change",
    "now_fails": "Broken by the change",
    "undecided": "Can no longer be decided",
    "needs_rerun": "Needs a real rerun",
    "unrelated": "Fails as before, and is no symptom of this step",
}


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@trace_option
@click.option("--span", default="", metavar="ID", help="The start of a span id. By default, the first fault's.")
@click.option(
    "--set", "assignments", multiple=True, metavar="PATH=VALUE", help="As in input.order_id=ord_1. May repeat."
)
@click.option("--result", type=_FILE, metavar="FILE", help="JSON to take the place of the step's output.")
@click.option("--call", metavar="MODULE:FUNCTION", help="Really run this on the step's input, and check its output.")
@click.option(
    "--makes-input", is_flag=True, help="The function is an adapter: it takes the context, and makes the input."
)
@click.option("--fixture", "export", type=_FILE, metavar="FILE", help="Write the recorded boundary there, redacted.")
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True)
@with_analyser
def replay(
    files: tuple[str, ...],
    trace_prefix: str,
    span: str,
    assignments: tuple[str, ...],
    result: Path | None,
    call: str | None,
    makes_input: bool,
    export: Path | None,
    style: str,
    analyser: Analyser,
) -> None:
    """Change one boundary of a recorded run, and see which failures clear."""
    if not (assignments or result or call or export) or (makes_input and not call):
        raise click.UsageError("give --set, --result, --call or --fixture; --makes-input goes with --call")
    keep_apart([export], [*files, *([str(result)] if result else [])])
    changes = [*([Change("output", (), _read(result))] if result else []), *map(Change.parse, assignments)]
    problems, show_values = Problems(), analyser.settings.show_values
    trace = Runs(files, analyser, problems).choose(trace_prefix, span)
    if not isinstance(trace, Trace):
        raise InputError("a saved report holds no content; replay needs the trace")
    before = analyser.analyse(trace)
    if before.run is None or not before.report.judged:
        raise InputError("the trace has no agent step and no matching contract, so there is nothing to replay")
    step = _step(before, before.run, span)
    if export:
        saved = fixture(before, before.run, step, analyser.contracts, show_values=show_values)
        write(export, msgspec.json.format(msgspec.json.encode(saved)) + b"\n")
        complain(printable(f"wrote the boundary of {step.label} to {export}"))
    if call:
        try:
            changes.append(_called(call, step, changes, makes_input=makes_input, show_values=show_values))
        except calling.FunctionRaisedError as error:
            complain(printable(f"{error}, so the boundary still fails"))
            problems.exit(EXIT_GATE_FAILED)
    if not changes:
        problems.exit()
    outcome = comparison.replay(analyser, trace, before, step, changes)
    write(None, (msgspec.json.encode(outcome) if style == "json" else "\n".join(_lines(outcome)).encode()) + b"\n")
    problems.exit(0 if outcome.boundary_holds else EXIT_GATE_FAILED)


def _read(path: Path) -> object:
    try:
        return msgspec.json.decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON: {error}") from error


def _step(analysis: Analysis, run: Run, prefix: str) -> Step:
    if not prefix and not analysis.report.findings:
        raise InputError("the run has no finding; name a step with --span")
    prefix = prefix.lower() or analysis.report.findings[0].span_id
    steps = [step for step in run.steps if step.span.span_id.startswith(prefix)]
    if len(steps) != 1:
        raise InputError(f"{len(steps)} spans match; name one: {', '.join(some([s.span.span_id for s in steps]))}")
    # A handoff with no span of its own borrows that of the model which asked for it.
    here = [
        failure.step
        for failure in analysis.failures
        if failure.step.span is steps[0].span and not failure.step.recalled
    ]
    return steps[0] if steps[0] in here or not here else here[0]


def _called(reference: str, step: Step, changes: list[Change], *, makes_input: bool, show_values: bool) -> Change:
    if makes_input:
        return Change("input", (), calling.call(reference, context_of(step), spread=False, show_values=show_values))
    given = step.input
    for change in changes:
        given = change.applied_to(given) if change.root == "input" else given
    if isinstance(given, Missing):
        raise InputError(f"{step.label} has no input to call {reference} with: {given.reason}")
    return Change("output", (), calling.call(reference, given, spread=True, show_values=show_values))


def _lines(outcome: comparison.Replay) -> Iterator[str]:
    yield printable(f"Replay of trace {outcome.trace_id} at {outcome.step} (span {outcome.span_id})")
    for fate, heading in _HEADINGS.items():
        if listed := [f"{o.check} at span {o.span_id}: {o.evidence}" for o in outcome.outcomes if o.fate == fate]:
            yield from ("", f"  {heading}", *[f"    - {printable(line)}" for line in some(listed)])
    yield from ("", f"  Verdict: {outcome.verdict_before} before, {outcome.verdict_after} after.")
    yield from ("", f"  What this shows: {outcome.proves}", f"  What it does not: {outcome.does_not_prove}")
