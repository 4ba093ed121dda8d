"""Read evaluation results, in the GenAI conventions and in OpenInference's, and find the span that each judges."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from firstfault.conventions import EVALUATION
from firstfault.dialects.dialect import Family
from firstfault.dialects.evaluations import EVENT, is_result, judged_response
from firstfault.otlp.span import Attributes, Span
from firstfault.run.grades import WHOLE_TRACE, Grade, Grading, Gradings
from firstfault.run.step import SPAN, Step
from firstfault.values.content import decode

_NAME = "gen_ai.evaluation.name"
_LISTS = ("evaluations.{}.evaluation.", "annotations.{}.annotation.")
_FIRST_EVALUATION, _FIRST_ANNOTATION = (f"{prefix.format(0)}name" for prefix in _LISTS)
_VERSIONS = ("grader_version", "rubric", "reference_id", "reference_version")

Found = tuple[str, int, Grade]
"""The id of the judged span, the time and the grade."""


def read_grades(family: Family, evaluators: set[Step]) -> Gradings:
    found: list[Found] = []
    for step in family.steps:
        span = step.span
        keys = span.attributes.wire
        if (
            _FIRST_EVALUATION in keys
            or _FIRST_ANNOTATION in keys
            or (evaluators and step in evaluators)
            or (span.events and EVENT in [event.name for event in span.events])
        ):
            found += _on_span(step, is_evaluator=step in evaluators)
    if not found:
        return {}
    gradings: Gradings = {}
    # A producer may write one result in both conventions, and a resend repeats it.
    for target, grade in dict.fromkeys((target, grade) for target, _, grade in sorted(found, key=lambda f: f[1])):
        grading = gradings.setdefault(target, {}).setdefault(grade.name, Grading(grade.name, target))
        if grade.reviewer is None:
            grading.runs.append(grade)
        else:
            grading.override = grade
    return gradings


def _on_span(step: Step, *, is_evaluator: bool) -> list[Found]:
    span = step.span
    listed = [*_listed(span, "")]
    linked = None
    if len(span.links) == 1 and (is_evaluator or (listed and step.kind is SPAN)):
        trace_id, linked = span.links[0]
        if trace_id != span.trace_id:
            return []  # It judges another trace.
    found = [(linked or span.span_id, span.end, grade) for grade in listed]
    found += [(WHOLE_TRACE, span.end, grade) for grade in _listed(span, "trace.")]
    named = {grade.name for _, _, grade in found}
    subject = linked or (span.parent_id if is_evaluator else "") or span.span_id
    for event in span.events:
        if is_result(event):
            grade = _from_genai(event.attributes, failed="error.type" in event.attributes)
            if grade.name and grade.name not in named:
                found.append((span.span_id if judged_response(event) and not linked else subject, event.time, grade))
    if is_evaluator and not found and (_NAME in span.attributes or (linked and span.failed)):
        failed = span.failed or "error.type" in span.attributes
        found.append((subject, span.end, _from_genai(span.attributes, failed=failed, name=span.name)))
    return found


def _from_genai(attributes: Attributes, *, failed: bool, name: str = "") -> Grade:
    return Grade(
        name=attributes.text(_NAME) or name,
        score=_score(attributes.get("gen_ai.evaluation.score.value")),
        label=attributes.text("gen_ai.evaluation.score.label"),
        explanation=attributes.text("gen_ai.evaluation.explanation"),
        failed=failed,
        reviewer=attributes.text(f"{EVALUATION}reviewer") or None,
        **_versions(attributes, {}),
    )


def _listed(span: Span, scope: str) -> Iterator[Grade]:
    attributes = span.attributes
    for pattern in _LISTS:
        for number in count():
            prefix = scope + pattern.format(number)
            if not (name := attributes.text(f"{prefix}name")):
                break
            score, label = _score(attributes.get(f"{prefix}score")), attributes.text(f"{prefix}label")
            by_person = attributes.text(f"{prefix}annotator_kind") == "HUMAN"
            metadata = decode(attributes.get(f"{prefix}metadata"))
            yield Grade(
                name=name,
                score=score,
                label=label,
                explanation=attributes.text(f"{prefix}explanation"),
                failed=span.failed and score is None and not label,
                reviewer=attributes.text(f"{prefix}identifier") if by_person else None,
                **_versions(attributes, metadata if type(metadata) is dict else {}),
            )


def _versions(attributes: Attributes, metadata: Mapping[str, Any]) -> dict[str, Any]:
    values = {key: metadata.get(key, attributes.get(EVALUATION + key)) for key in _VERSIONS}
    return {key: str(value) for key, value in values.items() if type(value) in (str, int, float)}


def _score(value: Any) -> float | None:
    return float(value) if type(value) in (int, float, bool) and abs(value) < 1e300 else None
