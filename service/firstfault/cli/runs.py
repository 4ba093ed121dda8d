"""For `show`, `explain` and `replay`: the runs in some files, as traces or saved reports, and the choice of one."""

from collections.abc import Iterator, Sequence

import click

from firstfault.cli.main import complain
from firstfault.cli.outcome import Problems
from firstfault.engine.analysis import Analyser
from firstfault.errors import InputError
from firstfault.files.reports import holds_reports, read_reports
from firstfault.model.report import Report
from firstfault.otlp.span import Trace
from firstfault.render.digest import urgency
from firstfault.render.wording import some

trace_option = click.option(
    "--trace",
    "trace_prefix",
    default="",
    metavar="ID",
    help="The start of a trace id. By default, the first of the runs with the worst verdict.",
)


class Runs:
    def __init__(self, files: Sequence[str], analyser: Analyser, problems: Problems) -> None:
        self._files = files
        self._analyser = analyser
        self._problems = problems

    def matching(self, trace_prefix: str, span_prefix: str = "") -> Iterator[Trace | Report]:
        """Raises InputError if there is none."""
        found = False
        for run in self._read():
            if run.trace_id.startswith(trace_prefix.lower()) and (not span_prefix or _has_span(run, span_prefix)):
                found = True
                yield run
        if not found:
            prefixes = {"trace": trace_prefix, "span": span_prefix}
            wanted = [f"a {kind} id that starts with {prefix}" for kind, prefix in prefixes.items() if prefix]
            raise InputError(f"found no run with {' and '.join(wanted)}" if wanted else "found no run")

    def choose(self, trace_prefix: str, span_prefix: str = "") -> Trace | Report:
        """The one run that the prefixes name or, without any, the one that most needs a look."""
        trace_ids: dict[str, None] = {}

        def rank(run: Trace | Report) -> tuple[object, ...]:
            trace_ids[run.trace_id] = None
            if isinstance(run, Report):  # Of two records of one run, the fuller one wins.
                return *urgency(run), 1 if run.investigation else 2
            return *urgency(self._analyser.check(run)), 0

        chosen = min(self.matching(trace_prefix, span_prefix), key=rank)
        if len(trace_ids) > 1:
            if trace_prefix or span_prefix:
                raise InputError(f"{len(trace_ids)} runs match; name one with --trace: {', '.join(some([*trace_ids]))}")
            complain(f"of {len(trace_ids)} runs, this is the first with the worst verdict; --trace ID picks another")
        return chosen

    def report(self, run: Trace | Report) -> Report:
        if isinstance(run, Trace):
            return self._analyser.investigate(run)
        return run if self._analyser.settings.show_values else run.without_values()

    def _read(self) -> Iterator[Trace | Report]:
        saved = dict.fromkeys(filter(holds_reports, self._files))
        if saved and (self._analyser.contracts or self._analyser.baseline):
            complain("a saved report keeps its findings; contracts and baselines apply only to traces")
        for path in saved:
            yield from read_reports(path, self._problems)
        if traces := [path for path in self._files if path not in saved]:
            yield from self._problems.read(traces)


def _has_span(run: Trace | Report, prefix: str) -> bool:
    if isinstance(run, Report) and run.investigation is None:
        return True  # It cannot be ruled out, and `show` says what it lacks.
    spans = run.spans if isinstance(run, Trace) else run.investigation.steps if run.investigation else ()
    return any(span.span_id.startswith(prefix.lower()) for span in spans)
