"""One span's whole record, for a terminal. Values show as their shapes, but for metadata."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from click import style

from firstfault.model.investigation import OutlineStep
from firstfault.model.redaction import Redactor
from firstfault.model.report import Report
from firstfault.otlp.patterns import Names
from firstfault.otlp.safe_keys import LABEL_KEYS, TOKEN_KEYS
from firstfault.render.amounts import metrics, milliseconds
from firstfault.render.terminal import printable
from firstfault.render.wording import names_of, place, some
from firstfault.run.run import Run
from firstfault.run.step import MODEL, SPAN, TOOL, Step
from firstfault.values.content import Missing
from firstfault.values.names import TYPE_KEYS, is_type_name, without_content

MAX_KEY_WIDTH = 40

_METADATA = Names([*LABEL_KEYS, "service.name", "service.version", "telemetry.sdk.*"])
_COUNTERS = Names(TOKEN_KEYS)
_EVENT_NAME = re.compile(r"exception|[a-z_]+(?:\.[a-z_]+)+")
"""Logging bridges put the message itself in an event's name."""
_CAUSES = {"request": "asked for by", "value": "used a value of", "transfer": "got work from"}

Fields = list[tuple[str, str]]


def render(report: Report, span_id: str, run: Run | None, *, show_values: bool) -> Iterator[str]:
    """The report must have an investigation. Without the run, only what that holds is shown."""
    steps = report.investigation.steps if report.investigation else ()
    outlined = next(step for step in steps if step.span_id == span_id)
    yield style(printable(outlined.label), bold=True)
    yield from _block("", _summary(report, outlined, names_of(steps)))
    if run is None:
        yield "\n  Its content, attributes and events need the trace."
        return
    step = run.tree.by_span_id[span_id]
    span, view = step.span, _View(show_values)
    content = list(_content(run, step, view))
    if step.error:
        content.append(("error", step.error))
    if span.status_message:
        content.append(("status message", view.value(span.status_message)))
    yield from _block("Content", content)
    yield from _block("Attributes", view.attributes(span.attributes))
    for event in span.events:
        name = event.name if _EVENT_NAME.fullmatch(event.name) else view.value(event.name)
        body = [] if event.body is None else [("body", view.value(event.body))]
        fields = [("after", milliseconds((event.time - span.start) / 1e6)), *body, *view.attributes(event.attributes)]
        yield from _block(f"Event {name}", fields)
    yield from _block("Resource", [("scope", span.source.scope), *view.attributes(span.source.resource)])


def _summary(report: Report, step: OutlineStep, names: dict[str, str]) -> Fields:
    here = step.span_id
    fields = [("span", here), ("trace", report.trace_id), ("status", step.status)]
    fields += [("inside", place(step.parent_id, names))] if step.parent_id else []
    fields += [("began at", milliseconds(step.offset_ms)), ("took", "  ".join(metrics(step)))]
    fields += [(_CAUSES[edge.kind], place(edge.span_id, names)) for edge in step.causes]
    for finding in report.findings:
        if finding.span_id == here:
            fields.append((finding.kind, f"{finding.check}: {finding.evidence}"))
        origin = f"{finding.check} at {place(finding.span_id, names)}"
        fields += [("symptom", f"{s.check}, from {origin}") for s in finding.symptoms if s.span_id == here]
    fields += [("unknown", u) for u in some([f"{u.check}: {u.reason}" for u in report.unknown if u.span_id == here])]
    return fields + [("gap", gap.reason) for gap in report.gaps if gap.span_id == here]


class _View:
    def __init__(self, show_values: bool) -> None:
        self.show_values = show_values

    def value(self, value: Any) -> str:
        if isinstance(value, Missing):
            return f"({value.reason})"
        if not self.show_values:
            return Redactor().show(value)
        try:
            return json.dumps(value, ensure_ascii=False, default=repr)
        except RecursionError:
            return "(nested too deeply to show)"

    def attributes(self, attributes: Mapping[str, Any]) -> Fields:
        return [
            (key, self._name(str(value)) if _is_metadata(key, value) else self.value(value))
            for key, value in sorted(attributes.items())
        ]

    def _name(self, name: str) -> str:
        return name if self.show_values else without_content(name)


def _is_metadata(key: str, value: Any) -> bool:
    if key in TYPE_KEYS:
        return is_type_name(str(value))
    return key in _METADATA or (type(value) is int and key in _COUNTERS)


def _content(run: Run, step: Step, view: _View) -> Iterator[tuple[str, str]]:
    if step.kind is SPAN:
        return
    if step.kind is TOOL and type(step.input) is dict and step.input:
        # Keys can be content too, so only those that the tool's schema declares are spelled out.
        schema = run.argument_schema(step)
        declared = schema.get("properties") if type(schema) is dict else None
        keys = Redactor(named=declared if type(declared) is dict else (), show_values=view.show_values)
        yield from ((f"input.{keys.key(key)}", view.value(value)) for key, value in step.input.items())
    else:
        yield "prompt" if step.kind is MODEL else "input", view.value(step.input)
    if step.error is None:
        yield "output", view.value(step.output)


def _block(heading: str, fields: Fields) -> Iterator[str]:
    if fields:
        yield f"\n  {style(printable(heading), bold=True)}" if heading else ""
        width = min(max(len(key) for key, _ in fields), MAX_KEY_WIDTH)
        yield from (f"    {printable(key):<{width}}  {printable(value)}" for key, value in fields)
