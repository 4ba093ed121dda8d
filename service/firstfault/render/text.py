"""A report for a person at a terminal: the run's tree with the first fault marked, and what is and is not known."""

from collections.abc import Iterator, Sequence

from click import style

from firstfault.investigation.outline import outline
from firstfault.model.investigation import Investigation, OutlineStep
from firstfault.model.phrases import count
from firstfault.model.report import Finding, Report
from firstfault.render.amounts import metrics, milliseconds, spending
from firstfault.render.terminal import printable
from firstfault.render.tree import MAX_LISTED, rows, title, worth_showing
from firstfault.render.wording import in_shadow, item_suffix, limits, names_of, place, some, unusual
from firstfault.run.run import Run

_COLOURS = {"failed": "red", "cancelled": "yellow", "unknown": "yellow", "recovered": "cyan", "passed": "green"}
_EVENT_COLOURS = {"fault": "red", "failure": "red", "symptom": "yellow", "retry": "cyan", "recovery": "cyan"}


def headline(report: Report) -> str:
    """One line for a trace. Like all that this module returns, it has colour codes: print it with `click.echo`."""
    verdict = style(report.verdict.upper(), fg=_COLOURS[report.verdict], bold=True)
    against = f", against {', '.join(report.contracts)}" if report.contracts else ""
    return f"{verdict}  trace {report.trace_id}  ({count(report.span_count, 'span')}{printable(against)})"


def render(report: Report, run: Run | None = None) -> str:
    """Without the run or an investigation there is no tree, and steps are named by span id alone."""
    steps = report.investigation.steps if report.investigation else outline(run) if run else ()
    names = names_of(steps)
    lines = [headline(report)]
    if steps and report.findings:
        lines += ["", *tree(report, steps)]
    for number, finding in enumerate(report.findings[:MAX_LISTED], 1):
        lines += ["", *_finding(number, finding, names)]
    if len(report.findings) > MAX_LISTED:
        lines += [
            "",
            f"  … and {count(len(report.findings) - MAX_LISTED, 'more finding')}; --format json lists them all",
        ]
    if report.shadow:
        lines += ["", style("  In shadow mode", bold=True)]
        lines += [f"    - {printable(line)}" for line in in_shadow(report, names)]
    if report.anomalies:
        lines += ["", style("  Unusual against the baseline", bold=True)]
        lines += [f"    - {printable(line)}" for line in unusual(report)]
    if unproven := limits(report, names):
        if report.findings:
            lines.append("")
        lines.append(style("  Not established", bold=True))
        lines += [f"    - {printable(limit)}" for limit in unproven]
    return "\n".join(lines)


def _marks(report: Report) -> dict[str, list[str]]:
    marks: dict[str, list[str]] = {}
    for number, finding in enumerate(report.findings, 1):
        text = f"<- [{number}] {title(number, finding)}: {printable(finding.check)}"
        marks.setdefault(finding.span_id, []).append(style(text, fg="red" if finding.stands else "cyan", bold=True))
    for number, finding in enumerate(report.findings, 1):
        for symptom in finding.symptoms:
            marks.setdefault(symptom.span_id, [style(f"<- symptom of [{number}]", fg="yellow")])
    return marks


def tree(report: Report, steps: Sequence[OutlineStep], *, whole: bool = False, ids: bool = False) -> Iterator[str]:
    marks = _marks(report)
    shown = steps if whole else worth_showing(report, steps)
    for step, _, branches in rows(shown):
        start = style(f"  {printable(step.span_id)}  ", dim=True) if ids else "  "
        columns = [start + branches + printable(step.label), style("  ".join(metrics(step)), dim=True)]
        if step.status != "ok":
            columns.append(style(printable(step.status), fg="red" if step.status == "error" else None))
        yield "  ".join([*columns, *marks.get(step.span_id, ())[:3]])
    if hidden := len(steps) - len(shown):
        yield f"  … and {count(hidden, 'more span')}"


def totals(investigation: Investigation) -> Iterator[str]:
    for name, steps, tokens, time, cost in spending(investigation):
        yield f"  {name}: " + ("nothing" if steps == "0" else f"{time}, {tokens} tokens, cost {cost}")


def timeline(investigation: Investigation) -> Iterator[str]:
    width = max((len(milliseconds(event.offset_ms)) for event in investigation.timeline), default=0)
    for event in investigation.timeline:
        kind = style(f"{event.kind.replace('_', ' '):<14}", fg=_EVENT_COLOURS.get(event.kind))
        mark = style("  <- CAUSE", fg="red", bold=True) if event.cause else ""
        span = style(printable(event.span_id), dim=True)
        yield f"  {milliseconds(event.offset_ms):>{width}}  {span}  {kind}  {printable(event.text)}{mark}"
    if investigation.events_omitted:
        yield f"  … and {count(investigation.events_omitted, 'more event')}; routine ones were dropped first"


def _finding(number: int, finding: Finding, names: dict[str, str]) -> Iterator[str]:
    heading = f"[{number}] {title(number, finding)}: {printable(finding.check)}"
    facts = printable(f"{finding.confidence}, {finding.severity}, {finding.category}")
    yield f"  {style(heading, fg='red' if finding.stands else 'cyan', bold=True)}  ({facts})"
    agent = f", in {finding.agent}" if finding.agent else ""
    fields = {
        "at": [f"{finding.step} (span {finding.span_id}){item_suffix(finding.item)}{agent}"],
        "owner": [finding.owner],
        "evidence": [finding.evidence],
        "retry": [place(finding.recovered_by, names)] if finding.recovered_by else [],
        "symptoms": some([f"{s.check} at {place(s.span_id, names)}{item_suffix(s.item)}" for s in finding.symptoms]),
        "assumes": some([f"{u.check} at {place(u.span_id, names)}: {u.reason}" for u in finding.unverified]),
    }
    for name, values in fields.items():
        for position, value in enumerate(values):
            yield f"      {'' if position else name:<9} {printable(value)}"
