"""The frontier: the failed checks that have no failed check upstream of them.

A failure with a failed ancestor is a symptom. A finding is confirmed when all its ancestors passed, and uncertain
when one is unknown. A recovered failure stays on the frontier, but explains only failures that recovered too.
Time is linear in the edges, and nothing recurses.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, Literal, TypeVar

import msgspec

from firstfault.errors import GraphError

Node = TypeVar("Node", bound=Hashable)
State = Literal["pass", "fail", "recovered", "unknown"]

MAX_LISTED = 16
"""How many findings one symptom is listed under, and how many unknowns one finding names. It keeps the pass linear."""


class Located(msgspec.Struct, Generic[Node]):
    node: Node
    unknown_ancestors: Sequence[Node]
    symptoms: list[Node]


def locate(
    nodes: Iterable[Node],
    prerequisites: Callable[[Node], Sequence[Node]],
    state: Callable[[Node], State],
    on_cycle: Callable[[Node], None],
) -> list[Located[Node]]:
    """The frontier among `nodes` and their ancestors. An edge that closes a cycle is dropped, after `on_cycle`."""
    frontier: dict[Node, Located[Node]] = {}
    # For each node with any: the unrecovered findings, recovered findings and unknowns at or above it.
    upstream: dict[Node, tuple[Sequence[Node], Sequence[Node], Sequence[Node]]] = {}
    for node, parents in parents_first(nodes, prerequisites, on_cycle):
        standing: Sequence[Node] = ()
        recovered: Sequence[Node] = ()
        unknown: Sequence[Node] = ()
        for parent in parents:
            if above := upstream.get(parent):
                standing = _union(standing, above[0])
                recovered = _union(recovered, above[1])
                unknown = _union(unknown, above[2])
        outcome = state(node)
        if outcome == "unknown":
            unknown = _union((node,), unknown)
        elif outcome != "pass":
            causes = standing or (recovered if outcome == "recovered" else ())
            for cause in causes:
                frontier[cause].symptoms.append(node)
            if not causes:
                frontier[node] = Located(node, unknown, [])
                standing, recovered = ((node,), recovered) if outcome == "fail" else ((), (node,))
        if standing or recovered or unknown:
            upstream[node] = standing, recovered, unknown
    return list(frontier.values())


def _union(first: Sequence[Node], second: Sequence[Node]) -> Sequence[Node]:
    if not first:
        return second
    if not second or first is second or len(first) >= MAX_LISTED:
        return first
    return tuple(dict.fromkeys((*first, *second)))[:MAX_LISTED]


def parents_first(
    nodes: Iterable[Node], prerequisites: Callable[[Node], Sequence[Node]], on_cycle: Callable[[Node], None]
) -> Iterator[tuple[Node, Sequence[Node]]]:
    """Each of `nodes` and their ancestors, with its prerequisites, and after them."""
    finished: dict[Node, bool] = {}
    for start in nodes:
        if start in finished:
            continue
        finished[start] = False
        parents = prerequisites(start)
        path = [(start, parents, iter(parents))]
        while path:
            for parent in path[-1][2]:
                if parent not in finished:
                    finished[parent] = False
                    parents = prerequisites(parent)
                    path.append((parent, parents, iter(parents)))
                    break
                if not finished[parent]:
                    on_cycle(parent)
            else:
                node, parents, _ = path.pop()
                finished[node] = True
                yield node, parents


class CheckRecord(msgspec.Struct, frozen=True, kw_only=True):
    """A check that something else has already evaluated."""

    check_id: str
    span_id: str
    outcome: str
    """`pass`, `fail` or `unknown`."""
    depends_on: tuple[str, ...] = ()
    owner: str
    evidence: str


class AuditFinding(msgspec.Struct, frozen=True, kw_only=True):
    check_id: str
    span_id: str
    owner: str
    confidence: Literal["confirmed", "uncertain"]
    evidence: str
    symptoms: tuple[str, ...]


def audit(records: Iterable[CheckRecord]) -> list[AuditFinding]:
    """The frontier of ready-made check records, by check id.

    Raises GraphError for a duplicate id, an unsupported outcome, a missing dependency or a cycle.
    """
    by_id = _validated(records)
    states: dict[str, State] = {"pass": "pass", "fail": "fail", "unknown": "unknown"}

    def reject(check_id: str) -> None:
        raise GraphError(f"dependency cycle at {check_id}")

    findings = []
    for found in locate(by_id, lambda key: by_id[key].depends_on, lambda key: states[by_id[key].outcome], reject):
        record = by_id[found.node]
        findings.append(
            AuditFinding(
                check_id=record.check_id,
                span_id=record.span_id,
                owner=record.owner,
                confidence="uncertain" if found.unknown_ancestors else "confirmed",
                evidence=record.evidence,
                symptoms=tuple(sorted(found.symptoms)),
            )
        )
    return sorted(findings, key=lambda finding: finding.check_id)


def _validated(records: Iterable[CheckRecord]) -> dict[str, CheckRecord]:
    by_id: dict[str, CheckRecord] = {}
    for record in records:
        if record.check_id in by_id:
            raise GraphError(f"duplicate check id: {record.check_id}")
        by_id[record.check_id] = record
    for record in by_id.values():
        if record.outcome not in ("pass", "fail", "unknown"):
            raise GraphError(f"{record.check_id} has unsupported outcome: {record.outcome}; use pass, fail or unknown")
        if missing := sorted({name for name in record.depends_on if name not in by_id}):
            raise GraphError(f"{record.check_id} has missing dependencies: {', '.join(missing)}")
    return by_id
