"""Sentences that every format shares. They hold text from the trace as it is, so each format must escape them."""

from collections.abc import Iterable

from firstfault.model.investigation import OutlineStep
from firstfault.model.report import Finding, Report
from firstfault.render.tree import MAX_LISTED


def what_failed(finding: Finding) -> str:
    agent = f", in {finding.agent}" if finding.agent else ""
    recovery = " The run made up for it." if finding.recovered else ""
    return f"{finding.check} failed at {finding.step}{agent}.{recovery}"


def item_suffix(position: int | None) -> str:
    return "" if position is None else f", item {position}"


def names_of(steps: Iterable[OutlineStep]) -> dict[str, str]:
    return {step.span_id: step.label for step in steps}


def place(span_id: str, names: dict[str, str]) -> str:
    return f"{names[span_id]} (span {span_id})" if span_id in names else f"span {span_id}"


def some(lines: list[str], limit: int = MAX_LISTED) -> list[str]:
    return lines if len(lines) <= limit else [*lines[:limit], f"and {len(lines) - limit} more"]


def some_inline(names: list[str], limit: int, separator: str = ", ") -> str:
    shown = some(names, limit)
    return " ".join([separator.join(shown[:limit]), *shown[limit:]])


def sentence(note: str) -> str:
    return _ended(f"{note[:1].upper()}{note[1:]}")


def _ended(text: str) -> str:
    return text if text.endswith("?") else f"{text}."


def unusual(report: Report) -> list[str]:
    return some([f"{a.step}: {a.metric} is {a.value:,.6g}, usually {a.median:,.6g}" for a in report.anomalies])


def in_shadow(report: Report, names: dict[str, str]) -> list[str]:
    return some([f"{f.check} at {place(f.span_id, names)}: {f.evidence}" for f in report.shadow])


def limits(report: Report, names: dict[str, str]) -> list[str]:
    """What the report does not establish."""
    lines = []
    if any(finding.stands for finding in report.findings):
        lines.append("Why it broke. The trace shows the boundary, not the code, data or prompt behind it.")
    lines += [f"Blocked: {reason}." for reason in report.blocked]
    lines += [f"Cut short by {name}: {what}." for name, what in report.guardrails.items()]
    lines += some([f"Gap at {place(gap.span_id, names)}: {gap.reason}." for gap in report.gaps])
    lines += some([f"{u.check} at {place(u.span_id, names)}: {_ended(u.reason)}" for u in report.unknown])
    return lines + some([sentence(note) for note in report.notes])
