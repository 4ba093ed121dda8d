"""Our finding and verdict spans, restated as the annotations of Arize Phoenix.

Phoenix replaces an annotation that has the same target, name and identifier. Those three stay the same from one
revision to the next, so a later one takes the earlier one's place, and posting one twice does no harm.
"""

from collections.abc import Iterator
from typing import Literal

import msgspec

from firstfault.otlp import views
from firstfault.otlp.envelope import unpack
from firstfault.otlp.protobuf import decode_span
from firstfault.otlp.span import OWN_SCOPE, Emitter, Span, valid_id
from firstfault.render.spans import HEADLINE, SUMMARY

Kind = Literal["span", "trace"]
_NO_SOURCE = Emitter.of({})


class Result(msgspec.Struct, frozen=True):
    """It has no score, which Phoenix's pages would show in place of the label."""

    label: str
    explanation: str | None = None


_WITHDRAWN = Result("withdrawn", "A later span disproved this finding.")


class Annotation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    trace_id: str | None = None
    span_id: str | None = None
    name: str
    identifier: str
    annotator_kind: Literal["CODE"]
    result: Result


def annotations_in(request: bytes) -> dict[Kind, list[Annotation]]:
    """Of several revisions in one request, only the last."""
    latest = {
        (each.trace_id, each.span_id, each.name, each.identifier): each
        for span in sorted(_own_spans(request), key=_revision)
        for each in _restated(span)
    }
    return {
        "trace": [each for each in latest.values() if each.trace_id],
        "span": [each for each in latest.values() if each.span_id],
    }


def _own_spans(request: bytes) -> Iterator[Span]:
    for (_, scope_group), items in unpack(request):
        if views.Scope.FromString(views.ScopeGroup.FromString(scope_group).scope).name == OWN_SCOPE.encode():
            yield from (decode_span(item, _NO_SOURCE) for item in items)


def _revision(span: Span) -> int:
    revision = span.attributes.get("firstfault.revision")
    return revision if type(revision) is int else 0


def _restated(span: Span) -> Iterator[Annotation]:
    """Any sender can use our scope's name, so nothing about the span is taken for granted."""
    text = span.attributes.text
    summary = text(SUMMARY) or None
    if verdict := text("firstfault.verdict"):
        yield _on_trace(span, "verdict", Result(verdict, summary))
        if (first := text("firstfault.first_check")) or _revision(span) > 1:
            # The list of traces has room for one annotation, and takes the first by name.
            yield _on_trace(span, "verdict_cause", Result(first or "none", text(HEADLINE) or None))
        withdrawn = span.attributes.get("firstfault.withdrawn_keys")
        keys = withdrawn if type(withdrawn) is list else []
        for key in keys:
            yield from _on_faulty_span(str(key), _WITHDRAWN, _WITHDRAWN)
    elif check := text("firstfault.check"):
        label = f"{check} (info)" if text("firstfault.severity") == "info" else check
        label = f"{check} (recovered)" if span.attributes.get("firstfault.recovered") is True else label
        yield from _on_faulty_span(text("firstfault.key"), Result(label, summary), Result(text("firstfault.owner")))


def _on_trace(span: Span, name: str, result: Result) -> Annotation:
    return Annotation(trace_id=span.trace_id, name=name, identifier=OWN_SCOPE, annotator_kind="CODE", result=result)


def _on_faulty_span(key: str, fault: Result, owner: Result) -> Iterator[Annotation]:
    span_id, identifier = key.partition("/")[0], f"{OWN_SCOPE}/{key}"
    if valid_id(span_id, 8):
        for name, result in (("fault", fault), ("owner", owner)):
            yield Annotation(span_id=span_id, name=name, identifier=identifier, annotator_kind="CODE", result=result)
