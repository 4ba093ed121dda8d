"""Lay a run's outline out as a tree, and choose what to show of a large one. Every format draws these rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from firstfault.model.investigation import OutlineStep
from firstfault.model.report import Finding, Report

MAX_ROWS = 60
MAX_INDENT = 20
MAX_LISTED = 8
_FRAMES = ("agent", "workflow", "executor")


class Row(NamedTuple):
    step: OutlineStep
    depth: int
    branches: str
    """The lines that join it to its parent, as text."""


def title(number: int, finding: Finding) -> str:
    if not finding.stands:
        return finding.kind
    return "FIRST FAULT" if number == 1 else "FAULT"


def rows(steps: Sequence[OutlineStep]) -> Iterator[Row]:
    """A step whose parent is not before it starts a tree of its own."""
    tops: list[OutlineStep] = []
    children: dict[str | None, list[OutlineStep]] = {}
    for step in steps:
        if step.span_id not in children:
            children.get(step.parent_id, tops).append(step)
            children[step.span_id] = []
    stack = [(top, "… " if top.parent_id else "", "  " if top.parent_id else "", 0) for top in reversed(tops)]
    while stack:
        step, branches, indent, depth = stack.pop()
        yield Row(step, depth, branches)
        inside = children[step.span_id]
        for child in reversed(inside):
            branch, trunk = ("└─ ", "   ") if child is inside[-1] else ("├─ ", "│  ")
            stack.append((child, indent + branch, indent + trunk if depth < MAX_INDENT else indent, depth + 1))


def without_plumbing(report: Report, steps: Sequence[OutlineStep]) -> list[OutlineStep]:
    """Returns the steps less a framework's own spans, whose children move up.

    Those are the plain spans between an agent and its calls. One stays if it failed, or if the report names it.
    """
    named = {unknown.span_id for unknown in report.unknown} | {gap.span_id for gap in report.gaps}
    for finding in (*report.findings, *report.shadow):
        named |= {finding.span_id, finding.recovered_by or "", *[one.span_id for one in finding.symptoms]}
        named |= {unknown.span_id for unknown in finding.unverified}
    named |= {span_id for step in steps for edge in step.causes for span_id in (step.span_id, edge.span_id)}
    kept: dict[str | None, OutlineStep] = {}
    stands_in: dict[str | None, str | None] = {}
    for step in steps:
        parent_id = stands_in.get(step.parent_id, step.parent_id)
        is_in_framework = parent_id in kept and kept[parent_id].kind in _FRAMES
        if is_in_framework and step.kind == "span" and step.status == "ok" and step.span_id not in named:
            stands_in[step.span_id] = parent_id
        else:
            kept[step.span_id] = msgspec.structs.replace(step, parent_id=parent_id)
    return list(kept.values())


def worth_showing(report: Report, steps: Sequence[OutlineStep]) -> Sequence[OutlineStep]:
    """All of a small run. Of a large one: the first findings and unknowns, what they touched, and what is around."""
    if len(steps) <= MAX_ROWS:
        return steps
    by_id: dict[str | None, OutlineStep] = {step.span_id: step for step in steps}
    wanted: list[str | None] = [unknown.span_id for unknown in report.unknown[:MAX_LISTED]]
    for finding in report.findings[:MAX_LISTED]:
        wanted += [finding.span_id, finding.recovered_by]
        wanted += [symptom.span_id for symptom in finding.symptoms[:MAX_LISTED]]
        wanted += [unknown.span_id for unknown in finding.unverified[:MAX_LISTED]]
        if faulty := by_id.get(finding.span_id):
            wanted += [edge.span_id for edge in faulty.causes[:MAX_LISTED]]
    shown = set()
    for span_id in wanted:
        for _ in range(MAX_LISTED):
            if step := by_id.get(span_id):
                shown.add(span_id)
                span_id = step.parent_id
    return [step for step in steps if step.span_id in shown] or steps[:MAX_ROWS]
