"""A report for a person at a terminal: the run's tree with the first fault marked, and what is and is not known."""

from collections.abc import Iterator

from click import style

from firstfault.report.model import Finding, Report
from firstfault.report.redaction import count
from firstfault.report.terminal import printable
from firstfault.run.run import Run
from firstfault.run.step import ROUTE, SPAN, Delivery, Step

MAX_TREE_ROWS = 60
MAX_INDENT = 20
MAX_LISTED = 8
MAX_LABEL_CHARS = 100

_COLOURS = {"failed": "red", "cancelled": "yellow", "unknown": "yellow", "recovered": "cyan", "passed": "green"}


def headline(report: Report) -> str:
    """One line for a trace. Like all that this module returns, it has colour codes: print it with `click.echo`."""
    verdict = style(report.verdict.upper(), fg=_COLOURS[report.verdict], bold=True)
    against = f", against {', '.join(report.contracts)}" if report.contracts else ""
    return f"{verdict}  trace {report.trace_id}  ({count(report.span_count, 'span')}{printable(against)})"


def render(report: Report, run: Run | None = None) -> str:
    """Without the run there is no tree, and steps are named by span id alone."""
    names = {step.span.span_id: _label(step) for step in reversed(run.steps)} if run else {}
    lines = [headline(report)]
    if run and report.findings:
        lines += ["", *_tree(report, run)]
    for number, finding in enumerate(report.findings[:MAX_LISTED], 1):
        lines += ["", *_finding(number, finding, names)]
    if len(report.findings) > MAX_LISTED:
        lines += [
            "",
            f"  … and {count(len(report.findings) - MAX_LISTED, 'more finding')}; --format json lists them all",
        ]
    if report.anomalies:
        lines += ["", style("  Unusual against the baseline", bold=True)]
        unusual = [f"{a.step}: {a.metric} is {a.value:,.6g}, usually {a.median:,.6g}" for a in report.anomalies]
        lines += [f"    - {printable(line)}" for line in _some(unusual)]
    if limits := _limits(report, names):
        lines += [""] * bool(report.findings) + [style("  Not established", bold=True)]
        lines += [f"    - {printable(limit)}" for limit in limits]
    return "\n".join(lines)


def _label(step: Step) -> str:
    label = step.name if step.kind is SPAN else step.label
    if step.kind is ROUTE and step.delivery is not Delivery.DELIVERED:
        label = f"{label}: {step.delivery}"
    return printable(label[:MAX_LABEL_CHARS])


def _title(number: int, finding: Finding) -> str:
    return "recovered" if finding.recovered else "FIRST FAULT" if number == 1 else "FAULT"


def _marks(report: Report) -> dict[str, list[str]]:
    marks: dict[str, list[str]] = {}
    for number, finding in enumerate(report.findings, 1):
        text = f"<- [{number}] {_title(number, finding)}: {printable(finding.check)}"
        marks.setdefault(finding.span_id, []).append(style(text, fg="cyan" if finding.recovered else "red", bold=True))
    for number, finding in enumerate(report.findings, 1):
        for symptom in finding.symptoms:
            marks.setdefault(symptom.span_id, [style(f"<- symptom of [{number}]", fg="yellow")])
    return marks


def _tree(report: Report, run: Run) -> Iterator[str]:
    marks = _marks(report)
    shown = _worth_showing(report, run)
    tops = [step for step in run.tree.top_down if step in shown and step.parent not in shown]
    stack = [(top, "  … " if top.parent else "  ", "    " if top.parent else "  ", 0) for top in reversed(tops)]
    while stack:
        step, prefix, indent, depth = stack.pop()
        took = style(f"{(step.span.end - step.span.start) / 1e6:,.0f} ms", dim=True)
        status = [style("error", fg="red")] if step.error is not None else [str(step.stop)] if step.stop else []
        yield "  ".join([prefix + _label(step), took, *status, *marks.get(step.span.span_id, ())[:3]])
        children = [child for child in step.children if child in shown]
        for child in reversed(children):
            branch, trunk = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
            stack.append((child, indent + branch, indent + trunk * (depth < MAX_INDENT), depth + 1))
    if hidden := len(run.steps) - len(shown):
        yield f"  … and {count(hidden, 'more span')}"


def _worth_showing(report: Report, run: Run) -> set[Step]:
    """All of a small run. Of a large one: the first findings, their symptoms, and the steps around those."""
    if len(run.steps) <= MAX_TREE_ROWS:
        return set(run.steps)
    findings = report.findings[:MAX_LISTED]
    wanted = [f.span_id for f in findings] + [s.span_id for f in findings for s in f.symptoms[:MAX_LISTED]]
    shown: set[Step] = set()
    for span_id in wanted:
        step: Step | None = run.tree.by_span_id[span_id]
        for _ in range(MAX_LISTED):
            if step:
                shown.add(step)
                step = step.parent
    return shown


def _place(span_id: str, names: dict[str, str]) -> str:
    return f"{names[span_id]} (span {span_id})" if span_id in names else f"span {span_id}"


def _some(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MAX_LISTED else [*lines[:MAX_LISTED], f"and {len(lines) - MAX_LISTED} more"]


def _finding(number: int, finding: Finding, names: dict[str, str]) -> Iterator[str]:
    title = f"[{number}] {_title(number, finding)}: {printable(finding.check)}"
    facts = printable(f"{finding.confidence}, {finding.severity}, {finding.category}")
    yield f"  {style(title, fg='cyan' if finding.recovered else 'red', bold=True)}  ({facts})"
    item = "" if finding.item is None else f", item {finding.item}"
    agent = f", in {finding.agent}" if finding.agent else ""
    rows = {
        "at": [f"{finding.step} (span {finding.span_id}){item}{agent}"],
        "owner": [finding.owner],
        "evidence": [finding.evidence],
        "retry": [_place(finding.recovered_by, names)] if finding.recovered_by else [],
        "symptoms": _some([f"{s.check} at {_place(s.span_id, names)}" for s in finding.symptoms]),
        "assumes": _some([f"{u.check} at {_place(u.span_id, names)}: {u.reason}" for u in finding.unverified]),
    }
    for name, values in rows.items():
        for position, value in enumerate(values):
            yield f"      {'' if position else name:<9} {printable(value)}"


def _limits(report: Report, names: dict[str, str]) -> list[str]:
    limits = []
    if any(not finding.recovered for finding in report.findings):
        limits.append("Why it broke. The trace shows the boundary, not the code, data or prompt behind it.")
    limits += [f"Cut short by {name}: {what}." for name, what in report.guardrails.items()]
    limits += _some([f"Gap at {_place(gap.span_id, names)}: {gap.reason}." for gap in report.gaps])
    limits += _some([f"{u.check} at {_place(u.span_id, names)}: {u.reason}." for u in report.unknown])
    return limits + _some([f"{note[0].upper()}{note[1:]}." for note in report.notes])
