"""Lay out a run's causal graph: a step to a row, nested as in the trace, with causes joined by arrows on the right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firstfault.model.investigation import OutlineStep
from firstfault.model.report import Report
from firstfault.render.amounts import metrics
from firstfault.render.tree import MAX_LISTED, rows, title, without_plumbing, worth_showing

ROW = 36
BOX_HEIGHT = 28
BOX_RIGHT = 860
INDENT = 18
MAX_DEPTH = 10
LANE = 14
MAX_LANES = 14

EDGE_NAMES = {
    "explains": "caused",
    "recovers": "was made up for by",
    "transfer": "passed work to",
    "value": "gave a value to",
    "request": "asked for",
}
"""In order of importance: two steps get one arrow, and the last kinds go when there is no lane left."""


class Mark(NamedTuple):
    role: str
    """`cause`, `fault`, `recovered`, `info`, `symptom`, `unknown`, `error` or `plain`."""
    text: str


class Node(NamedTuple):
    step: OutlineStep
    x: int
    y: int
    """Of the middle of its left side."""
    mark: Mark
    metrics: str
    branch: str
    """The SVG path that joins it to its parent."""


class Arrow(NamedTuple):
    kind: str
    path: str
    text: str


class Graph(NamedTuple):
    nodes: list[Node]
    arrows: list[Arrow]
    width: int
    height: int
    folded_steps: int
    hidden_steps: int
    hidden_arrows: int


def draw(report: Report, steps: Sequence[OutlineStep]) -> Graph:
    unfolded = without_plumbing(report, steps)
    marks = marks_of(report, unfolded)
    nodes: dict[str | None, Node] = {}
    for number, (step, depth, _) in enumerate(rows(worth_showing(report, unfolded))):
        x, y = 2 + INDENT * min(depth, MAX_DEPTH), ROW * number + ROW // 2
        parent = nodes.get(step.parent_id)
        branch = f"M{parent.x + INDENT // 2} {parent.y + BOX_HEIGHT // 2}V{y}H{x}" if parent and parent.x < x else ""
        nodes[step.span_id] = Node(step, x, y, marks[step.span_id], " · ".join(metrics(step)), branch)
    pairs: dict[tuple[str, str], str] = {}
    for source, target, kind in sorted(_edges(report, nodes), key=lambda edge: list(EDGE_NAMES).index(edge[2])):
        if source != target and source in nodes and target in nodes:
            pairs.setdefault((source, target), kind)
    arrows, lanes = _route([(nodes[source], nodes[target], kind) for (source, target), kind in pairs.items()])
    width = BOX_RIGHT + LANE * (lanes + 2)
    left_out = len(steps) - len(unfolded), len(unfolded) - len(nodes), len(pairs) - len(arrows)
    return Graph(list(nodes.values()), arrows, width, ROW * len(nodes), *left_out)


def marks_of(report: Report, steps: Sequence[OutlineStep]) -> dict[str, Mark]:
    """Returns what is to be said of each step."""
    marks: dict[str, Mark] = {}
    for span_id, mark in _marks(report):
        marks.setdefault(span_id, mark)
    for step in steps:
        status = Mark("error" if step.status == "error" else "plain", "" if step.status == "ok" else step.status)
        marks.setdefault(step.span_id, status)
    return marks


def _marks(report: Report) -> Iterator[tuple[str, Mark]]:
    """A step with several takes the first."""
    numbered = [(n, f, f" [{n}]" if len(report.findings) > 1 else "") for n, f in enumerate(report.findings, 1)]
    for number, finding, tag in numbered:
        role = "cause" if number == 1 and finding.stands else finding.kind
        yield finding.span_id, Mark(role, f"{title(number, finding).upper()}{tag}: {finding.check}")
    for _, finding, tag in numbered:
        for symptom in finding.symptoms:
            whose = f"symptom of{tag}" if tag else "symptom"
            yield symptom.span_id, Mark("symptom", f"{whose}: {symptom.check}")
    for unknown in (*report.unknown, *[u for finding in report.findings for u in finding.unverified]):
        yield unknown.span_id, Mark("unknown", f"unknown: {unknown.check}")
    for gap in report.gaps:
        yield gap.span_id, Mark("unknown", f"gap: {gap.reason}")


def _edges(report: Report, nodes: dict[str | None, Node]) -> Iterator[tuple[str, str, str]]:
    for finding in report.findings[:MAX_LISTED]:
        yield from ((finding.span_id, symptom.span_id, "explains") for symptom in finding.symptoms)
        if finding.recovered_by:
            yield finding.span_id, finding.recovered_by, "recovers"
    for node in nodes.values():
        yield from ((edge.span_id, node.step.span_id, edge.kind) for edge in node.step.causes)


def _route(edges: list[tuple[Node, Node, str]]) -> tuple[list[Arrow], int]:
    """Give each arrow the innermost lane that is free. Arrows of one kind from one step share theirs."""
    bundles: dict[tuple[int, str], list[tuple[Node, Node]]] = {}
    for source, target, kind in edges:
        bundles.setdefault((source.y, kind), []).append((source, target))
    # Arrows leave a box below its middle and arrive above it, so that a chain of them reads as separate arrows.
    reach = {key: [key[0] + 6, *[target.y - 6 for _, target in pairs]] for key, pairs in bundles.items()}
    lanes: list[list[tuple[int, int]]] = [[] for _ in range(MAX_LANES)]
    arrows = []
    for key in sorted(bundles, key=lambda key: (key[1] != "explains", max(reach[key]) - min(reach[key]))):
        top, bottom = min(reach[key]), max(reach[key])
        lane = next((n for n, taken in enumerate(lanes) if all(b < top or a > bottom for a, b in taken)), None)
        if lane is not None:
            lanes[lane].append((top, bottom))
            for source, target in bundles[key]:
                path = f"M{BOX_RIGHT} {source.y + 6}H{BOX_RIGHT + LANE * (lane + 2)}V{target.y - 6}H{BOX_RIGHT + 3}"
                arrows.append(Arrow(key[1], path, f"{source.step.label} {EDGE_NAMES[key[1]]} {target.step.label}"))
    return arrows[::-1], sum(map(bool, lanes)) + 1  # The most important are drawn last, on top.
