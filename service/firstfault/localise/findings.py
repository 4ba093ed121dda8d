"""Turn the results of a run's checks into findings."""

from collections.abc import Sequence
from typing import NamedTuple

from firstfault.localise.dependencies import Dependencies, Node
from firstfault.localise.frontier import Located, State, locate
from firstfault.model.report import SEVERITY_RANK, Finding, Severity, Symptom, Unknown
from firstfault.model.result import Result
from firstfault.model.taxonomy import category
from firstfault.run.run import Run
from firstfault.values.names import without_content

UNASSIGNED = "unassigned"
MAX_LABEL_CHARS = 200
BROKEN_CYCLE = "the trace's causal edges form a cycle, which was broken"


class Found(NamedTuple):
    finding: Finding
    result: Result
    symptoms: Sequence[Result] = ()


def find(run: Run, results: list[Result], fallback_owner: str | None) -> list[Found]:
    """The frontier, in run order."""
    failures = sorted([result for result in results if result.outcome == "fail"], key=_position)

    def note_cycle(_: Node) -> None:
        if BROKEN_CYCLE not in run.notes:
            run.notes.append(BROKEN_CYCLE)

    # A lone failure in a whole trace has nothing that could explain it or cast doubt on it.
    alone = len(failures) == 1 and not run.gaps and not failures[0].doubt and run.tree.one_clock
    if alone and "unknown" not in [result.outcome for result in results]:
        frontier: list[Located[Node]] = [Located(failures[0], (), [])]
    else:
        frontier = locate(failures, Dependencies(run, results).prerequisites, _state, note_cycle)
    frontier.sort(key=lambda found: _position(_result(found.node)))
    return [_found(located, fallback_owner or UNASSIGNED) for located in frontier]


def unknown(result: Result) -> Unknown:
    return Unknown(result.check.id, result.step.span.span_id, result.detail)


def _result(node: Node) -> Result:
    assert isinstance(node, Result)  # Junctions always pass, so the frontier never names one.
    return node


def _state(node: Node) -> State:
    if isinstance(node, Result):
        # What is only listed must not hide a later fault, so it explains as little as a recovered failure does.
        return "recovered" if node.outcome == "fail" and not stands(node) else node.outcome
    return "pass"


def _position(result: Result) -> tuple[float, int]:
    return result.step.order, result.boundary


def severity_of(result: Result) -> Severity:
    severity = result.severity or result.check.severity or category(result.category or result.check.category).severity
    return "warn" if severity == "block" and (result.recovered or result.assumption) else severity


def stands(failure: Result) -> bool:
    """Whether a failure counts against the run: nothing made up for it, and it is more than `info`."""
    return not failure.recovered and severity_of(failure) != "info"


def _found(found: Located[Node], fallback_owner: str) -> Found:
    result = _result(found.node)
    step, check = result.step, result.check
    symptoms = sorted(map(_result, found.symptoms), key=_position)
    agent = step.agent or step.executor
    severities = [severity_of(one) for one in (result, *symptoms)]
    finding = Finding(
        check=check.id,
        span_id=step.span.span_id,
        item=result.item,
        step=step.label[:MAX_LABEL_CHARS],
        agent=agent.shown_name if agent else without_content(step.sender) or None,
        agent_id=(agent and agent.id) or None,
        owner=check.owner or fallback_owner,
        category=result.category or check.category,
        confidence="uncertain" if found.unknown_ancestors else "confirmed",
        recovered=result.recovered,
        recovered_by=result.recovered_by.span.span_id if result.recovered_by else None,
        severity="info" if severities[0] == "info" else max(severities, key=SEVERITY_RANK.__getitem__),
        evidence=result.evidence,
        mismatch=result.mismatch[:MAX_LABEL_CHARS],
        next_step=category(result.category or check.category).next_step,
        contract=check.contract,
        check_version=check.version,
        service_version=str(step.span.source.resource.get("service.version") or "")[:MAX_LABEL_CHARS] or None,
        symptoms=tuple(
            dict.fromkeys(
                [Symptom(s.check.id, s.step.span.span_id, s.item if s.check.keyed else None) for s in symptoms]
            )
        ),
        unverified=tuple(dict.fromkeys([unknown(_result(node)) for node in found.unknown_ancestors])),
    )
    return Found(finding, result, symptoms)
