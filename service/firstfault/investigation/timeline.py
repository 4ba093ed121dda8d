"""What happened in a run, in order."""

from collections.abc import Iterator
from typing import NamedTuple

from firstfault.investigation.case import Case, began, ended, moment
from firstfault.investigation.outline import label
from firstfault.model.investigation import EventKind, TimelineEvent
from firstfault.rules.injected_fault import is_injected
from firstfault.run.step import HANDOFF, SPAN, TOOL, Step
from firstfault.run.usage import run_start

MAX_EVENTS = 500

_DROPPED_FIRST: dict[EventKind, int] = {"step": 3, "handoff": 2, "retry": 2, "failure": 2, "symptom": 2, "stopped": 2}
_KEPT = ("run_started", "run_ended")


class _Event(NamedTuple):
    time: int
    kind: EventKind
    step: Step
    text: str
    cause: bool = False


def build(case: Case) -> tuple[tuple[TimelineEvent, ...], int]:
    """The events, and how many were left out."""
    run = case.run
    started = run_start(run)
    events = [
        _Event(started, "run_started", run.root, label(run.root)),
        *_beginnings(case),
        *_outcomes(case),
        _Event(max(map(ended, run.steps)), "run_ended", run.root, f"verdict: {case.report.verdict}"),
    ]
    events.sort(key=lambda event: event.time)  # Stable, so on a coarse clock causes stay before their symptoms.
    kept = _most_telling(events)
    return tuple(
        TimelineEvent(
            offset_ms=round((time - started) / 1e6, 3), kind=kind, span_id=step.span.span_id, text=text, cause=cause
        )
        for time, kind, step, text, cause in kept
    ), len(events) - len(kept)


def _most_telling(events: list[_Event]) -> list[_Event]:
    """Routine events go first, and among equals those farthest from the cause."""
    if len(events) <= MAX_EVENTS:
        return events
    centre = next((position for position, event in enumerate(events) if event.cause), 0)

    def expendability(position: int) -> tuple[int, int]:
        event = events[position]
        return 0 if event.cause or event.kind in _KEPT else _DROPPED_FIRST.get(event.kind, 1), abs(position - centre)

    return [events[position] for position in sorted(sorted(range(len(events)), key=expendability)[:MAX_EVENTS])]


def _beginnings(case: Case) -> Iterator[_Event]:
    run = case.run
    failed_calls = [failure for failure in case.failures if not failure.step.succeeded]
    retries = {f.step for f in failed_calls if f.repeats and f.repeats.step is not f.step}
    retries |= {f.recovered_by for f in failed_calls if f.recovered_by and f.recovered_by.kind is f.step.kind}
    root = run.root
    for step in (*run.steps, *[step for step in run.all(HANDOFF) if step.spanless]):
        if step.is_retry or step in retries:
            yield _Event(began(step), "retry", step, label(step))
        elif step.kind is HANDOFF:
            yield _Event(began(step), "handoff", step, label(step))
        elif step.kind is TOOL and step.targets:
            yield _Event(began(step), "handoff", step, f"{label(step)}, to {step.targets[0]}")
        elif step is not root:
            yield _Event(began(step), "step", step, label(step))
        if is_injected(step) and not step.spanless:
            yield _Event(began(step), "injected_fault", step, label(step))


def _outcomes(case: Case) -> Iterator[_Event]:
    findings = case.findings
    for number, (failure, finding) in enumerate(findings.items()):
        text = f"{finding.check} at {label(failure.step)}"
        yield _Event(moment(failure), "fault", failure.step, text, cause=number == 0 and _is_attributed(case))
    symptoms = {(symptom.check, symptom.span_id) for finding in findings.values() for symptom in finding.symptoms}
    told = {failure.step for failure in findings}
    for failure in sorted(case.failures, key=lambda failure: -failure.step.enter):
        key = failure.check.id, failure.step.span.span_id
        if key in symptoms and failure not in findings:
            symptoms.remove(key)
            told.add(failure.step)
            yield _Event(moment(failure), "symptom", failure.step, f"{failure.check.id} at {label(failure.step)}")
    for step in reversed(case.run.tree.top_down):
        if step.error is not None and step not in told:
            yield _Event(ended(step), "failure", step, label(step))
        elif step.stop and (step.kind is not SPAN or step.parent is None):
            yield _Event(ended(step), "stopped", step, f"{label(step)} was {step.stop}")
    for failure, finding in findings.items():
        if saviour := failure.recovered_by:
            yield _Event(ended(saviour), "recovery", saviour, f"{label(saviour)} made up for {finding.check}")


def _is_attributed(case: Case) -> bool:
    return case.report.attribution.span_id is not None
