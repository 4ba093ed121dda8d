"""Our finding and verdict spans, restated as the annotations of Arize Phoenix.

Phoenix replaces an annotation that has the same target, name and identifier. Those three stay the same from one
revision to the next, so a later one takes the earlier one's place, and posting one twice does no harm.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

import msgspec
from google.protobuf.message import DecodeError

from firstfault.otlp.envelope import Origin, pack_items, unpack
from firstfault.otlp.protobuf import decode_span
from firstfault.otlp.span import OWN_SCOPE, Emitter, Span, valid_id
from firstfault.pipeline.protocol import is_own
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


def annotated_spans(request: bytes) -> bytes:
    """The spans of a request that give an annotation, less those that a later revision in it has replaced."""
    return pack_items(dict.fromkeys(item for item, _ in _latest(request)))


def annotations_in(request: bytes) -> dict[Kind, list[Annotation]]:
    latest = [each for _, each in _latest(request)]
    return {"trace": [each for each in latest if each.trace_id], "span": [each for each in latest if each.span_id]}


def _latest(request: bytes) -> list[tuple[tuple[Origin, bytes], Annotation]]:
    """Each annotation with the span that gives it. Of several revisions, only the last."""
    own = [(origin, data) for origin, items in unpack(request) if is_own(origin) for data in items]
    spans = []
    for item in own:
        with suppress(DecodeError):
            spans.append((item, decode_span(item[1], _NO_SOURCE)))
    latest = {
        (each.trace_id, each.span_id, each.name, each.identifier): (item, each)
        for item, span in sorted(spans, key=lambda pair: _revision(pair[1]))
        for each in _restated(span)
    }
    return list(latest.values())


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
